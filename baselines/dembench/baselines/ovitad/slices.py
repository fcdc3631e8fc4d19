"""Equation 1: from a scan to its axial slices, as the bytes that the paper's PNG files would hold."""

import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from dembench.core.arrays import Integers, Pixels
from dembench.core.errors import DembenchError, InputError
from dembench.core.model import Case
from dembench.core.stream import Stream

Modality: TypeAlias = Literal["T1", "fMRI"]

DROPPED_AT_THE_TOP = 10
# By shape (z, y, x), number of axes, and millimetres between slices.
_GRIDS: dict[tuple[tuple[int, ...], int, float], Modality] = {
    ((91, 109, 91), 3, 2.0): "T1",
    ((45, 54, 45), 4, 4.0): "fMRI",
}


@dataclass(frozen=True, eq=False)
class Slices:
    """In the order of height and then time."""

    modality: Modality
    pixels: Pixels  # (slices, rows, columns) of bytes, with the front at the top and left on the left
    z: Integers  # from 0, the lowest
    time: Integers  # from 0


def stream_name(case: Case) -> str:
    return "preprocessed" if "preprocessed" in case.streams else "volume"


def open_scan(case: Case) -> tuple[Stream, Modality]:
    """The scan on the paper's grid. This reads only its header."""
    name = stream_name(case)
    stream = case.stream(name)
    spacing_mm = round(float(np.ptp(stream.coordinates)) / max(len(stream) - 1, 1), 1)
    modality = _GRIDS.get((stream.values.shape[:3], stream.values.ndim, spacing_mm))
    if modality is None:
        raise InputError(
            f"{case.path(name)} is not on the MNI grid of a preprocessed scan (91x109x91 at 2 mm, or a "
            f"series of 45x54x45 at 4 mm). Run `dembench preprocess {case.root}` first."
        )
    return stream, modality


def read_slices(case: Case) -> Slices:
    """All but the top ten and the black ones. Zero is black, and the brightest voxel below the ten is 255."""
    stream, modality = open_scan(case)
    lower = stream.values[:-DROPPED_AT_THE_TOP]
    height, rows, columns = lower.shape[:3]
    voxels = np.moveaxis(np.asarray(lower).reshape(height, rows, columns, -1), -1, 1)[:, :, ::-1]
    times, voxels = voxels.shape[1], voxels.reshape(-1, rows * columns)
    lowest, highest = voxels.min(), voxels.max()
    if not np.isfinite([lowest, highest]).all():  # some tools write NaN outside the brain
        voxels = np.nan_to_num(voxels, nan=0, posinf=0, neginf=0)
        lowest, highest = voxels.min(), voxels.max()
    if lowest < 0 and voxels.sum() < np.abs(voxels).sum() / 2:
        raise InputError(
            f"The values of scan {case.id} lie around zero, so a picture would lose half of them. If its "
            "mean was removed, add it back."
        )
    pixels = cv2.addWeighted(voxels, 255 / float(highest or 1), voxels, 0, 0, dtype=cv2.CV_8U)
    kept = np.flatnonzero(pixels.max(axis=1))
    return Slices(modality, pixels[kept].reshape(-1, rows, columns), *np.divmod(kept, times))


class SliceStore:
    """The slices of many scans, end to end in one temporary file.

    A map of each scan would hold a file open for each, and a cohort has more scans than a process may open.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._shape: tuple[int, ...] = (0,)

    def add(self, pixels: Pixels) -> range:
        """The rows that these slices get."""
        try:
            pixels.tofile(self._file)
        except OSError as error:
            raise DembenchError(
                f"The slices cannot be written to {tempfile.gettempdir()} ({error}). "
                "Set TMPDIR to a folder with more room."
            ) from None
        start, self._shape = self._shape[0], (self._shape[0] + len(pixels), *pixels.shape[1:])
        return range(start, self._shape[0])

    def reader(self, rows: Integers) -> Callable[[Integers], Pixels]:
        """A function from places in `rows` to those slices."""
        mapped = np.asarray(np.memmap(self._file, np.uint8, "r", shape=self._shape))
        return lambda chosen: mapped[rows[chosen]]
