"""Streams: arrays along time that are read from disk only where they are used."""

import struct
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dembench.core.arrays import Booleans, Floats
from dembench.core.errors import InputError

Span: TypeAlias = tuple[float, float]  # in seconds; it includes its start and excludes its end


@dataclass(frozen=True, eq=False)
class Stream:
    """`values[i]` was measured at `coordinates[i]`, and means something only where `valid[i]`."""

    values: NDArray[Any]
    coordinates: Floats
    valid: Booleans
    channels: tuple[str, ...]  # names along the last axis
    axis: Literal["time", "slice"] = "time"  # time is in seconds

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: slice) -> "Stream":
        return Stream(self.values[rows], self.coordinates[rows], self.valid[rows], self.channels, self.axis)

    def within(self, spans: Sequence[Span]) -> "Stream":
        """The same stream, valid only within these spans."""
        return replace(self, valid=self.valid & in_spans(self.coordinates, spans))


@dataclass(frozen=True)
class StreamFile:
    """Where a stream is stored: one array of an uncompressed .npz that also holds `time` and `valid`."""

    path: str  # relative to the release
    array: str
    channels: tuple[str, ...]
    format: Literal["npz"] = "npz"

    def open(self, root: Path) -> Stream:
        path = root / self.path
        try:
            with np.load(path) as arrays:
                time, valid = arrays["time"], arrays["valid"]
            return Stream(_mapped_array(path, self.array), time, valid, self.channels)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is missing or damaged ({error}). Restore it, or run `dembench curate` again."
            ) from None


def in_spans(times: Floats, spans: Sequence[Span]) -> Booleans:
    """The spans must be in order, and must not overlap."""
    return np.asarray(np.searchsorted(np.ravel(spans), times, side="right") % 2 == 1)


def _mapped_array(path: Path, name: str) -> NDArray[Any]:
    """Memory-map a member of an .npz, which `numpy.load` would read whole."""
    with path.open("rb") as file:
        member = zipfile.ZipFile(file).getinfo(f"{name}.npy")
        # A member's 30-byte header ends with the lengths of the two fields that precede its data.
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError("it holds Python objects")
        return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")
