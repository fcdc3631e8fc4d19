"""A few columns of numbers from a long, wide text file, which is read line by line.

A CSV library splits every cell of a line. Here a line is split from either end only as far as a wanted cell.
"""

import csv
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from dembench.core.arrays import Floats, Integers
from dembench.core.attributes import PLACEHOLDERS
from dembench.core.errors import InputError
from dembench.core.stream import Span

_LINES_ABOVE_HEADER = 50
_LONGEST_HEADER = 2**17 - 1
_SEPARATORS = ",;\t|"


class Rows(NamedTuple):
    lines: Integers  # of every row in the file
    times: Floats  # likewise
    read: Integers  # the rows that have values
    values: Floats


@dataclass(frozen=True)
class NumberTable:
    path: Path
    names: list[str]
    separator: str
    header_line: int
    quote: str = '"'

    def read(
        self,
        columns: Sequence[int],
        clock: int | None,
        window: Span,
        seconds: Callable[[str], float] = float,
    ) -> Rows:
        """The values of rows whose time is in the window or is 0, as all are without a `clock` column."""
        time_cell, value_cells = self._picker([] if clock is None else [clock]), self._picker(columns)
        lines, times, read, values = array("q"), array("d"), array("q"), array("f")
        for number, line in self._lines():
            time = 0.0
            if clock is not None:
                try:
                    time = seconds(time_cell(line)[0])
                except ValueError:
                    time = self._number(time_cell(line)[0], number, clock)
                if not math.isfinite(time):
                    raise InputError(f"{self.path}, line {number}: the row has no time. Restore the file.")
            if time == 0 or window[0] <= time < window[1]:
                cells = value_cells(line)
                try:
                    values.fromlist(list(map(float, cells)))
                except ValueError:
                    values.fromlist(
                        [self._number(c, number, at) for c, at in zip(cells, columns, strict=True)]
                    )
                read.append(len(times))
            lines.append(number)
            times.append(time)
        if not times:
            raise InputError(f"{self.path} has a header and no rows. Extract the features again.")
        return Rows(
            np.array(lines), np.array(times), np.array(read, int), np.reshape(values, (-1, len(columns)))
        )

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Each row, without quotes and with as many cells as the header."""
        separator, separators = self.separator, len(self.names) - 1
        with text_file(self.path) as file:
            for number, line in islice(enumerate(file, start=1), self.header_line, None):
                if line[0].isdigit() and self.quote not in line and line.count(separator) == separators:
                    yield number, line
                elif line.strip(f"{separator}{self.quote} \n") and line[0] not in "%#@":
                    cells = self._cells(line, number)
                    if cells[-1].strip() != self.names[-1] or list(map(str.strip, cells)) != self.names:
                        yield number, separator.join(cells)

    def _cells(self, line: str, number: int) -> list[str]:
        width = len(self.names)
        try:
            cells = split_cells(line, self.separator, self.quote)
        except csv.Error as error:
            raise InputError(f"{self.path}, line {number}: {error}. Restore the file.") from None
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{self.path}, line {number}: {len(cells)} cells under a header of {width}. "
                "The file is cut short or damaged. Restore it, or extract the features again."
            )
        if line.count(self.separator) >= width:  # some lie within quotes
            return [cell.replace(self.separator, "/") for cell in cells[:width]]
        return cells

    def _picker(self, columns: Sequence[int]) -> Callable[[str], list[str]]:
        width, separator = len(self.names), self.separator
        # The widest run of unwanted columns is never split.
        edges = [-1, *sorted(columns), width]
        before = max(range(len(edges) - 1), key=lambda at: edges[at + 1] - edges[at])
        left, right = edges[before] + 1, width - edges[before + 1]
        places = [at if at < left else at - width for at in columns]

        def pick(line: str) -> list[str]:
            cells = line.split(separator, left) if left else []
            if right:
                cells += line.rsplit(separator, right)
            return [cells[at] for at in places]

        return pick

    def _number(self, cell: str, line: int, column: int) -> float:
        text = cell.strip()
        if not text or text.casefold() in (*PLACEHOLDERS, "-nan(ind)"):  # the last is Windows's NaN
            return math.nan
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise InputError(
                f"{self.path}, line {line}: {self.names[column]} is not a number. "
                "Restore the file, or extract the features again."
            ) from None


def find_table(path: Path, is_header: Callable[[list[str]], bool]) -> NumberTable | None:
    """The table under the first line that names its columns. Nothing below that line is read."""
    with text_file(path) as file:
        for number in range(1, _LINES_ABOVE_HEADER + 2):
            line = file.readline(_LONGEST_HEADER)
            separator = max(_SEPARATORS, key=line.count)
            names = [cell.strip() for cell in split_cells(line, separator, '"')]
            if is_header(names):
                return NumberTable(path, names, separator, number)
    return None


def split_cells(line: str, separator: str, quote: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True), [])


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or restore it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
