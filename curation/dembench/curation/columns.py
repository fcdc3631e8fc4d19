"""Columns of times, dates and splits, as people spell them."""

import datetime
import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from dembench.core.numbers import plain_digits
from dembench.core.tables import Table
from dembench.core.task import Role

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_CLOCK_TIME = re.compile(
    r"(?:0 days )?(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d*|,\d\d?)?(?:[eE][-+]0?\d)?)", re.ASCII
)
_LONGEST_DATE = 60
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(?:\d{4}|\d{2})\b")
_HAS_YEAR_AND_DAY = re.compile(r"\d{4}\D\d{1,2}\D\d|\d{8}$|\d\D*[a-zA-Z]{3}\D*\d\d|[a-zA-Z]{3}\D*\d+\D+\d\d")


def read_seconds(table: Table, column: str) -> list[float | None]:
    cells = table.given(column)
    matches = [_CLOCK_TIME.fullmatch(plain_digits(cell)) for cell in cells]
    bad = np.array([bool(cell) and not match for cell, match in zip(cells, matches, strict=True)])
    table.refuse(bad, column, "is not a time", "Write seconds (75.5), m:ss (1:15.5) or h:mm:ss.")
    return [
        3600 * float(match[1] or 0) + 60 * float(match[2] or 0) + float(match[3].replace(",", "."))
        if match
        else None
        for match in matches
    ]


def read_splits(table: Table) -> list[Role | None]:
    cells = table.given("split")
    if not any(cells):
        return [None] * len(cells)
    roles = [_ROLES.get(cell.casefold()) for cell in cells]
    fix = "Give every row one of the three, or remove the column to have the split made for you."
    table.refuse(np.array([role is None for role in roles]), "split", "is not train, validation or test", fix)
    return roles


def read_dates(table: Table, column: str, missing: tuple[str, ...] = ()) -> list[datetime.date | None]:
    """With slashes the month comes first, as ADNI writes it, unless a date in the column says otherwise."""
    cells = table.given(column)
    spellings = sorted({cell for cell in cells if cell and cell not in missing})
    numeric = {cell: match for cell in spellings if (match := _NUMERIC_DATE.match(cell))}
    month_second = any(int(match[1]) > 12 or match[2] == "." for match in numeric.values())
    against = {cell for cell, match in numeric.items() if month_second and int(match[3]) > 12}
    fix = "Write dates as YYYY-MM-DD."
    table.refuse(np.array([cell in against for cell in cells]), column, "has day and month reversed", fix)
    # ADNI pads neither number, so padded dates that could be read either way come from somewhere else.
    if not month_second and all(int(match[3]) <= 12 for match in numeric.values()):
        padded = {cell for cell, m in numeric.items() if "0" in (m[1][0], m[3][0]) and m[1] != m[3]}
        table.refuse(
            np.array([cell in padded for cell in cells]), column, "could have its day or its month first", fix
        )
    dates: dict[str, datetime.date] = {}
    short = [cell for cell in spellings if len(cell) <= _LONGEST_DATE]
    others = [cell for cell in short if _HAS_YEAR_AND_DAY.search(cell) and cell not in numeric]
    for texts, day_first in (([cell for cell in short if cell in numeric], month_second), (others, False)):
        dates |= {text: day for text in texts if (day := _date(text, day_first))}
    unread = set(spellings) - dates.keys()
    table.refuse(np.array([cell in unread for cell in cells]), column, "is not a date", fix)
    return [dates.get(cell) for cell in cells]


def _date(text: str, day_first: bool) -> datetime.date | None:
    """The day as it is written, in whichever time zone."""
    bare = re.sub(r"[ T]\d\d?:.*", "", text)
    with suppress(ValueError):
        return datetime.date.fromisoformat(bare)
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(bare, format="mixed", dayfirst=day_first).date()
    return None
