"""Equation 1: from a scan to its axial slices, as the bytes that the paper's PNG files would hold."""

import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from dembench.core.arrays import Floats, Integers, Pixels
from dembench.core.errors import DembenchError, InputError
from dembench.core.model import Case
from dembench.core.stream import Stream

type Modality = Literal["T1", "fMRI"]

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
    # The reader's own views of the file: indexing the stream would copy the whole scan first.
    stored = stream.values.source(np.arange(len(stream) - DROPPED_AT_THE_TOP), ())
    heights = [np.atleast_3d(np.asarray(each, np.float32)).transpose(2, 0, 1) for each in stored]
    peaks, lowest = _extremes(heights)
    if not np.isfinite([lowest, float(peaks.max())]).all():  # some tools write NaN outside the brain
        heights = [np.nan_to_num(each, nan=0, posinf=0, neginf=0) for each in heights]
        peaks, lowest = _extremes(heights)
    if lowest < 0:
        heights = _without_negatives(heights, case)
    scale = 255 / float(peaks.max()) if peaks.max() > 0 else 0
    z, time = np.nonzero(np.rint(peaks * scale) > 0)
    pixels = np.empty((len(z), *heights[0].shape[1:]), np.uint8)
    for picture, height, moment in zip(pixels, z.tolist(), time.tolist(), strict=True):
        cv2.flip(cv2.convertScaleAbs(heights[height][moment], None, scale), 0, picture)
    return Slices(modality, pixels, z, time)


def _extremes(heights: list[Floats]) -> tuple[Floats, float]:
    """The highest value of each slice, by height and time, and the lowest of all."""
    return np.array([each.max(axis=(1, 2)) for each in heights]), np.min([each.min() for each in heights])


def _without_negatives(heights: list[Floats], case: Case) -> list[Floats]:
    """Interpolation leaves a few, which become black."""
    positive = [each.clip(min=0) for each in heights]
    if sum(each.sum() for each in heights) < 0.5 * sum(each.sum() for each in positive):
        raise InputError(
            f"The values of scan {case.id} lie around or below zero, so pictures would lose most of it. If "
            "its mean was removed, add it back."
        )
    return positive


class SliceStore:
    """The slices of many scans, end to end in one temporary file.

    A map of each scan would hold a file open for each, and a cohort has more scans than a process may open.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._shape: tuple[int, ...] = (0,)

    def add(self, pixels: Pixels) -> range:
        """The rows that these slices get."""
        try:
            self._file.write(pixels.data)
            self._file.flush()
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
