"""The cells of a table file, as text. The file's ending decides how it is read."""

import csv
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from dembench.core.errors import InputError, examples
from dembench.core.files import read_text

MAX_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
_ROWS_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"

IsHeader: TypeAlias = Callable[[Sequence[str]], bool]


class Cells(NamedTuple):
    row_word: str  # what the numbers in the index are called
    header: list[str]
    cells: pd.DataFrame  # with numbered columns


def read_table_file(path: Path, is_header: IsHeader) -> Cells:
    ending = path.suffix.lower()
    if ending in (".xls", ".ods", ".numbers", ".json"):
        raise InputError(f"{path} is not a CSV, TSV, xlsx, JSONL or Parquet file. Save it as one of those.")
    if not path.is_file():
        read_text(path)  # raises the error that says why
    _refuse_over(path, path.stat().st_size, MAX_BYTES, "bytes")
    readers = {
        ".xlsx": _workbook,
        ".xlsm": _workbook,
        ".parquet": _parquet,
        ".jsonl": _json_lines,
        ".ndjson": _json_lines,
    }
    return readers.get(ending, _separated)(path, is_header)


def frame_cells(frame: pd.DataFrame) -> Cells:
    header = [str(column).strip() for column in frame.columns]
    return Cells("row", header, frame.astype("str").fillna("").set_axis(range(len(header)), axis="columns"))


def _refuse_over(path: Path, found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise InputError(f"{path} has more than the limit of {limit:,} {unit} for a table.")


def _separated(path: Path, is_header: IsHeader) -> Cells:
    text = read_text(path)
    separator, header_line, header = _find_header(text, is_header)
    _refuse_over(path, len(header), MAX_COLUMNS, "columns")
    if not is_header(header):
        return Cells("line", header, pd.DataFrame())
    rows, line = {}, header_line
    try:
        for line, row in _rows(text, separator, strict=True):
            if line > header_line:
                if len(row) > len(header) and "".join(row[len(header) :]).strip():
                    raise InputError(
                        f"{path}, line {line}: {len(row)} cells under a header of {len(header)}. "
                        f"Put quotes around any cell that holds {separator!r}."
                    )
                rows[line] = row
    except csv.Error as error:
        raise InputError(f"{path}, after line {line}: {error}. Look for a stray quotation mark.") from None
    return _cells(path, "line", header, rows.items())


def _cells(path: Path, row_word: str, header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Cells:
    width, body = len(header), {}
    for number, row in rows:
        fitted = row if len(row) == width else (row + [""] * width)[:width]
        if fitted != header:  # joined files repeat their header
            body[number] = fitted
            _refuse_over(path, len(body) * width, MAX_CELLS, "cells")
    return Cells(row_word, header, pd.DataFrame(list(body.values()), list(body), range(width), dtype="str"))


def _find_header(text: str, is_header: IsHeader) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the first row that names the columns, or else of the widest row."""
    top = "".join(islice(io.StringIO(text[: 2**17 - 1]), _ROWS_ABOVE_HEADER + 1))
    rows = [
        (separator, line, [cell.strip() for cell in row])
        for separator in _SEPARATORS
        for line, row in _rows(top, separator, strict=False)
    ]
    rows.sort(key=lambda row: (row[1], -len(row[2])))
    widest = max(rows, key=lambda row: len(row[2]), default=(",", 0, []))
    return next((row for row in rows if is_header(row[2])), widest)


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, row) for row in reader if row)


def _workbook(path: Path, is_header: IsHeader) -> Cells:
    """The one sheet that has the wanted columns."""
    from dembench.core.workbooks import read_sheets  # openpyxl is slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        _refuse_over(path, unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
        found = {}
        widest: list[str] = []
        for title, rows in read_sheets(path, MAX_COLUMNS + 1):
            for _, row in islice(rows, _ROWS_ABOVE_HEADER + 1):
                widest = max(widest, row, key=len)
                if is_header(row):
                    _refuse_over(path, len(row), MAX_COLUMNS, "columns")
                    found[title] = _cells(path, "row", row, rows)
                    break
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError):
        raise InputError(f"{path} is damaged, locked or no xlsx file. Save it again, or as CSV.") from None
    if len(found) > 1:
        raise InputError(f"{path} has such a table on several sheets: {examples(found)}. Keep only one.")
    return next(iter(found.values()), Cells("row", widest, pd.DataFrame()))


def _parquet(path: Path, _: IsHeader) -> Cells:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            shape = file.metadata
            _refuse_over(path, shape.num_columns, MAX_COLUMNS, "columns")
            _refuse_over(path, shape.num_columns * shape.num_rows, MAX_CELLS, "cells")
            unpacked = sum(shape.row_group(at).total_byte_size for at in range(shape.num_row_groups))
            _refuse_over(path, unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
            table = file.read()
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{path} is damaged or no Parquet file. Write it again.") from None
    # Whole numbers stay whole beside a gap, and an index that pandas stored is a column like any other.
    frame = table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
    frame.index += 1
    return frame_cells(frame.drop(columns="__index_level_0__", errors="ignore"))


def _json_lines(path: Path, _: IsHeader) -> Cells:
    records = {}
    for line, text in enumerate(read_text(path).split("\n"), start=1):
        if text.strip():
            try:  # numbers stay as they are written
                records[line] = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
            except (ValueError, RecursionError):
                records[line] = None
            if not isinstance(records[line], dict):
                raise InputError(f"{path}, line {line}: this is not a JSON object. Write one on each line.")
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    _refuse_over(path, len(keys), MAX_COLUMNS, "columns")
    rows = ((line, [_json_text(record.get(key)) for key in keys]) for line, record in records.items())
    return _cells(path, "line", [key.strip() for key in keys], rows)


def _json_text(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return text.encode(errors="replace").decode()  # JSON can spell half of a character
