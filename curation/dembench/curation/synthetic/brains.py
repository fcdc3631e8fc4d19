"""Phantom brains that look like preprocessed scans on the MNI grid. They are drawings, not simulations."""

from typing import Literal

import nibabel
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
Axes = tuple[Field, Field, Field]
Millimetres = tuple[float, float, float]

_GRIDS = {"T1": ((91, 109, 91), 2.0), "fMRI": ((45, 54, 45), 4.0)}
_ORIGIN_MM = (90.0, -126.0, -72.0)
TIME_POINTS = 4
REPETITION_SECONDS = 2.0


def draw_brain(
    person_seed: int, atrophy: float, scan_seed: int, *, modality: Literal["T1", "fMRI"] = "T1"
) -> nibabel.Nifti1Image:
    """A smooth grey-matter map, or a short functional series, in bytes and zero outside the brain.

    The person decides the anatomy and the scan the noise. `atrophy` is 0 for none, 0.5 for MCI and 1 for AD:
    it thins the cortex, most in the temporal and parietal lobes, shrinks the hippocampi and widens the
    ventricles.
    """
    shape, voxel_mm = _GRIDS[modality]
    affine = np.diag([-voxel_mm, voxel_mm, voxel_mm, 1.0])
    affine[:3, 3] = _ORIGIN_MM
    x, y, z = (affine[a, 3] + affine[a, a] * np.arange(shape[a]) for a in range(3))
    axes = (x.astype(np.float32), y.astype(np.float32), z.astype(np.float32))
    grey, inside = _anatomy(axes, np.random.default_rng([0, person_seed]), atrophy)
    scan = np.random.default_rng([1, person_seed, scan_seed])
    if modality == "T1":
        values = inside * (12 + 170 * grey + 4 * _waves(axes, scan, 6))
    else:
        series = [inside * (70 + 120 * grey + 5 * _waves(axes, scan, 6)) for _ in range(TIME_POINTS)]
        values = np.stack(series, axis=-1)
    image = nibabel.Nifti1Image(values.clip(0, 255).astype(np.uint8), affine)
    image.set_qform(affine, "mni")
    image.set_sform(affine, "mni")
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_zooms((voxel_mm, voxel_mm, voxel_mm, REPETITION_SECONDS)[: values.ndim])
    return image


def _anatomy(axes: Axes, person: np.random.Generator, atrophy: float) -> tuple[Field, Field]:
    """The density of grey matter, and how far each voxel is brain rather than fluid or background."""
    x, y, z = axes
    mirrored = (np.abs(x), y, z)
    loss = atrophy + float(person.normal(0, 0.06))  # healthy people differ too
    cerebrum = _depth_mm(mirrored, (12, -18, 18), (58, 86, 62))
    temporal = _depth_mm(mirrored, (42, -12, -16), (24, 44, 28))
    cerebellum = _depth_mm(mirrored, (18, -60, -34), (34, 30, 28))
    depth = np.maximum(np.maximum(cerebrum, temporal), cerebellum) + 1.5 * _waves(axes, person, 24)

    folds = 0.6 * _waves(axes, np.random.default_rng(0), 7) + 0.8 * _waves(axes, person, 9)
    lobes = _blob(mirrored, (50, -18, -14), (18, 32, 20)) + _blob(mirrored, (34, -58, 42), (26, 22, 22))
    thickness = 15 * np.exp(-loss * (0.5 + 0.5 * lobes))
    cortex = _edge(thickness * (1 + 0.4 * folds) - depth, 4) * (0.85 + 0.15 * _waves(axes, person, 16))

    hippocampi = float(np.exp(-0.9 * loss)) * _blob(mirrored, (27, -20, -15), (7, 14, 7))
    nuclei = 0.8 * _blob(mirrored, (20, -4, 4), (9, 16, 9))
    width = float(np.exp(0.35 * loss + person.normal(0, 0.06)))
    ventricles = _edge(_depth_mm(mirrored, (10, -14, 18), (7 * width, 32, 9 * width)), 2)
    fissure = 1 - 0.6 * _blob(axes, (0, -18, 40), (2.5, 200, 50))
    return np.minimum(cortex + hippocampi + nuclei, 1.1), _edge(depth, 3) * (1 - ventricles) * fissure


def _squared_distance(axes: Axes, centre: Millimetres, radii: Millimetres) -> Field:
    x, y, z = (
        ((axis - middle) / radius) ** 2 for axis, middle, radius in zip(axes, centre, radii, strict=True)
    )
    squared: Field = x[:, None, None] + y[:, None] + z
    return squared


def _depth_mm(axes: Axes, centre: Millimetres, radii: Millimetres) -> Field:
    """Roughly how far inside an ellipsoid each voxel lies."""
    return np.asarray(min(radii) * (1 - np.sqrt(_squared_distance(axes, centre, radii))))


def _blob(axes: Axes, centre: Millimetres, sigmas: Millimetres) -> Field:
    return np.asarray(np.exp(-np.minimum(_squared_distance(axes, centre, sigmas), 40) / 2))


def _edge(depth_mm: Field, half_width_mm: float) -> Field:
    """A soft step from 0 outside to 1 inside."""
    return np.clip(0.5 + depth_mm / (2 * half_width_mm), 0, 1)


def _waves(axes: Axes, random: np.random.Generator, spacing_mm: float) -> Field:
    """Smooth noise of variance 1: a coarse lattice of draws, spread along one axis after another."""
    knots = np.arange(-130, 130, spacing_mm, dtype=np.float32)
    field = random.standard_normal((len(knots),) * 3, dtype=np.float32)
    for axis in axes:
        weights = np.exp(-np.minimum(((knots[:, None] - axis) / spacing_mm) ** 2, 20))
        field = np.tensordot(field, weights / np.linalg.norm(weights, axis=0), axes=(0, 0))
    return field
