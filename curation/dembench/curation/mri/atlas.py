"""The symmetric ICBM152 2009a templates that nilearn ships, on the structural grid."""

from functools import cache

import numpy as np
from nibabel.nifti1 import Nifti1Image
from nilearn.datasets import load_mni152_gm_template, load_mni152_template

from dembench.core.arrays import Booleans
from dembench.curation.mri.volumes import STRUCTURAL, Volume


@cache
def atlas_brain() -> Volume:
    return _on_grid(load_mni152_template(resolution=1))


@cache
def atlas_grey() -> Volume:
    return _on_grid(load_mni152_gm_template(resolution=1))


def atlas_mask() -> Booleans:
    return atlas_brain().values > 0.2


def _on_grid(image: Nifti1Image) -> Volume:
    return Volume(image.get_fdata(dtype=np.float32), image.affine).averaged(STRUCTURAL)
