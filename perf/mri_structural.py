"""`preprocess` on a real T1 at 1 mm: its cost, the grey matter that it conserves, and the side that it keeps.

The T1 is enlarged from 1.5 mm, given noise and a hole on the left, and stored in sagittal slices. The peer is
the same brain extractor followed by ANTsPy's N4, Atropos and SyN at their defaults.
Name a folder to keep the release in.
"""

import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from measuring import DEMBENCH, SHARED, cost
from mri_scans import LEFT_MM, bids_release, left_share, like, result, stored_as, with_hole
from nibabel.processing import resample_from_to

from dembench.core import Release
from dembench.curation.mri.tools import tools_python

BOTH = """
import os, sys
os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", OMP_NUM_THREADS="1", TMPDIR=sys.argv[2])
mask, template = f"{sys.argv[2]}/mask.nii", f"{sys.argv[2]}/template.nii"
"""
EXTRACTOR = """
import deepbet, torch
torch.jit.load = torch.jit._serialization.load
from nilearn.datasets import load_mni152_gm_template
deepbet.run_bet([sys.argv[1]], mask_paths=[mask], no_gpu=True)
load_mni152_gm_template(resolution=2).to_filename(template)
"""
ANTSPY = """
import ants
head, template = ants.image_read(sys.argv[1]), ants.image_read(template)
mask = ants.copy_image_info(head, ants.image_read(mask))
brain = ants.n4_bias_field_correction(head, mask)
grey = ants.atropos(brain, mask, m="[0.1,1x1x1]", c="[3,0]")["probabilityimages"][1]
found = ants.registration(template, grey, "SyN")
jacobian = ants.create_jacobian_determinant_image(template, found["fwdtransforms"][0])
ants.smooth_image(found["warpedmovout"] * jacobian, 3).to_filename(f"{sys.argv[2]}/peer.nii")
"""

given = nibabel.load(SHARED / "data/mri/forrest_T1w_1.5mm.nii.gz")
fine = resample_from_to(given, ((192, 256, 256), given.affine @ np.diag([2 / 3, 2 / 3, 2 / 3, 1])), order=1)
values = fine.get_fdata(dtype=np.float32)
noise = np.random.default_rng(0).normal(0, 0.02 * np.percentile(values, 95), values.shape)
head = stored_as(with_hole(like(fine, np.abs(values + noise)), LEFT_MM), "PIL")

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
    root = bids_release(folder, {"sub-1_T1w": head}).root
    ours = cost(DEMBENCH, "preprocess", root, "--jobs", 1, "--set", "structural.modulation=full")
    row, image = result(Release.open(root), "sub-1_T1w")
    grey = image.get_fdata()
    print(
        f"One T1, the whole command: {ours.cpu:.0f} CPU s, {ours.megabytes:.0f} MB. Excluded: {row.excluded}"
    )
    native, kept = row.measured["grey_ml"], grey.sum() * 8 / 1000
    print(
        f"Grey matter: {native:.1f} ml in the scan, {kept:.1f} ml in the output ({kept / native - 1:+.2%})."
    )
    print(f"At the hole, the left has {left_share(image):.0%} of the right's grey matter.")
    again = cost(DEMBENCH, "preprocess", root, "--jobs", 1, "--set", "structural.sigma_mm=4")
    print(f"Again with another sigma: {again.cpu:.0f} CPU s.", flush=True)
    theirs = sum(
        cost(python, "-c", BOTH + code, folder / "bids/sub-1/anat/sub-1_T1w.nii", scratch).cpu
        for python, code in ((sys.executable, EXTRACTOR), (tools_python(), ANTSPY))
    )
    print(f"ANTsPy at its defaults: {theirs:.0f} CPU s = {theirs / ours.cpu:.1f}x.")
