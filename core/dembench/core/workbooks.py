"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string

from dembench.core.limits import MAX_COLUMNS, refuse_over

MAX_SHEET_ROWS = 2**20  # as in Excel
_TOP_ROWS = 1000
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")


@contextmanager
def visible_sheets(path: Path, most_bytes: int) -> Iterator[list[Any]]:
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        refuse_over(path, sum(part.file_size for part in archive.infolist()), most_bytes, "unpacked bytes")
        # A part that is larger than it claims fails here, before openpyxl unpacks it in one piece.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(damaged)
        # openpyxl warns of each feature that it would lose on saving.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs declare a wrong size
            yield [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def top_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows among which the header can be, each up to its last filled cell."""
    for number, cells in enumerate(sheet.iter_rows(max_row=_TOP_ROWS), start=1):
        row = _texts(cells[:MAX_COLUMNS])
        while row and not row[-1]:
            row.pop()
        if row:
            yield number, row


def rows_below(path: Path, sheet: Any, header_row: int, width: int) -> Iterator[tuple[int, list[str]]]:
    """A cell that is merged down several rows is in each of them, though only the first stores it."""
    starts = _merged_down(sheet)
    carried: dict[int, tuple[int, str]] = {}  # by column: the last row, and the text
    empty = None
    for number, cells in enumerate(sheet.iter_rows(min_row=header_row + 1, max_col=width), header_row + 1):
        refuse_over(path, number, MAX_SHEET_ROWS, "rows in a sheet")
        # openpyxl gives one object for all the rows that a sheet leaves out.
        if cells is empty or not any(row := _texts(cells)):
            empty = cells
            continue
        for column, (last, text) in carried.items():
            row[column] = row[column] or (text if number <= last else "")
        carried |= {column: (last, row[column]) for column, last in starts.get(number, ()) if column < width}
        yield number, row


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each. openpyxl lists them only if it holds every cell."""
    starts: dict[int, list[tuple[int, int]]] = {}
    with sheet._get_source() as source:
        text = b""
        while block := source.read(2**20):
            for column, first, last in _MERGED.findall(text := text[-40:] + block):
                at = column_index_from_string(column.decode()) - 1
                starts.setdefault(int(first), []).append((at, int(last)))
    return starts


def _texts(cells: Any) -> list[str]:
    return ["" if cell.value is None else _text(cell.value, cell.number_format or "") for cell in cells]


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
    return str(value).strip()
