"""The costly steps on a T1: brain extraction, bias correction, segmentation and the affine registration."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import torch
from deepbet import BrainExtraction
from nibabel.nifti1 import Nifti1Image
from scipy import ndimage

from dembench.core.cache import Arrays
from dembench.curation.mri.atlas import atlas_brain, atlas_mask
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.nifti import image_of
from dembench.curation.mri.programs import run_program
from dembench.curation.mri.registration import align, tissue_shares
from dembench.curation.mri.tools import niimath
from dembench.curation.mri.volumes import STRUCTURAL, Grid, Volume, correlation

_FINEST_MM = 1.0  # finer scans are segmented at this size, which bounds the time
_LEAST_ML = 200  # of something that is worth segmenting


def segment(scan: Volume) -> Arrays:
    """The arrays of an `Anatomy`."""
    head = _working_size(scan.holding(scan.values.astype(np.float32)))
    whole = _brain_mask(head)
    [box] = filter(None, ndimage.find_objects(whole.values))
    mask = whole.cropped(box)
    brain = _unbiased(head.cropped(box), mask)
    grey = brain.holding(tissue_shares(brain, mask.values)[1])
    native = brain.averaged(Grid.around(mask.grid.points(mask.values), 2, margin_mm=10))
    from_mni = align(atlas_brain(), native, "Affine")
    inside = atlas_mask()
    fit = correlation(native.sampled(STRUCTURAL, from_mni).values[inside], atlas_brain().values[inside])
    head = head.holding(np.clip(head.values / head.values[whole.values > 0].mean(), 0, 10))
    return {
        "native": native.values.astype(np.float16),
        "native_affine": native.affine,
        "from_mni": from_mni,
        "head": head.sampled(STRUCTURAL, from_mni).values.astype(np.float16),
        "mask": mask.sampled(STRUCTURAL, from_mni).values > 0.5,
        "grey": grey.averaged(STRUCTURAL, from_mni).values.astype(np.float16),
        "brain_ml": np.array(mask.total_ml),
        "grey_ml": np.array(grey.total_ml),
        "cut_cm2": np.array(_cut_cm2(whole)),
        "affine_fit": np.array(fit),
    }


def _working_size(head: Volume) -> Volume:
    steps = np.maximum(_FINEST_MM / head.grid.spacing, 1)
    if steps.prod() < 1.1:
        return head
    shape = tuple(int(size) for size in np.ceil(head.grid.shape / steps))
    return head.averaged(Grid(shape, head.affine @ np.diag([*steps, 1])))


@cache
def _extractor() -> Any:
    # deepbet's weights are TorchScript, whose loader torch 2.16 keeps under a private name only.
    vars(torch.jit).setdefault("load", torch.jit._serialization.load)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return BrainExtraction(no_gpu=True)  # a GPU would not give the same bits twice


def _brain_mask(head: Volume) -> Volume:
    extractor = _extractor()
    try:
        mask = head.holding(np.asarray(extractor.run(image_of(head))[1].dataobj, np.uint8))
    except AssertionError, ValueError:  # its two ways of finding nothing
        mask = head.holding(np.zeros(head.grid.shape, np.uint8))
    if mask.total_ml < _LEAST_ML:
        raise ScanFault("no_brain", "No brain was found. Check that this is a T1 of a whole head.")
    return mask


def _unbiased(head: Volume, mask: Volume) -> Volume:
    """The brain alone, after N4's correction of slow changes in brightness, with a mean of one."""
    image_of(head.holding(np.maximum(head.values, 0))).to_filename("head.nii")
    image_of(mask).to_filename("mask.nii")
    shrink = max(1, round(4 / head.grid.spacing.mean()))
    run_program(
        niimath(),
        "head.nii",
        "-n4",
        "-mask",
        "mask.nii",
        "-shrink",
        shrink,
        "-iter",
        "50x50x50",
        "even.nii",
    )
    brain = Nifti1Image.from_filename("even.nii", mmap=False).get_fdata(dtype=np.float32) * mask.values
    return head.holding(brain / brain[mask.values > 0].mean())


def _cut_cm2(mask: Volume) -> float:
    """The area in which the brain meets the edges of the scan."""
    spacing = mask.grid.spacing
    faces = (mask.values.take([0, -1], axis).sum() * spacing.prod() / spacing[axis] for axis in range(3))
    return float(sum(faces)) / 100
