"""Low-level descriptors from openSMILE's CSV and ARFF files, and from its Python package's CSV."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from dembench.core.arrays import Integers
from dembench.core.errors import InputError
from dembench.core.limits import MAX_COLUMNS, refuse_over
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import ALWAYS
from dembench.curation.readers.number_table import (
    BYTE_ORDER_MARK,
    NumberTable,
    Rows,
    find_table,
    lines_of,
    text_file,
)

_NOT_DESCRIPTORS = {"", "name", "frameindex", "frametime", "class", "file", "start", "end"}
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.IGNORECASE)


def is_opensmile(path: Path) -> bool:
    """Whether a CSV file has openSMILE's header."""
    try:
        return _csv_table(path) is not None
    except InputError:
        return False


def read_opensmile(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    table = _arff_table(path) or _csv_table(path)
    if table is None or (clock := _clock(table.names)) is None:
        raise InputError(
            f"{path} holds no openSMILE descriptors: no header names a frameTime column. "
            "Extract the low-level descriptors, with their times."
        )
    columns = [at for at, name in enumerate(table.names) if name.casefold() not in _NOT_DESCRIPTORS]
    if not columns:
        raise InputError(f"{path} has times and no descriptors. Extract the features again.")
    rows = table.read(columns, clock, file.window or ALWAYS)
    kept = _one_run(path, rows)
    values = rows.values[kept]
    names = tuple(table.names[at] for at in columns)
    return Stream(values, rows.times[rows.read][kept], np.asarray(np.isfinite(values).all(axis=1)), names)


def _clock(names: list[str]) -> int | None:
    folded = [name.casefold() for name in names]
    if "frametime" in folded:
        return folded.index("frametime")
    return folded.index("start") if "start" in folded and "end" in folded else None


def _csv_table(path: Path) -> NumberTable | None:
    return find_table(path, lambda names: _clock(names) is not None)


def _arff_table(path: Path) -> NumberTable | None:
    names = []
    with text_file(path) as file:
        for number, text in enumerate(lines := islice(lines_of(path, file), 4 * MAX_COLUMNS), start=1):
            line = text.removeprefix(BYTE_ORDER_MARK).strip()
            if match := _ATTRIBUTE.match(line):
                names.append(match[1] or match[2] or match[3] or "")
                refuse_over(path, len(names), MAX_COLUMNS, "columns")
            elif line.casefold() == "@data":
                blank = 0 if next(lines, "").strip() else 1  # openSMILE leaves one, which would slow a block
                return NumberTable(path, names, ",", number + blank, quote="'")
            elif line and line[0] not in "@%":
                break
    return None


def _one_run(path: Path, rows: Rows) -> Integers:
    """openSMILE appends to a file that exists. A rerun repeats the same rows, and only then is it clear."""
    starts = np.flatnonzero((np.diff(rows.times) < 0) | (rows.times[1:] == 0)) + 1
    times = rows.times[rows.read]
    runs = np.split(np.arange(len(times)), np.cumsum(rows.read)[starts - 1].tolist())
    longest = max(runs, key=len)
    for run in runs if len(runs) > 1 else ():
        same = longest[: len(run)]
        if not (
            np.array_equal(times[run], times[same])
            and np.allclose(rows.values[run], rows.values[same], rtol=1e-4, equal_nan=True)
        ):
            raise InputError(
                f"{path}, line {rows.lines[starts[0]]}: time starts again, with other values. openSMILE "
                "appends to a file that exists, so delete this one and extract the recording once."
            )
    # Its last row, which smoothing pads, repeats the time of the one before.
    return np.asarray(longest[np.diff(times[longest], prepend=-np.inf) > 0])
