"""The cells of a table file, as text. The file's ending decides how it is read."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import types

from dembench.core.errors import InputError, examples
from dembench.core.files import read_text
from dembench.core.limits import MAX_COLUMNS, MAX_LINE, MAX_ROWS, refuse_large_file, refuse_over

MAX_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000
ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t|"
# Spaces of every kind, and the invisible marks that text picks up when it is copied or files are joined.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"
_CELLS_AT_ONCE = 2**18
_LINE = re.compile(r"\ufeff?(.*\n|.+)")

type IsHeader = Callable[[Sequence[str]], bool]


class Cells(NamedTuple):
    row_word: str  # what the `rows` are called
    header: list[str]
    rows: Any = ()  # the number or name of each
    columns: Sequence[Any] = ()  # an Arrow array of text for each cell of the header


def read_table_file(path: Path, is_header: IsHeader) -> Cells:
    ending = path.suffix.lower()
    if ending in (".xls", ".ods", ".numbers", ".json"):
        raise InputError(f"{path} is not a CSV, TSV, xlsx, JSONL or Parquet file. Save it as one of those.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name a CSV, TSV, xlsx, JSONL or Parquet table.")
    if not path.is_file():
        read_text(path)  # raises the error that says why
    refuse_large_file(path, MAX_BYTES, "a table")
    readers = {
        ".xlsx": _workbook,
        ".xlsm": _workbook,
        ".parquet": _parquet,
        ".jsonl": _json_lines,
        ".ndjson": _json_lines,
    }
    return readers.get(ending, _separated)(path, is_header)


def frame_cells(frame: pd.DataFrame) -> Cells:
    columns = [pyarrow.array(_as_text(cells), pyarrow.large_string()) for _, cells in frame.items()]
    header = _stripped(map(str, frame.columns))
    return Cells("row", header, frame.index, [cells.fill_null("") for cells in columns])


def _as_text(cells: pd.Series[Any]) -> pd.Series[str]:
    try:
        return cells.astype("str")
    except UnicodeError:  # bytes that are no text, such as a picture's
        return cells.map(ascii, na_action="ignore").astype("str")


def _stripped(cells: Iterable[str]) -> list[str]:
    return [cell.strip(BLANKS) for cell in cells]


def _refuse_shape(path: Path, rows: int, columns: int) -> None:
    refuse_over(path, rows, MAX_ROWS, "rows")
    refuse_over(path, columns, MAX_COLUMNS, "columns")
    refuse_over(path, rows * columns, MAX_CELLS, "cells")


@contextmanager
def _unpacking(path: Path, problem: str) -> Iterator[None]:
    """A library meets a damaged file with an error of any kind."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:  # also where a damaged header claims gigabytes
        raise InputError(f"{path} is too large for the memory that is free, or is {problem}") from None
    except Exception:
        raise InputError(f"{path} is {problem}") from None


def _cells(path: Path, row_word: str, header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Cells:
    """Cells go into Arrow's arrays as they come, since a Python string takes 50 bytes more than its text."""
    width, numbers, parts = len(header), [], []
    waiting: list[str] = []
    for number, row in rows:
        numbers.append(number)
        waiting += row if len(row) == width else (row + [""] * width)[:width]
        if len(waiting) > _CELLS_AT_ONCE:
            parts.append(pyarrow.array(waiting, pyarrow.large_string()))
            waiting.clear()
            _refuse_shape(path, len(numbers), width)
    cells = pyarrow.concat_arrays([*parts, pyarrow.array(waiting, pyarrow.large_string())])
    parts.clear()
    columns = [cells.take(np.arange(at, len(cells), width)) for at in range(width)]
    return Cells(row_word, header, np.array(numbers, int), columns)


def _lines(path: Path, text: str) -> Iterator[str]:
    for match in _LINE.finditer(text):
        refuse_over(path, match.end() - match.start(), MAX_LINE, "characters in a line")
        yield match[1]


def _separated(path: Path, is_header: IsHeader) -> Cells:
    text = read_text(path)
    separator, header_line, header = _find_header(path, text, is_header)
    if not is_header(header):
        return Cells("line", header)
    _refuse_shape(path, text.count("\n") - header_line, len(header))

    def body() -> Iterator[tuple[int, list[str]]]:
        lines = islice(_lines(path, text), header_line, None)
        reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), header_line
        try:
            for row in filter(None, reader):
                line = header_line + reader.line_num
                if len(row) > len(header) and "".join(row[len(header) :]).strip():
                    raise InputError(
                        f"{path}, line {line}: {len(row)} cells under a header of {len(header)}. "
                        f"Put quotes around any cell that holds {separator!r}."
                    )
                yield line, row
        except csv.Error as error:
            raise InputError(
                f"{path}, after line {line}: {error}. Look for a stray quotation mark."
            ) from None

    return _cells(path, "line", header, body())


