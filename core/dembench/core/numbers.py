"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dembench.core.arrays import Booleans, Floats

# Full-width forms, as a Japanese keyboard types them. Unicode's own folding would turn 10² into 102.
_PLAIN = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {ord("\N{MINUS SIGN}"): ord("-")}
_GAPS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_IN_THOUSANDS = {
    marks: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?")
    for marks, decimal in ((_GAPS, ".,"), (",", "."), (".", ","))
}


def plain_digits(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_PLAIN)


def to_number(cell: str) -> float:
    """NaN unless the cell is a finite number, with a decimal point or comma."""
    try:
        number = float(plain_digits(cell).replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) and "_" not in cell else math.nan


def column_numbers(cells: Sequence[str]) -> tuple[Floats, Booleans]:
    """NaN for what is no number, and the cells with a comma that may or may not mark decimals."""
    with suppress(ValueError):
        if "_" not in "".join(cells):  # Python takes 1_0 for ten
            return np.array([float(cell or "nan") for cell in cells]), np.zeros(len(cells), bool)
    cells = [
        re.sub(f"[{_GAPS}]", "", cell) if _IN_THOUSANDS[_GAPS].fullmatch(cell) else cell
        for cell in map(plain_digits, cells)
    ]
    # One cell with both marks shows which of them parts the thousands.
    for mark, decimal in ((",", "."), (".", ",")):
        marked = [cell for cell in cells if mark in cell]
        if any(decimal in cell for cell in marked) and all(map(_IN_THOUSANDS[mark].fullmatch, marked)):
            return _values([cell.replace(mark, "") for cell in cells]), np.zeros(len(cells), bool)
    commas = np.array(["," in cell for cell in cells], bool)
    unclear = any("." in cell for cell in cells) or all(
        _IN_THOUSANDS[","].fullmatch(cell) for cell in cells if "," in cell
    )
    return _values(cells), commas & unclear


def _values(cells: Sequence[str]) -> Floats:
    return np.array([to_number(cell[:-1].rstrip() + "e-2" if cell[-1:] == "%" else cell) for cell in cells])
