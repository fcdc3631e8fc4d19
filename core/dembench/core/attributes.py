"""Attributes as a few levels: categories as they are spelled most often, and numbers in bands."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from dembench.core.classes import name_key
from dembench.core.numbers import to_number

DEMOGRAPHICS = (
    "age",
    "sex",
    "gender",
    "male",
    "female",
    "race",
    "ethnicity",
    "education",
    "language",
    "country",
)
SITES = ("site", "centre", "center", "scanner", "camera", "device")
MISSING = "missing"
PLACEHOLDERS = ("na", "n/a", "#n/a", "nan", "null", "?", "-", ".")  # the last is Stata's and SAS's
_MOST_NUMBERS_AS_CATEGORIES = 6
_BANDS = 3


def is_missing(cell: str) -> bool:
    return not cell or cell.casefold() in PLACEHOLDERS


def commonest_spellings(cells: Sequence[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each spelling, the commonest of those that have its `key`."""
    counts = Counter(cells)
    chosen: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda text: (-counts[text], text.swapcase())):
        chosen.setdefault(key(spelling), spelling)
    return {spelling: chosen[key(spelling)] for spelling in counts}


def attribute_levels(cells: Sequence[str]) -> list[str]:
    """The level of each cell. Numbers with many values fall into bands of about equal size."""
    known = [cell for cell in cells if not is_missing(cell)]
    levels = commonest_spellings(known, name_key)
    numbers = {cell: to_number(cell) for cell in levels}
    if all(map(math.isfinite, numbers.values())) and len(set(numbers.values())) > _MOST_NUMBERS_AS_CATEGORIES:
        ordered = sorted(numbers[cell] for cell in known)
        cuts = [ordered[len(ordered) * band // _BANDS] for band in range(1, _BANDS)]
        cuts = [cut if cut > ordered[0] else ordered[bisect_right(ordered, cut)] for cut in cuts]
        band_of = {value: bisect_right(cuts, value) for value in ordered}
        ends = {band: value for value, band in band_of.items()}
        starts = {band: value for value, band in reversed(band_of.items())}
        # With as few digits as keep the bands apart.
        for digits in range(3, 18):
            names = {
                band: " to ".join(dict.fromkeys(_plain(end[band], digits) for end in (starts, ends)))
                for band in ends
            }
            if all(_plain(ends[low], digits) != _plain(starts[high], digits) for low, high in pairwise(ends)):
                break
        levels = {cell: names[band_of[value]] for cell, value in numbers.items()}
    return [levels.get(cell, MISSING) for cell in cells]


def banded_levels(cells: Sequence[str], cuts: Sequence[float]) -> list[str]:
    """Each band includes its lower cut. A cell that is neither missing nor a number is a ValueError."""
    ends = list(map(_plain, cuts))
    names = [
        f"under {ends[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(ends)),
        f"{ends[-1]} and over",
    ]
    known = {cell for cell in cells if not is_missing(cell)}
    levels = {cell: names[bisect_right(cuts, float(cell.replace(",", ".")))] for cell in sorted(known)}
    return [levels.get(cell, MISSING) for cell in cells]


def commonest_levels(cells: Sequence[str], most: int) -> list[str]:
    """As `name_key` spells them."""
    return [level for level, _ in Counter(sorted(map(name_key, cells))).most_common(most)]


def _plain(number: float, digits: int = 12) -> str:
    """With this many significant digits, or all those before the point."""
    digits = max(digits, len(f"{abs(number):.0f}"))
    return np.format_float_positional(number, precision=digits, fractional=False, trim="-")
