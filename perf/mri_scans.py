"""Real scans with something planted in them, and BIDS folders of them, for the MRI scripts and tests."""

import nibabel
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from scipy import ndimage
from scipy.spatial.transform import Rotation

from dembench.curation import import_cohort
from dembench.curation.mri.volumes import Volume

# In the scanner's space of the studyforrest T1: between the ventricles, and in the left hemisphere's cortex.
MIDDLE_MM = np.array([-1.0, 3, 14])
LEFT_MM = np.array([-48.0, 0, 20])
_LEFT_IN_MNI = np.array([-49.0, -13, 24])


def like(image, values, affine=None):
    made = nibabel.Nifti1Image(np.asarray(values, np.float32), image.affine if affine is None else affine)
    made.header.set_xyzt_units("mm", "sec")
    made.header["pixdim"][4] = image.header["pixdim"][4]
    return made


def stored_as(image, axes):
    """The same head, with its voxels in another order, such as "PIL"."""
    return image.as_reoriented(ornt_transform(io_orientation(image.affine), axcodes2ornt(axes)))


def places(image):
    return apply_affine(image.affine, np.moveaxis(np.indices(image.shape[:3]), 0, -1))


def with_hole(image, centre_mm, radius_mm=16):
    """Tissue in a ball is made as dark as fluid."""
    values = image.get_fdata(dtype=np.float32).copy()
    values[np.linalg.norm(places(image) - centre_mm, axis=-1) < radius_mm] *= 0.25
    return like(image, values)


def left_share(image):
    """The mean around a hole at `LEFT_MM`, over the mean at its mirror image, after preprocessing."""
    left, right = (
        image.get_fdata()[np.linalg.norm(places(image) - _LEFT_IN_MNI * [side, 1, 1], axis=-1) < 14].mean()
        for side in (1, -1)
    )
    return left / right


def rigid(shift_mm, turn_degrees, centre_mm=(0, 0, 0)):
    turn = Rotation.from_euler("yxz", np.take(turn_degrees, [1, 0, 2]), degrees=True).as_matrix()
    return from_matvec(turn, np.add(centre_mm, shift_mm) - turn @ centre_mm)


def moved(values, affine, motion):
    """The volume after the head has made a rigid `motion`."""
    indices = np.linalg.inv(affine) @ np.linalg.inv(motion) @ affine
    return ndimage.affine_transform(values, indices, order=3, mode="nearest")


def motion_error_mm(run, planted):
    """Move each volume by a row of `planted` (shifts, then turns), and correct it. Call it within `scratch`.

    Returns each volume's largest error over the brain. It includes the motion that the run really had.
    """
    from dembench.curation.mri.motion import correct_motion

    spacing, middle = np.array(run.header.get_zooms()[:3]), run.shape[3] // 2
    affine = from_matvec(np.diag(spacing), -spacing * (np.array(run.shape[:3]) - 1) / 2)
    motions = [np.eye(4) if at == middle else rigid(row[:3], row[3:]) for at, row in enumerate(planted)]
    values = run.get_fdata(dtype=np.float32)
    shaken = np.stack([moved(values[..., at], affine, motion) for at, motion in enumerate(motions)], axis=-1)
    _, found = correct_motion(Volume(shaken, affine))
    brain = apply_affine(affine, np.argwhere(values[..., 0] > np.percentile(values, 98) / 2))
    errors = (
        apply_affine(rigid(shift, turn), brain) - apply_affine(motion, brain)
        for shift, turn, motion in zip(found.shifts_mm, found.turns_degrees, motions, strict=True)
    )
    return np.array([np.linalg.norm(error, axis=1).max() for error in errors])


def bids_release(folder, scans, **settings):
    """`scans` maps a name such as sub-1_T1w to an image, or to a file's bytes. Labels are a and b in turn."""
    for name, scan in scans.items():
        path = folder / "bids" / name.split("_")[0] / ("anat" if "T1w" in name else "func") / f"{name}.nii"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(scan if isinstance(scan, bytes) else scan.to_bytes())
    people = dict.fromkeys(name.split("_")[0] for name in scans)
    rows = [f"{person}\t{'ab'[number % 2]}" for number, person in enumerate(people)]
    (folder / "bids/participants.tsv").write_text("\n".join(["participant_id\tlabel", *rows]))
    (folder / "bids/dataset_description.json").write_text("{}")
    return import_cohort("bids", folder / "bids", folder / "release", settings={"positive": "a"} | settings)


def result(release, recording):
    [row] = (row for row in release.recordings if row.id == recording)
    return row, nibabel.load(release.root / row.streams["preprocessed"].path)
