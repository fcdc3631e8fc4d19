"""Streams: arrays along time that are read from disk only where they are used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dembench.core.arrays import Booleans, Floats
from dembench.core.errors import InputError, suggestion
from dembench.core.limits import refuse_long
from dembench.core.npz import mapped_arrays

type Span = tuple[float, float]  # in seconds; it includes its start and excludes its end

MOVED = "If the data folder has moved, name its new place with `dembench relocate RELEASE FOLDER`."


@dataclass(frozen=True, eq=False)
class Stream:
    """`values[i]` was measured at `coordinates[i]`, and means something only where `valid[i]`."""

    values: Any  # an array; for pictures and volumes, `LazyRows` that slice like one
    coordinates: Floats
    valid: Booleans
    channels: tuple[str, ...]  # names along the last axis
    axis: Literal["time", "slice"] = "time"  # time is in seconds

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: slice) -> Stream:
        return Stream(self.values[rows], self.coordinates[rows], self.valid[rows], self.channels, self.axis)

    def within(self, spans: Sequence[Span]) -> Stream:
        """The same stream, valid only within these spans."""
        return replace(self, valid=self.valid & in_spans(self.coordinates, spans))


@dataclass(frozen=True)
class StreamFile:
    """Where a stream is stored. Formats other than these two have a reader in `dembench.readers`.

    `npz` is an array of an uncompressed .npz that also holds `time` and `valid`. `row` is one row of numbers
    that is kept here, with no file.
    """

    path: str  # relative to the release, or to the data folder if it is `external`
    array: str = ""  # which of the file's streams
    channels: tuple[str, ...] = ()  # empty if the file names its own
    format: str = "npz"
    external: bool = False
    size: int | None = None  # when it was imported: a file's bytes, or a folder's number of files
    window: Span | None = None  # the only part of the file that belongs to the recording
    options: dict[str, Any] = field(default_factory=dict)  # for the reader

    def open(self, folder: Path, cache: Path | None = None) -> Stream:
        """`folder` is what the path is relative to. A reader may keep what it works out in `cache`."""
        if self.format == "row":
            row = np.array([self.options["values"]], dtype=float)
            return Stream(row, np.zeros(1), np.ones(1, bool), self.channels)
        path = folder / self.path
        if self.external and not path.exists():
            raise InputError(f"{path} is missing. {MOVED}")
        stream = _read_npz(path, self) if self.format == "npz" else _reader(self.format)(path, self, cache)
        return stream[slice(*np.searchsorted(stream.coordinates, self.window))] if self.window else stream


type Reader = Callable[[Path, StreamFile, Path | None], Stream]


@cache
def _reader(name: str) -> Reader:
    readers = entry_points(group="dembench.readers")
    if name not in readers.names:
        raise InputError(f"No reader is installed for the format '{name}'. {suggestion(name, readers.names)}")
    reader: Reader = readers[name].load()
    return reader


def _read_npz(path: Path, file: StreamFile) -> Stream:
    try:
        values, time, valid = mapped_arrays(path, (file.array, "time", "valid"), checked=("time", "valid"))
        if not (time.ndim == 1 and time.shape == valid.shape == values.shape[:1]):
            raise ValueError(f"time, valid and {file.array} differ in their rows")
        if any(array.dtype.kind not in "biuf" for array in (values, time, valid)):
            raise ValueError("it holds something other than numbers")
        time, valid = np.array(time), np.array(valid, bool)
        if not np.isfinite(time).all() or (time[1:] < time[:-1]).any():
            raise ValueError("its times are not in order")
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore it, or rerun the command that wrote it."
        ) from None
    refuse_long(path, time)
    return Stream(values, time, valid, file.channels)


def in_spans(times: Floats, spans: Sequence[Span]) -> Booleans:
    """The spans must be in order, and must not overlap."""
    return np.asarray(np.searchsorted(np.ravel(spans), times, side="right") % 2 == 1)
