"""What both pipelines need of a T1: its brain, its grey matter, and where they lie in MNI space."""

from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.cache import Arrays, cached
from dembench.core.model import Case
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.places import anatomy_file
from dembench.curation.mri.volumes import STRUCTURAL, Volume

_FIGURES = "brain_ml", "grey_ml", "cut_cm2", "affine_fit"


@dataclass(frozen=True, eq=False)
class Anatomy:
    native: Volume  # the brain at 2 mm, in the scanner's space
    from_mni: Floats  # 12 parameters, from MNI space to the scanner's
    head: Volume  # this and the next two are on the structural grid, through `from_mni`
    mask: Volume
    grey: Volume
    figures: dict[str, float]


def anatomy_of(case: Case) -> Anatomy:
    """Call it within `scratch`."""
    arrays = cached(anatomy_file(case), lambda: _segmented(open_scan(case).volume(series=False)))
    head, mask, grey = (
        Volume(arrays[name].astype(np.float32), STRUCTURAL.affine) for name in ("head", "mask", "grey")
    )
    native = Volume(arrays["native"].astype(np.float32), arrays["native_affine"])
    figures = {name: float(arrays[name]) for name in _FIGURES}
    return Anatomy(native, arrays["from_mni"], head, mask, grey, figures)


def _segmented(scan: Volume) -> Arrays:
    from dembench.curation.mri.segmenting import segment  # torch, which a cached T1 does not need

    return segment(scan)
