"""The one table reader: text cells, from files as people really save them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from dembench.core.arrays import Booleans, Floats
from dembench.core.attributes import PLACEHOLDERS, commonest_spellings
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike
from dembench.core.table_files import Cells, frame_cells, read_table_file

TableSource: TypeAlias = PathLike | pd.DataFrame
Synonyms: TypeAlias = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Table:
    """Stripped text, "" where a cell is empty. The index is each row's line in its file."""

    name: str
    cells: pd.DataFrame
    row_word: str = "line"

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def refuse(self, bad: "Booleans | pd.Series[bool]", column: str, problem: str, fix: str) -> None:
        """Raise an error that shows the rows where `bad` holds, if there are any."""
        if bad.any():
            found = self.cells[column][np.asarray(bad)]
            rows = (
                f"{self.row_word} {row}" + (f" ({cell[:60]!r})" if cell else "")
                for row, cell in found.items()
            )
            raise InputError(f"{self.name}: {column} {problem} on {examples(rows)}. {fix}")

    def filled(self, column: str, fix: str = "Fill it in or remove the row.") -> "pd.Series[str]":
        self.refuse(self.cells[column] == "", column, "is empty", fix)
        return self.cells[column]

    def optional(self, column: str) -> list[str]:
        return self.cells[column].tolist() if column in self else [""] * len(self.cells)

    def unique(self, column: str) -> "pd.Series[str]":
        cells = self.filled(column)
        self.refuse(cells.duplicated(keep=False), column, "is repeated", f"Give each row its own {column}.")
        return cells

    def categories(self, column: str, key: Callable[[str], str]) -> "pd.Series[str]":
        """A filled column in which spellings with one `key` all become the commonest of them."""
        cells = self.filled(column)
        return cells.map(commonest_spellings(cells.tolist(), key))

    def numbers(self, column: str) -> Floats:
        """A column of finite numbers, written with a decimal point, a decimal comma or a percent sign."""
        cells = self.cells[column]
        try:
            values = cells.to_numpy(dtype=np.float64)
        except ValueError:
            values = self._spelled_numbers(column)
        self.refuse(~np.isfinite(values), column, "is not a finite number", "Give every row a number.")
        return values

    def numbers_with_gaps(self, column: str) -> Floats:
        """As `numbers`, with NaN for a cell that is empty or marked as missing."""
        cells = self.cells[column]
        filled = np.asarray((cells != "") & ~cells.str.casefold().isin(PLACEHOLDERS))
        values = np.full(len(cells), np.nan)
        values[filled] = replace(self, cells=self.cells.loc[filled, [column]]).numbers(column)
        return values

    def _spelled_numbers(self, column: str) -> Floats:
        cells = self.cells[column].str.replace("\N{MINUS SIGN}", "-")
        commas = cells.str.contains(",", regex=False)
        grouped = cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
        if grouped[commas].all() or cells.str.contains(".", regex=False).any():
            fix = "Write all numbers with a decimal point and no thousands separator."
            self.refuse(commas, column, "has a comma that may or may not mark decimals", fix)
        return np.array([_number(cell) for cell in cells.str.replace(",", ".")])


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
        name, (row_word, header, cells) = f"The {what} table", frame_cells(frame)
    else:
        name, (row_word, header, cells) = str(source), read_table_file(Path(source), has_required)
    if not has_required(header):
        missing = next(column for column in required if column not in _main_names(header, known))
        others = f" (or {', '.join(known[missing])})" if known[missing] else ""
        found = examples((repr(column[:40]) for column in header), 10) or "nothing"
        raise InputError(f"{name} needs a column named {missing}{others}. Its header holds {found}.")
    table = _table(name, Cells(row_word, header, cells), known)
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
    row_word, header, cells = found
    names = _main_names(header, known)
    if repeated := sorted({column for column in names if column and names.count(column) > 1}):
        raise InputError(f"{name} has more than one column named {repeated[0]}. Remove or rename the others.")
    cells = pd.DataFrame({column: cells[at].str.strip() for at, column in enumerate(names) if column})
    return Table(name, cells[(cells != "").any(axis="columns")], row_word)


def column_key(name: str) -> str:
    """The form in which the names of columns are compared."""
    return re.sub(r"[\s_-]+", "_", name.casefold())


def _number(cell: str) -> float:
    try:
        return float(cell[:-1].rstrip() + "e-2" if cell.endswith("%") else cell)
    except ValueError:
        return np.nan


def _main_names(header: Sequence[str], known: Synonyms) -> list[str]:
    """A column's main name wins over its synonyms, and an earlier synonym over a later one."""
    keys = list(map(column_key, header))
    names = list(header)
    for main, others in known.items():
        match = next((key for key in (main, *others) if key in keys), None)
        names = [main if key == match else column for key, column in zip(keys, names, strict=True)]
    return names