def _find_header(path: Path, text: str, is_header: IsHeader) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the first row that names the columns, or else of the widest row."""
    top, rows = list(islice(_lines(path, text), ROWS_ABOVE_HEADER + 1)), []
    for separator in SEPARATORS:
        reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # with the wrong separator, a long line is too long a cell
            for row in reader:
                refuse_over(path, len(row), MAX_COLUMNS, "columns")
                rows.append((separator, reader.line_num, row))
                if is_header(_stripped(row)):
                    del top[reader.line_num :]
                    break
    rows.sort(key=lambda row: (row[1], -len(row[2])))
    widest = max(rows, key=lambda row: len(row[2]), default=(",", 0, []))
    separator, line, header = next((row for row in rows if is_header(_stripped(row[2]))), widest)
    return separator, line, _stripped(header)


def _workbook(path: Path, is_header: IsHeader) -> Cells:
    """The one sheet that has the wanted columns."""
    from dembench.core.workbooks import rows_below, top_rows, visible_sheets  # openpyxl is slow to import

    found = {}
    widest: list[str] = []
    with (
        _unpacking(path, "damaged, locked or no xlsx file. Save it again, or as CSV."),
        visible_sheets(path, MAX_UNPACKED_BYTES) as sheets,
    ):
        for sheet in sheets:
            for number, row in islice(top_rows(sheet), ROWS_ABOVE_HEADER + 1):
                widest = max(widest, header := _stripped(row), key=len)
                if is_header(header):
                    found[sheet.title] = _cells(
                        path, "row", header, rows_below(path, sheet, number, len(row))
                    )
                    break
    if len(found) > 1:
        raise InputError(f"{path} has such a table on several sheets: {examples(found)}. Keep only one.")
    return next(iter(found.values()), Cells("row", widest))


def _parquet(path: Path, _: IsHeader) -> Cells:
    from pyarrow.parquet import ParquetFile

    with _unpacking(path, "damaged or no Parquet file. Write it again."), ParquetFile(path) as file:
        shape = file.metadata
        _refuse_shape(path, shape.num_rows, shape.num_columns)
        groups = map(shape.row_group, range(shape.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        refuse_over(path, sum(chunk.num_values for chunk in chunks), MAX_CELLS, "cells")
        sizes = [chunk.total_uncompressed_size for chunk in chunks]
        refuse_over(path, sum(sizes), MAX_UNPACKED_BYTES, "unpacked bytes")
        # A value is stored once however often it repeats, so only reading shows the table's size.
        parts, text_bytes = [], 0
        for batch in file.iter_batches(
            max(1, min(2**16, MAX_BYTES // 4 // max([1, *sizes]))), use_threads=False
        ):
            batch.validate(full=True)
            columns = [
                each.dictionary_decode() if types.is_dictionary(each.type) else each for each in batch.columns
            ]
            text_bytes += sum(each.nbytes for each in columns if not types.is_primitive(each.type))
            refuse_over(path, text_bytes, MAX_BYTES, "bytes of text")
            parts.append(pyarrow.table(columns, batch.schema.names))
        # Whole numbers stay whole beside a gap, and an index that pandas stored is a column like any other.
        table = pyarrow.concat_tables(parts or [file.schema_arrow.empty_table()]).replace_schema_metadata()
        frame = table.combine_chunks().to_pandas(integer_object_nulls=True)
        frame.index += 1
        return frame_cells(frame.drop(columns="__index_level_0__", errors="ignore"))


def _json_lines(path: Path, _: IsHeader) -> Cells:
    text = read_text(path)
    _refuse_shape(path, count := text.count("\n"), 0)
    keys: dict[str, str] = {}
    for _line, record in _records(path, text):  # read twice, so that only one is held at a time
        keys |= record
        _refuse_shape(path, count, len(keys))
    rows = ((line, [record.get(key, "") for key in keys]) for line, record in _records(path, text))
    return _cells(path, "line", _stripped(keys), rows)


def _records(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)  # numbers stay as written
    for number, line in enumerate(_lines(path, text), start=1):
        if line.strip():
            try:
                record = {_json_text(key): _json_text(cell) for key, cell in decoder.decode(line).items()}
            except ValueError, RecursionError, AttributeError:
                raise InputError(
                    f"{path}, line {number}: this is not a JSON object. Write one on each line."
                ) from None
            yield number, record


def _json_text(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return text if text.isascii() else text.encode(errors="replace").decode()  # JSON can spell half a letter
