"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from openpyxl import load_workbook


def read_sheets(path: Path, most_columns: int) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """The title and the numbered rows of each visible sheet."""
    # openpyxl warns of each feature that it would lose on saving.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs declare a wrong size
                yield sheet.title, _rows(sheet, most_columns)


def _rows(sheet: Any, most_columns: int) -> Iterator[tuple[int, list[str]]]:
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        row = [_text(cell.value, cell.number_format or "") for cell in cells[:most_columns]]
        while row and not row[-1]:
            row.pop()
        if row:
            yield number, row


def _text(value: object, shown_as: str) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Excel takes a typed 1:30 for an hour and a half. It shows it as typed, which is what was meant.
        return (
            clock
            if not seconds and "s" not in shown_as.lower()
            else f"{clock}:{seconds:06.3f}".removesuffix(".000")
        )
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value)).zfill(len(shown_as) if re.fullmatch("0+", shown_as) else 0)
    return "" if value is None else str(value).strip()
