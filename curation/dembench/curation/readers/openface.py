"""Streams from the CSV that OpenFace writes, in any version and spacing."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.limits import refuse_long
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import ALWAYS, frame_rate
from dembench.curation.readers.number_table import NumberTable, Rows, find_table

_LANDMARKS = "openface_landmarks"
_FIXED_COLUMNS = {
    "head_pose": [f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"],
    # Case matters: X_0 is in millimetres.
    _LANDMARKS: [f"{axis}_{point}" for point in range(68) for axis in "xy"],
}
_COLUMN_PATTERNS = {
    "action_units": r"AU\d\d_r",
    "action_unit_presence": r"AU\d\d_c",
    "gaze": r"gaze_([01]_[xyz]|angle_[xy])",
}
_BOOKKEEPING = ("frame", "face_id", "face", "success")


def openface_streams(path: Path) -> list[str]:
    """The streams that the file's header offers."""
    return list(_stream_columns(_table(path).names))


def read_openface(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    """OpenFace writes zeros where it found no face. Those frames are invalid here, and hold NaN."""
    table = _table(path)
    offered = _stream_columns(table.names)
    if file.array not in offered:
        raise InputError(f"{path} has no columns for '{file.array}'. {suggestion(file.array, offered)}")
    wanted, folded = offered[file.array], [name.casefold() for name in table.names]
    if twice := [name for name, count in Counter(table.names).items() if count > 1 and name in wanted]:
        raise InputError(f"{path} has more than one column named {examples(twice)}. Keep one of each.")
    extra = [name for name in _BOOKKEEPING if name in folded]
    rows = table.read(
        [*map(table.names.index, wanted), *map(folded.index, extra)],
        folded.index("timestamp") if "timestamp" in folded else None,
        file.window or ALWAYS,
    )
    values = np.ascontiguousarray(rows.values[:, : len(wanted)])
    books = dict(zip(extra, rows.values[:, len(wanted) :].T, strict=True))
    if len(np.unique(books.get("face_id", books.get("face", [])))) > 1:
        raise InputError(
            f"{path} holds several faces, and OpenFace's numbers for them do not follow a person. "
            "Run its FeatureExtraction on a video of the participant alone, or keep only that face's rows."
        )
    valid = np.isfinite(values).all(axis=1) & (books.get("success", 1) == 1)
    values[~valid] = np.nan
    times = _times(path, file, rows, books.get("frame"))
    if file.array == _LANDMARKS:
        return Stream(values.reshape(-1, 68, 2), times, valid, ("x", "y"))
    return Stream(values, times, valid, tuple(wanted))


def _table(path: Path) -> NumberTable:
    table = find_table(path, lambda names: bool(_stream_columns(names)))
    if table is None:
        raise InputError(
            f"{path} is not an OpenFace CSV: no header names columns such as AU01_r, pose_Tx or x_0. "
            "Check the path."
        )
    return table


def _stream_columns(names: list[str]) -> dict[str, list[str]]:
    """In OpenFace's order, which is alphabetical, whatever the file's."""
    found = {
        stream: sorted(filter(re.compile(pattern).fullmatch, names))
        for stream, pattern in _COLUMN_PATTERNS.items()
    }
    found |= {stream: columns for stream, columns in _FIXED_COLUMNS.items() if set(columns) <= set(names)}
    return {stream: columns for stream, columns in found.items() if columns}


def _times(path: Path, file: StreamFile, rows: Rows, frames: Floats | None) -> Floats:
    times = rows.times
    if not times.any():  # a folder of pictures gave OpenFace no clock
        counted = frames is not None and np.isfinite(frames).all() and (frames != frames[0]).any()
        counts = np.asarray(frames if counted else np.arange(len(times)), float)
        refuse_long(path, times := (counts - counts[0]) / frame_rate(path, file))
    if len(back := np.flatnonzero(~(np.diff(times) > 0))):
        raise InputError(
            f"{path}, line {rows.lines[back[0] + 1]}: time does not go on from the row before. "
            "The file must hold one face in one video, in order. Restore it, or split it."
        )
    return times[rows.read]
