"""Low-level descriptors from openSMILE's CSV and ARFF files, and from its Python package's CSV."""

import re
from pathlib import Path

import numpy as np

from dembench.core.arrays import Integers
from dembench.core.errors import InputError
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import ALWAYS
from dembench.curation.readers.number_table import NumberTable, Rows, find_table, text_file

_NOT_DESCRIPTORS = {"", "name", "frameindex", "frametime", "class", "file", "start", "end"}
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.IGNORECASE)
_TIMEDELTA = re.compile(r"\s*(\d+) days (\d\d):(\d\d):([\d.]+)\s*")


def read_opensmile(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    table = _arff_table(path) or find_table(path, lambda names: _clock(names) is not None)
    if table is None or (clock := _clock(table.names)) is None:
        raise InputError(
            f"{path} holds no openSMILE descriptors: no header names a frameTime column. "
            "Write them with -lldcsvoutput or -lldarffoutput."
        )
    columns = [at for at, name in enumerate(table.names) if name.casefold() not in _NOT_DESCRIPTORS]
    if not columns:
        raise InputError(f"{path} has times and no descriptors. Extract the features again.")
    rows = table.read(columns, clock, file.window or ALWAYS, _seconds)
    kept = _one_run(path, rows)
    values = rows.values[kept]
    names = tuple(table.names[at] for at in columns)
    return Stream(values, rows.times[rows.read[kept]], np.isfinite(values).all(axis=1), names)


def _clock(names: list[str]) -> int | None:
    folded = [name.casefold() for name in names]
    if "frametime" in folded:
        return folded.index("frametime")
    return folded.index("start") if "start" in folded and "end" in folded else None


def _seconds(cell: str) -> float:
    if match := _TIMEDELTA.fullmatch(cell):
        days, hours, minutes, seconds = map(float, match.groups())
        return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)
    return float(cell)


def _arff_table(path: Path) -> NumberTable | None:
    names = []
    with text_file(path) as file:
        for number, line in enumerate(map(str.strip, file), start=1):
            if match := _ATTRIBUTE.match(line):
                names.append(match[1] or match[2] or match[3] or "")
            elif line.casefold() == "@data":
                return NumberTable(path, names, ",", number, quote="'")
            elif line and line[0] not in "@%":
                break
    return None


def _one_run(path: Path, rows: Rows) -> Integers:
    """openSMILE appends to a file that exists. A rerun repeats the same rows, and only then is it clear."""
    starts = np.flatnonzero(np.diff(rows.times) <= 0) + 1
    runs = np.split(np.arange(len(rows.read)), np.searchsorted(rows.read, starts))
    longest = max(runs, key=len)
    for run in runs if len(runs) > 1 else ():
        same = longest[: len(run)]
        if not (
            np.array_equal(rows.times[rows.read[run]], rows.times[rows.read[same]])
            and np.allclose(rows.values[run], rows.values[same], rtol=1e-4, equal_nan=True)
        ):
            raise InputError(
                f"{path}, line {rows.lines[starts[0]]}: time starts again, with other values. openSMILE "
                "appends to a file that exists, so delete this one and extract the recording once."
            )
    return longest
