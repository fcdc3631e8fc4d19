"""The structural pipeline from grey matter onwards: voxel-based morphometry, as in FSL-VBM."""

from pathlib import Path

import numpy as np

from dembench.core.cache import cached
from dembench.core.model import Case
from dembench.curation.mri.anatomy import anatomy_of
from dembench.curation.mri.atlas import atlas_grey, atlas_mask
from dembench.curation.mri.pictures import overlay
from dembench.curation.mri.places import VERSION
from dembench.curation.mri.products import Product
from dembench.curation.mri.registration import Warp, warp_to
from dembench.curation.mri.settings import StructuralSettings
from dembench.curation.mri.volumes import STRUCTURAL, Volume, correlation


def structural(case: Case, template: Path | None, settings: StructuralSettings) -> Product:
    """`template` is the file of a study template, or None for ICBM152's. Call it within `scratch`."""
    anatomy, target = anatomy_of(case), _grey(template)
    warp = warp_of(case, template)
    warped, jacobian = anatomy.grey.holding(warp.apply(anatomy.grey.values)), warp.jacobian()
    size = abs(float(np.linalg.det(anatomy.from_mni)))
    factor = {"none": np.ones(1, np.float32), "nonlinear": jacobian, "full": jacobian * size}
    conserved = warped.holding(warped.values * factor["full"]).total_ml / anatomy.figures["grey_ml"]
    inside = atlas_mask()
    figures = anatomy.figures | {
        "warp_fit": correlation(warped.values[inside], target.values[inside]),
        "volume_error": abs(conserved - 1),
    }
    pictures = {
        "Brain mask on the T1": overlay(anatomy.head, anatomy.mask.values > 0.5),
        "Template's grey matter on the warped scan's": overlay(warped, target.values > 0.5),
    }
    modulated = warped.holding(warped.values * factor[settings.modulation])
    return Product(modulated.smoothed(settings.sigma_mm), figures, pictures)


def warp_of(case: Case, template: Path | None) -> Warp:
    file = case.cache_file("mri-warps", ["volume"], (VERSION, template and template.stem))
    arrays = cached(
        file, lambda: {"shifts": warp_to(_grey(template), anatomy_of(case).grey).shifts.astype(np.float16)}
    )
    return Warp(arrays["shifts"].astype(np.float32))


def _grey(template: Path | None) -> Volume:
    if template is None:
        return atlas_grey()
    with np.load(template) as arrays:
        return Volume(arrays["grey"], STRUCTURAL.affine)
