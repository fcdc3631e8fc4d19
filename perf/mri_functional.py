"""`preprocess` on a real BOLD run of 140 volumes, with planted head motion, a drift and a hole on the left.

The run is the 20 real volumes, forwards and backwards in turn. Name a folder to keep the release in.
"""

import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from measuring import DEMBENCH, SHARED, cost
from mri_scans import (
    LEFT_MM,
    bids_release,
    like,
    motion_error_mm,
    moved,
    places,
    result,
    rigid,
    stored_as,
    with_hole,
)

from dembench.core import Release
from dembench.curation.mri.programs import scratch

VOLUMES = 140
bold = nibabel.as_closest_canonical(nibabel.load(SHARED / "data/mri/forrest_bold_20vol.nii.gz"))
real = bold.get_fdata(dtype=np.float32)
random, times = np.random.default_rng(0), np.linspace(-1, 1, VOLUMES)

with tempfile.TemporaryDirectory() as temporary:
    folder = Path(sys.argv[1] if sys.argv[1:] else temporary)
    with scratch(folder):
        errors = motion_error_mm(bold, random.uniform(-3, 3, (20, 6)))
    print(f"Motion of up to 3 mm and 3 degrees an axis: found within {errors.max():.2f} mm at every voxel.")

    run = with_hole(
        like(bold, np.pad(real, [(0, 0)] * 3 + [(0, VOLUMES - 20)], "reflect")), LEFT_MM
    ).get_fdata()
    # A tenth of the signal over the run, and a slow wave of 40 s that must stay.
    run *= 1 + 0.05 * times + 0.01 * (wave := np.sin(2 * np.pi * np.arange(VOLUMES) * 2 / 40))
    for at, time in enumerate(times):
        run[..., at] = moved(run[..., at], bold.affine, rigid([time, 0, 1.5 * time], [2 * time, 0, 0]))
    scans = {
        "sub-1_T1w": nibabel.load(SHARED / "data/mri/forrest_T1w_1.5mm.nii.gz"),
        "sub-1_task-rest_bold": stored_as(like(bold, run), "LPI"),
    }
    root = bids_release(folder, scans, modality="fMRI").root
    ours = cost(DEMBENCH, "preprocess", root, "--jobs", 1, "--set", "timing.slice_order=ascending")
    row, image = result(Release.open(root), "sub-1_task-rest_bold")
    print(f"One run and its T1, the whole command: {ours.cpu:.0f} CPU s, {ours.megabytes:.0f} MB.")
    print(f"Shape {image.shape}, excluded: {row.excluded}, figures: {row.measured}")
    values = image.get_fdata()
    mean = values.mean(axis=3)
    series = values[mean > 5000] / mean[mean > 5000, None]
    design = np.column_stack([times, wave, np.sin(2 * np.pi * np.arange(VOLUMES) * 2 / 40 + np.pi / 2)])
    slope, *waves = np.linalg.lstsq(design, series.T - 1)[0]
    print(f"Of the planted drift, {np.median(np.abs(slope)) / 0.05:.2%} is left in the median voxel.")
    print(f"Of the planted wave, {np.median(np.hypot(*waves)) / 0.01:.0%} is left.")
    mirrored = np.roll(mean[::-1], -1, axis=0)  # the midline lies between voxels 21 and 22
    lacking = (mean - mirrored) * (mean > 0)
    print(f"The hole planted on the left is at MNI {places(image).reshape(-1, 3)[lacking.argmin()]}.")
