"""Segmentation and registration by ANTs. They write files, so call them within `scratch`."""

import os
from dataclasses import dataclass
from typing import Any, Literal

import ants
import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from dembench.core.arrays import Floats, Pixels
from dembench.curation.mri.volumes import Volume

# ANTs repeats itself only with both of these, and ignores the seed that its Python functions take.
os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", ANTS_RANDOM_SEED="1")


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
    found = ants.atropos(
        _image(brain), _image(brain.holding(mask)), i="Kmeans[3]", m="[0.1,1x1x1]", c="[3,0]", r=0
    )
    shares = [image.numpy() for image in found["probabilityimages"]]
    return sorted(shares, key=lambda share: float((share * brain.values).sum() / share.sum()))


def align(
    fixed: Volume, moving: Volume, kind: Literal["Affine", "Similarity"], *, centred: bool = True
) -> Floats:
    """The matrix from `fixed`'s space to `moving`'s, of 12 or 7 parameters.

    The search starts with their centres of mass together or, if not `centred`, where their headers put them.
    """
    spacing = float(fixed.grid.spacing.min())
    found = ants.registration(
        _image(fixed),
        _image(moving),
        kind,
        initial_transform=None if centred else "Identity",
        aff_iterations=(500, 200, 30),
        aff_shrink_factors=tuple(max(1, round(level_mm / spacing)) for level_mm in (8, 4, 3)),
        aff_smoothing_sigmas=(6, 3, 1),
        smoothing_in_mm=True,
        aff_random_sampling_rate=0.25,
    )
    transform = ants.read_transform(found["fwdtransforms"][0])
    origin, *ends = (np.array(transform.apply_to_point(point)) for point in np.eye(4, 3, k=-1) * 100)
    return np.asarray(from_matvec((np.array(ends) - origin).T / 100, origin))


def warp_to(template: Volume, moving: Volume) -> Warp:
    """Symmetric normalisation between two maps of grey matter on one axis-aligned grid."""
    found = ants.registration(
        _image(template), _image(moving), "SyNOnly", syn_metric="mattes", reg_iterations=(40, 20, 0)
    )
    millimetres = ants.image_read(found["fwdtransforms"][0]).numpy()
    return Warp(np.moveaxis(millimetres / template.grid.spacing, -1, 0).astype(np.float32))


def _image(volume: Volume) -> Any:
    """ANTs calls its space LPS. All that it is given is RAS, so all that it returns is RAS too."""
    spacing = volume.grid.spacing
    return ants.from_numpy(
        np.array(volume.values, np.float32),
        origin=tuple(volume.affine[:3, 3]),
        spacing=tuple(spacing),
        direction=volume.affine[:3, :3] / spacing,
    )
