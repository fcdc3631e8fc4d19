"""Segmentation and registration by ANTs. They write files, so call them within `scratch`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from dembench.core.arrays import Floats, Pixels
from dembench.curation.mri.ants_process import run_ants
from dembench.curation.mri.volumes import Volume


@dataclass(frozen=True, eq=False)
class Warp:
    """For each voxel of a template, how far away its tissue lies in a scan on the same grid, in voxels."""

    shifts: Floats  # (3, x, y, z)

    def apply(self, values: Pixels) -> Floats:
        places = np.indices(values.shape, np.float32) + self.shifts
        return ndimage.map_coordinates(values, places, np.float32, order=1, mode="grid-constant")

    def jacobian(self) -> Floats:
        """How much of the scan's volume each voxel of the template holds."""
        slopes = np.stack([np.stack(np.gradient(shift), axis=-1) for shift in self.shifts], axis=-2)
        return np.asarray(np.linalg.det(slopes + np.eye(3, dtype=np.float32)))


def tissue_shares(brain: Volume, mask: Pixels) -> list[Floats]:
    """The probability of each of three classes, darkest first: in a T1, fluid, grey and white matter."""
    shares = run_ants("atropos", brain, brain.holding(mask))
    return sorted(shares, key=lambda share: float((share * brain.values).sum() / share.sum()))


def align(
    fixed: Volume, moving: Volume, kind: Literal["Affine", "Similarity"], *, centred: bool = True
) -> Floats:
    """The matrix from `fixed`'s space to `moving`'s, of 12 or 7 parameters.

    The search starts with their centres of mass together or, if not `centred`, where their headers put them.
    """
    origin, *ends = run_ants(
        "align", fixed, moving, kind=kind, centred=centred, points=np.eye(4, 3, k=-1) * 100
    )
    return np.asarray(from_matvec((np.array(ends) - origin).T / 100, origin))


def warp_to(template: Volume, moving: Volume) -> Warp:
    """Symmetric normalisation between two maps of grey matter on one axis-aligned grid."""
    millimetres = run_ants("warp", template, moving)
    return Warp(np.moveaxis(millimetres / template.grid.spacing, -1, 0).astype(np.float32))
