"""Voxels with their place in space. Space is always in millimetres towards right, front and top (RAS)."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from scipy import ndimage

from dembench.core.arrays import Floats, Pixels

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))
SAME_SPACE = np.eye(4)


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Floats  # voxel indices to millimetres

    @classmethod
    def regular(cls, shape: tuple[int, ...], voxel_mm: float, origin: Floats) -> Grid:
        affine = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
        affine[:3, 3] = origin
        return cls(shape, affine)

    @classmethod
    def around(cls, points: Floats, voxel_mm: float, margin_mm: float) -> Grid:
        low, high = points.min(axis=0) - margin_mm, points.max(axis=0) + margin_mm
        return cls.regular(tuple(int(size) + 1 for size in (high - low) // voxel_mm), voxel_mm, low)

    @property
    def spacing(self) -> Floats:
        return np.asarray(voxel_sizes(self.affine))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine))) / 1000

    def points(self, mask: Pixels) -> Floats:
        """Where the voxels of a mask lie."""
        return np.asarray(apply_affine(self.affine, np.argwhere(mask)))


# FSL's grids in MNI space, with x reversed. The first is symmetric about the midline.
STRUCTURAL = Grid.regular((91, 109, 91), 2, np.array([-90.0, -126, -72]))
FUNCTIONAL = Grid.regular((45, 54, 45), 4, np.array([-86.0, -126, -72]))


@dataclass(frozen=True, eq=False)
class Volume:
    values: Pixels  # (x, y, z), or (x, y, z, time)
    affine: Floats

    @property
    def grid(self) -> Grid:
        return Grid(self.values.shape[:3], self.affine)

    @property
    def total_ml(self) -> float:
        """The volume of a mask, or of a map of tissue shares."""
        return float(self.values.sum(dtype=np.float64)) * self.grid.voxel_ml

    def holding(self, values: Pixels) -> Volume:
        return Volume(values, self.affine)

    def smoothed(self, sigma_mm: float) -> Volume:
        sigmas = list(sigma_mm / self.grid.spacing)
        return self.holding(ndimage.gaussian_filter(self.values, sigmas, output=np.float32, axes=(0, 1, 2)))

    def sampled(self, grid: Grid, to_own: Floats = SAME_SPACE) -> Volume:
        """Interpolate linearly onto a grid, whose space `to_own` maps to this one's. Outside is zero."""
        indices = np.linalg.inv(self.affine) @ to_own @ grid.affine
        values = ndimage.affine_transform(
            self.values, indices, output_shape=grid.shape, output=np.float32, order=1, mode="grid-constant"
        )
        return Volume(values, grid.affine)

    def averaged(self, grid: Grid, to_own: Floats = SAME_SPACE) -> Volume:
        """Like `sampled`, after blurring away the detail that a coarser grid would alias."""
        excess = max(float(grid.spacing.min() ** 2 - self.grid.spacing.min() ** 2), 0)
        return self.smoothed(np.sqrt(excess) / FWHM_PER_SIGMA).sampled(grid, to_own)

    def cropped(self, box: tuple[slice, ...]) -> Volume:
        affine = self.affine.copy()
        affine[:3, 3] = apply_affine(self.affine, [side.start for side in box])
        return Volume(self.values[box], affine)


def correlation(a: Pixels, b: Pixels) -> float:
    """Pearson's, or zero if either is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0
