"""The one table reader: text cells, from files as people really save them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from dembench.core.arrays import Booleans, Floats
from dembench.core.attributes import commonest_spellings, is_missing
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike
from dembench.core.numbers import column_numbers
from dembench.core.table_files import BLANKS, Cells, frame_cells, read_table_file

MAX_CELL = 2**17  # characters, as in the csv module
_ROWS_SHOWN = 5

type TableSource = PathLike | pd.DataFrame
type Synonyms = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Table:
    """Stripped text, "" where a cell is empty. The index is each row's line in its file."""

    name: str
    cells: pd.DataFrame
    row_word: str = "line"

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def refuse(self, bad: Booleans | pd.Series[bool], column: str, problem: str, fix: str) -> None:
        """Raise an error that shows the rows where `bad` holds, if there are any."""
        if bad.any():
            found = self.cells[column][np.asarray(bad)]
            rows = ", ".join(
                f"{self.row_word} {row}" + (f" ({cell[:60]!r})" if cell else "")
                for row, cell in islice(found.items(), _ROWS_SHOWN)
            )
            rest = f" and {len(found) - _ROWS_SHOWN} more" if len(found) > _ROWS_SHOWN else ""
            raise InputError(f"{self.name}: {column[:60]} {problem} on {rows}{rest}. {fix}")

    def filled(self, column: str, fix: str = "Fill it in or remove the row.") -> pd.Series[str]:
        self.refuse(self.cells[column] == "", column, "is empty", fix)
        return self.cells[column]

    def optional(self, column: str) -> list[str]:
        return self.cells[column].tolist() if column in self else [""] * len(self.cells)

    def given(self, column: str) -> list[str]:
        """As `optional`, with "" for a cell that is marked as missing, as by R's NA."""
        return ["" if is_missing(cell) else cell for cell in self.optional(column)]

    def unique(self, column: str) -> pd.Series[str]:
        cells = self.filled(column)
        self.refuse(cells.duplicated(keep=False), column, "is repeated", f"Give each row its own {column}.")
        return cells

    def categories(self, column: str, key: Callable[[str], str]) -> pd.Series[str]:
        """A filled column in which spellings with one `key` all become the commonest of them."""
        cells = self.filled(column)
        return cells.map(commonest_spellings(cells.tolist(), key))

    def numbers(self, column: str) -> Floats:
        """A column of finite numbers, written with a decimal point, a decimal comma or a percent sign."""
        return self._numbers(column, self.cells[column].tolist(), False)

    def numbers_with_gaps(self, column: str) -> Floats:
        """As `numbers`, with NaN for a cell that is empty or marked as missing, or in a missing column."""
        cells = self.given(column)
        return self._numbers(column, cells, np.array([not cell for cell in cells], bool))

    def _numbers(self, column: str, cells: list[str], gaps: Booleans | bool) -> Floats:
        values, unclear = column_numbers(cells)
        fix = "Write all numbers with a decimal point and no thousands separator."
        self.refuse(unclear, column, "has a comma that may or may not mark decimals", fix)
        bad = ~(np.isfinite(values) | gaps)
        self.refuse(bad, column, "is not a finite number", "Give every row a number.")
        return values


def read_table(
    source: TableSource, what: str, known: Synonyms, required: Sequence[str], *, may_be_empty: bool = False
) -> Table:
    """Read a CSV, TSV, xlsx, JSONL or Parquet file, or take a DataFrame.

    `known` maps each column that the caller knows to its other names. Those columns get their main name,
    whatever their letter case; the others keep theirs. `what` names the table where it has no path.
    """

    def has_required(header: Sequence[str]) -> bool:
        return _has(header, known, required)

    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=any(name is None or name in source for name in source.index.names))
        name, cells = f"The {what} table", frame_cells(frame)
    else:
        name, cells = str(source), read_table_file(Path(source), has_required)
    if not has_required(header := cells.header):
        missing = next(column for column in required if column not in _main_names(header, known))
        others = f" (or {', '.join(known[missing])})" if known[missing] else ""
        found = examples((repr(column[:40]) for column in header), 10) or "nothing"
        raise InputError(f"{name} needs a column named {missing}{others}. Its header holds {found}.")
    table = _table(name, cells, known)
    if table.cells.empty and not may_be_empty:
        raise InputError(f"{name} has a header but no rows. Add a row for each recording.")
    return table


def read_any_table(
    path: Path, kinds: Mapping[str, tuple[Synonyms, Sequence[str]]]
) -> tuple[str, Table] | None:
    """Read a file as the first of these kinds of table, each known and required columns, that it fits."""
    found = read_table_file(path, lambda header: any(_has(header, *shape) for shape in kinds.values()))
    kind = next((kind for kind, shape in kinds.items() if _has(found.header, *shape)), None)
    return None if kind is None else (kind, _table(str(path), found, kinds[kind][0]))


def _has(header: Sequence[str], known: Synonyms, required: Sequence[str]) -> bool:
    return set(required) <= set(_main_names(header, known))


def _table(name: str, found: Cells, known: Synonyms) -> Table:
    """Without empty rows, and without the header where joined files repeat it."""
    names = _main_names(found.header, known)
    if repeated := sorted(column for column, count in Counter(names).items() if column and count > 1):
        raise InputError(
            f"{name} has more than one column named {repeated[0][:60]}. Remove or rename the others."
        )
    columns = {}
    empty, header_again = np.ones((2, len(found.rows)), bool)
    odd = {}
    for column, title, stored in zip(names, found.header, found.columns, strict=True):
        if column:
            columns[column] = cells = compute.utf8_trim(stored, BLANKS)
            lengths = np.asarray(compute.utf8_length(cells))
            empty &= lengths == 0
            if header_again.any():
                header_again &= np.asarray(compute.equal(cells, title))
            if (bad := (lengths > MAX_CELL) | np.asarray(compute.match_substring(cells, "\0"))).any():
                odd[column] = bad
    frame = pyarrow.table(columns).to_pandas(use_threads=False).set_axis(found.rows)
    for column, bad in odd.items():
        problem = f"holds a zero byte, or is past the limit of {MAX_CELL:,} characters,"
        Table(name, frame, found.row_word).refuse(bad, column, problem, "Type it again.")
    dropped = empty | header_again
    return Table(name, frame[~dropped] if dropped.any() else frame, found.row_word)


def column_key(name: str) -> str:
    """The form in which the names of columns are compared."""
    return re.sub(r"[\s_-]+", "_", name.casefold())


def _main_names(header: Sequence[str], known: Synonyms) -> list[str]:
    """A column's main name wins over its synonyms, and an earlier synonym over a later one."""
    keys = list(map(column_key, header))
    present, mains = set(keys), {}
    for main, others in known.items():
        mains[next((key for key in (main, *others) if key in present), None)] = main
    return [mains.get(key, column) for key, column in zip(keys, header, strict=True)]
