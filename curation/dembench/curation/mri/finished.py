"""Volumes that were preprocessed elsewhere, and are taken as they are. This needs no extra package."""

import numpy as np
from nibabel.affines import apply_affine

from dembench.core.model import Case
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.pictures import overlay
from dembench.curation.mri.products import Product
from dembench.curation.mri.volumes import FUNCTIONAL, STRUCTURAL, Grid, Volume

_EMPTY = 0.02  # of the bright end
_DEEP_WHITE_MM = (-26, -12, 34), (26, -12, 34)  # in the centrum semiovale


def on_paper_grid(case: Case, *, series: bool) -> bool:
    """By the header alone."""
    try:
        return case.streams["volume"].format == "nifti" and _is_paper_grid(open_scan(case).grid, series)
    except ScanFault:
        return False


def take_finished(case: Case, *, series: bool, checked: bool) -> Product | None:
    """If `checked`, None for a volume that has a skull, or that is a T1 and not a map of grey matter."""
    scan = open_scan(case)
    volume = scan.volume(series=series)
    mean = volume.holding(volume.values.mean(axis=3)) if series else volume
    if checked and not _looks_finished(mean, series):
        return None
    figures = {"taken_as_is": 1.0, "on_paper_grid": float(_is_paper_grid(volume.grid, series))}
    if series and (stated := set(scan.timing().repetitions.values())):
        figures |= {"repetition_seconds": stated.pop()} if len(stated) == 1 else {}
    return Product(volume, figures, {"Taken as it is": overlay(mean)})


def _is_paper_grid(grid: Grid, series: bool) -> bool:
    """Tools place the origin up to a voxel apart when they resample."""
    wanted = FUNCTIONAL if series else STRUCTURAL
    apart = np.abs(grid.affine - wanted.affine)
    return bool(grid.shape == wanted.shape and apart[:, :3].max() < 0.01 and apart.max() <= wanted.spacing[0])


def _looks_finished(volume: Volume, series: bool) -> bool:
    values = np.abs(volume.values.astype(np.float32))
    bright = np.percentile(values, 99)
    if (values <= _EMPTY * bright).mean() < 0.5:  # a brain fills a quarter of the grid, and a head over half
        return False
    deep = np.rint(apply_affine(np.linalg.inv(volume.affine), _DEEP_WHITE_MM)).astype(int)
    return series or bool(values[tuple(deep.T)].mean() < bright / 2)
