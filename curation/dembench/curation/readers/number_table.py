"""A few columns of numbers from a long, wide text file, which is read a block at a time."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np

from dembench.core.arrays import Booleans, Floats, Integers
from dembench.core.attributes import is_missing
from dembench.core.errors import InputError
from dembench.core.limits import MAX_COLUMNS, MAX_LINE, MAX_ROWS, refuse_large_file, refuse_long, refuse_over
from dembench.core.stream import Span
from dembench.core.table_files import ROWS_ABOVE_HEADER, SEPARATORS
from dembench.curation.readers.plain_block import COMMENT_MARKS, Irregular, PlainBlock

MAX_BYTES = 16 * 2**30
BYTE_ORDER_MARK = "\ufeff"
_BLOCK_BYTES = 2**22
_TIMEDELTA = re.compile(r"(\d+) days (\d\d):(\d\d):(\d\d(?:\.\d+)?)")  # as pandas writes one


class Rows(NamedTuple):
    lines: Integers  # of every row in the file
    times: Floats  # likewise
    read: Booleans  # the rows that have values
    values: Floats


@dataclass(frozen=True)
class NumberTable:
    path: Path
    names: list[str]
    separator: str
    header_line: int
    quote: str = '"'

    def read(self, columns: Sequence[int], clock: int | None, window: Span) -> Rows:
        """The values of rows whose time is in the window or is 0, as all are without a `clock` column."""
        parts, line = [], self.header_line + 1
        refuse_large_file(self.path, MAX_BYTES, "a file of features")
        with text_file(self.path) as file:
            for text, size in _blocks(self.path, file, self.header_line):
                try:
                    part = self._plain(text, line, columns, clock, window)
                    line += len(part.lines)
                except Irregular:
                    lines = list(io.StringIO(text[:size].decode(), newline=None))
                    part = self._irregular(lines, line, columns, clock, window)
                    line += len(lines)
                parts.append(part)
                refuse_over(self.path, line - self.header_line - 1, MAX_ROWS, "rows")
        if not any(len(part.lines) for part in parts):
            raise InputError(f"{self.path} has a header and no rows. Extract the features again.")
        rows = Rows(*map(np.concatenate, zip(*parts, strict=True)))
        if len(timeless := rows.lines[~np.isfinite(rows.times)]):
            raise InputError(f"{self.path}, line {timeless[0]}: the row has no time. Restore the file.")
        refuse_long(self.path, rows.times)
        return rows

    def _plain(
        self, text: bytes, first: int, columns: Sequence[int], clock: int | None, window: Span
    ) -> Rows:
        block = PlainBlock(text, self.separator, len(self.names))
        rows = np.arange(block.lines)
        times = np.zeros(len(rows)) if clock is None else block.numbers(rows, [clock])[:, 0]
        read = _is_wanted(times, window)
        return Rows(first + rows, times, read, _single(block.numbers(rows[read], columns)))

    def _irregular(
        self, lines: list[str], first: int, columns: Sequence[int], clock: int | None, window: Span
    ) -> Rows:
        numbered = ((number, self._cells(line, number)) for number, line in enumerate(lines, first))
        rows = {number: cells for number, cells in numbered if cells}
        times = np.array([0.0 if clock is None else self._number(rows[line], line, clock) for line in rows])
        numbers, read = np.array(list(rows), int), _is_wanted(times, window)
        values = [self._number(rows[line], line, at) for line in numbers[read].tolist() for at in columns]
        return Rows(numbers, times, read, _single(np.reshape(values, (-1, len(columns)))))

    def _cells(self, line: str, number: int) -> list[str]:
        """There are none in a line that is blank, a comment, or the header again."""
        if line[0] in COMMENT_MARKS or not line.strip(f"{self.separator}{self.quote} \n"):
            return []
        try:
            cells = _split(line, self.separator, self.quote)
        except csv.Error as error:
            raise InputError(f"{self.path}, line {number}: {error}. Restore the file.") from None
        width = len(self.names)
        if len(cells) < width and line[0] == "#":  # a whole row that begins so holds a spreadsheet's error
            return []
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{self.path}, line {number}: {len(cells)} cells under a header of {width}. "
                "The file is cut short or damaged. Restore it, or extract the features again."
            )
        return [] if cells == self.names else cells

    def _number(self, cells: list[str], line: int, column: int) -> float:
        cell = cells[column]
        with suppress(ValueError):
            return float(cell.replace(",", "."))
        if is_missing(cell) or cell.casefold() == "-nan(ind)":  # that is Windows's NaN
            return math.nan
        if match := _TIMEDELTA.fullmatch(cell):
            days, hours, minutes, seconds = map(float, match.groups())
            return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)
        raise InputError(
            f"{self.path}, line {line}: {self.names[column][:60]} is '{cell[:40]}', which is not a number. "
            "Restore the file, or extract the features again."
        )


def find_table(path: Path, is_header: Callable[[list[str]], bool]) -> NumberTable | None:
    """The table under the first line that names its columns. Nothing below that line is read."""
    with text_file(path) as file:
        for number, text in enumerate(islice(lines_of(path, file), ROWS_ABOVE_HEADER + 1), start=1):
            line = text.removeprefix(BYTE_ORDER_MARK)
            separator = max(SEPARATORS, key=line.count)
            refuse_over(path, line.count(separator) + 1, MAX_COLUMNS, "columns")
            with suppress(csv.Error):
                if is_header(names := _split(line, separator, '"')):
                    return NumberTable(path, names, separator, number)
    return None


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """Line ends and a byte order mark are left as they are, so that bytes can be counted."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or restore it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def lines_of(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE + 1):
        refuse_over(path, len(line), MAX_LINE, "characters in a line")
        yield line


def _blocks(path: Path, file: TextIO, skipped_lines: int) -> Iterator[tuple[bytes, int]]:
    """Some bytes, and how many of them are whole lines. The next block begins after those."""
    start = sum(len(line.encode()) for line in islice(file, skipped_lines))
    _refuse_many_rows(path, file.buffer, start)
    while True:
        file.buffer.seek(start)
        if not (text := file.buffer.read(_BLOCK_BYTES)):
            return
        if b"\n" not in text:
            text += file.buffer.readline(MAX_LINE + 1)
        # A last carriage return may be half of a line's end.
        if not (size := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1):
            refuse_over(path, size := len(text), MAX_LINE, "characters in a line")
        yield text, size
        start += size


def _refuse_many_rows(path: Path, file: BinaryIO, start: int) -> None:
    """Counting is far quicker than parsing. It is skipped where the first lines show that few can fit."""
    file.seek(start)
    first = file.read(2**16)
    if (rows := first.count(b"\n")) * path.stat().st_size > MAX_ROWS * len(first):
        while block := file.read(_BLOCK_BYTES):
            refuse_over(path, rows := rows + block.count(b"\n"), MAX_ROWS, "rows")


def _split(line: str, separator: str, quote: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True), [])
    return list(map(str.strip, cells))


def _is_wanted(times: Floats, window: Span) -> Booleans:
    return np.asarray((times == 0) | ((window[0] <= times) & (times < window[1])))


def _single(values: Floats) -> Floats:
    with np.errstate(over="ignore"):  # a number that is too large becomes infinite, and so invalid
        return values.astype(np.float32)
