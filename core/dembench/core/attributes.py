"""Attributes as a few levels: categories as they are spelled most often, and numbers in bands."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from dembench.core.classes import name_key

MISSING = "missing"
PLACEHOLDERS = ("na", "n/a", "#n/a", "nan", "null", "?", "-")
_MOST_NUMBERS_AS_CATEGORIES = 6


def commonest_spellings(cells: Sequence[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each spelling, the commonest of those that have its `key`."""
    counts = Counter(cells)
    chosen: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda text: (-counts[text], text.swapcase())):
        chosen.setdefault(key(spelling), spelling)
    return {spelling: chosen[key(spelling)] for spelling in counts}


def attribute_levels(cells: Sequence[str], bands: int = 3) -> list[str]:
    """The level of each cell. Numbers with many values fall into bands of about equal size."""
    known = [cell for cell in cells if cell and cell.casefold() not in PLACEHOLDERS]
    levels = commonest_spellings(known, name_key)
    try:
        numbers = {cell: float(cell.replace(",", ".")) for cell in levels}
    except ValueError:
        numbers = {}
    if len(set(numbers.values())) > _MOST_NUMBERS_AS_CATEGORIES:
        ordered = sorted(numbers[cell] for cell in known)
        cuts = [ordered[len(ordered) * band // bands] for band in range(1, bands)]
        band_of = {value: bisect_right(cuts, value) for value in ordered}
        ends = {band: value for value, band in band_of.items()}
        starts = {band: value for value, band in reversed(band_of.items())}
        names = {band: " to ".join(map(_plain, sorted({starts[band], ends[band]}))) for band in ends}
        levels = {cell: names[band_of[value]] for cell, value in numbers.items()}
    return [levels.get(cell, MISSING) for cell in cells]


def _plain(number: float) -> str:
    return np.format_float_positional(number, precision=6, trim="-")
