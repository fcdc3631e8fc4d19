"""What `preprocess` keeps and excludes, among altered copies of a real T1, and whether it repeats itself.

Name a folder to keep the release in, and to look at its review page.
"""

import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from measuring import SHARED
from mri_scans import MIDDLE_MM, bids_release, like, places, result, rigid, stored_as
from nibabel.affines import apply_affine
from scipy import ndimage

from dembench.curation import preprocess

head = nibabel.as_closest_canonical(nibabel.load(SHARED / "data/mri/forrest_T1w_2mm.nii.gz"))
values = head.get_fdata(dtype=np.float32)


def atrophied():
    """Ventricles that are half as wide again, and fluid that has advanced into the cortex."""
    outwards = places(head) - MIDDLE_MM
    pulled = MIDDLE_MM + outwards * (1 - 0.4 * np.exp(-((outwards / 38) ** 2).sum(axis=-1, keepdims=True)))
    wide = ndimage.map_coordinates(
        values, np.moveaxis(apply_affine(np.linalg.inv(head.affine), pulled), -1, 0)
    )
    darkest = ndimage.minimum_filter(wide, footprint=ndimage.generate_binary_structure(3, 1))
    return like(head, np.abs(wide + darkest) / 2)


good = {
    "plain": like(head, values),
    "twin": like(head, values),
    "reordered": stored_as(like(head, values), "SPL"),
    "tilted": like(head, values, rigid([30, -40, 60], [20, 10, -15]) @ head.affine),
    "atrophied": atrophied(),
}
bright = np.percentile(values, 99)
bad = {
    "inverted": like(head, np.where(values > bright / 8, np.abs(bright - values), values)),
    "upsidedown": like(head, values, rigid([0, 0, 0], [180, 0, 0]) @ head.affine),
    "topless": like(head, values).slicer[:, :, :105],
    "noise": like(head, np.random.default_rng(0).rayleigh(100, values.shape)),
}

with tempfile.TemporaryDirectory() as scratch:
    scans = {f"sub-{name}_T1w": scan for name, scan in (good | bad).items()}
    root = bids_release(Path(sys.argv[1] if sys.argv[1:] else scratch), scans).root
    release = preprocess(root, settings={"template.kind": "icbm152"}, jobs=1)
    for row in release.recordings:
        print(f"{row.subject:15} {', '.join(row.excluded) or 'kept':20} {row.measured}")
    plain = result(release, "sub-plain_T1w")[1].get_fdata()
    for name in list(good)[1:]:
        other = result(release, f"sub-{name}_T1w")[1].get_fdata()
        alike = np.corrcoef(plain[plain > 0.05], other[plain > 0.05])[0, 1]
        print(f"{name} against plain: r = {alike:.4f}, largest difference {np.abs(other - plain).max():.3g}")
