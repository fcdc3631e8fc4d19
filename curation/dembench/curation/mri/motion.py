"""Rigid correction of head motion, by niimath."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import from_matvec
from nibabel.nifti1 import Nifti1Image
from scipy.spatial.transform import Rotation

from dembench.core.arrays import Floats
from dembench.curation.mri.nifti import image_of
from dembench.curation.mri.programs import run_program
from dembench.curation.mri.tools import niimath
from dembench.curation.mri.volumes import Volume

_HEAD_RADIUS_MM = 50  # turns angles into distances (Power et al. 2012)


@dataclass(frozen=True, eq=False)
class Motion:
    """Where the head is in each volume, against the middle one, along the scan's own axes.

    It turns about the centre of the grid, right-handed about y, x and z in that order, and then shifts.
    """

    shifts_mm: Floats  # (volumes, 3) towards right, front and top
    turns_degrees: Floats  # (volumes, 3) about those axes

    @property
    def framewise_mm(self) -> Floats:
        """Power's framewise displacement, from each volume to the next."""
        return np.asarray(np.abs(np.diff(self._distances, axis=0)).sum(axis=1))

    @property
    def furthest_mm(self) -> float:
        return float(np.linalg.norm(self._distances, axis=1).max())

    @property
    def _distances(self) -> Floats:
        return np.hstack([self.shifts_mm, np.radians(self.turns_degrees) * _HEAD_RADIUS_MM])


def correct_motion(run: Volume) -> tuple[Volume, Motion]:
    """Align each volume to the middle one. Call it within `scratch`."""
    grid = run.grid
    upright = from_matvec(np.diag(grid.spacing), -grid.spacing * (np.array(grid.shape) - 1) / 2)
    image_of(Volume(run.values, upright)).to_filename("moving.nii")
    middle = run.values.shape[3] // 2
    run_program(niimath(), "moving.nii", "-moco", "-ref", middle, "-1Dfile", "motion.1D", "still.nii")
    # The file has the correction, which undoes the motion, in AFNI's axes: left, back and top.
    roll, pitch, yaw, top, left, back = np.loadtxt("motion.1D").T
    turns = np.column_stack([pitch, yaw, -roll])
    turned = Rotation.from_euler("yxz", turns[:, [1, 0, 2]], degrees=True)
    motion = Motion(turned.apply(np.column_stack([left, back, -top])), turns)
    return run.holding(Nifti1Image.from_filename("still.nii", mmap=False).get_fdata(dtype=np.float32)), motion
