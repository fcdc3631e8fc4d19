"""Scans in any orientation, as streams of axial slices."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
from nibabel import orientations
from numpy.typing import DTypeLike

from dembench.core.arrays import Floats, Integers, Pixels
from dembench.core.errors import InputError
from dembench.core.lazy import Box, LazyRows
from dembench.core.limits import refuse_over
from dembench.core.stream import Stream

MAX_SIDE = 4096
MAX_VOXELS = 2**32
FARTHEST_MM = 1e9


def refuse_large_scan(path: Path, shape: tuple[int, ...]) -> None:
    refuse_over(path, max(shape[:3]), MAX_SIDE, "voxels along a side")
    refuse_over(path, math.prod(shape), MAX_VOXELS, "voxels")


def volume_stream(
    path: Path,
    voxels: Callable[[], Pixels],
    shape: tuple[int, ...],
    affine: Floats,
    scaling: tuple[float, float] = (1, 0),
) -> Stream:
    """(z, y, x) or (z, y, x, time), with indices that rise towards the top, the front and the right.

    `voxels` gives the stored array of that `shape`, at the first read. `affine` takes its indices to RAS
    millimetres. Axes are only swapped and flipped, so an oblique scan stays oblique.
    """
    refuse_large_scan(path, shape)
    if (
        not (np.abs(affine) < FARTHEST_MM).all()
        or np.isnan(turn := orientations.io_orientation(affine)).any()
    ):
        raise InputError(f"{path} does not say which way up it is. Convert the scan again.")
    x, y, z = (shape[axis] for axis in np.argsort(turn[:, 0]))
    to_height = (affine @ orientations.inv_ornt_aff(turn, shape))[2]
    heights = to_height @ [(x - 1) / 2, (y - 1) / 2, 0, 1] + to_height[2] * np.arange(z)
    values = LazyRows(_Slices(voxels, turn, *scaling), range(z), (y, x, *shape[3:]), np.dtype(np.float32))
    return Stream(values, heights, np.ones(z, bool), (), "slice")


def spilled(write: Callable[[IO[bytes]], object], dtype: DTypeLike, shape: tuple[int, ...]) -> Pixels:
    """Map what `write` puts in a temporary file, first axis fastest. The file goes when the array does."""
    with tempfile.TemporaryFile() as file:
        write(file)
        file.flush()
        return np.memmap(file, dtype, "r", shape=shape, order="F")


@dataclass
class _Slices:
    voxels: Callable[[], Pixels]
    turn: Floats
    slope: float
    intercept: float

    def __call__(self, rows: Integers, box: Box) -> Iterator[Pixels]:
        for row in rows:
            stored = self._upright[row][box]
            with np.errstate(all="ignore"):  # a value that is too large becomes infinite
                scaled = (
                    stored if (self.slope, self.intercept) == (1, 0) else stored * self.slope + self.intercept
                )
                values = scaled.astype(np.float32, copy=False)
            yield values

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_upright"}

    @cached_property
    def _upright(self) -> Pixels:
        turned: Pixels = orientations.apply_orientation(self.voxels(), self.turn)
        return np.asarray(turned).swapaxes(0, 2)
