"""Reading a scan into RAS order, so that nothing later depends on how its file was laid out."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.nifti1 import Nifti1Pair
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation
from nibabel.spatialimages import HeaderDataError

from dembench.core.model import Case
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.timing import StatedTiming, stated_timing
from dembench.curation.mri.volumes import Grid, Volume

_MOST_VALUES = 2**30
_MILLIMETRES = {"meter": 1000, "micron": 0.001}
_DAMAGED = OSError, EOFError, ValueError, KeyError, OverflowError, zlib.error, ImageFileError, HeaderDataError


@dataclass(frozen=True)
class Scan:
    """A NIfTI file, of which only the header has been read."""

    path: Path
    image: Nifti1Pair
    disputed: dict[str, float]  # repetition times on which its DICOM files disagreed

    @property
    def grid(self) -> Grid:
        """In RAS order."""
        shape, affine = self.image.shape[:3], np.array(self.image.affine)
        affine[:3] *= _MILLIMETRES.get(self.image.header.get_xyzt_units()[0], 1)
        turn = io_orientation(affine)
        return Grid(tuple(shape[axis] for axis in np.argsort(turn[:, 0])), affine @ inv_ornt_aff(turn, shape))

    def volume(self, *, series: bool) -> Volume:
        """The voxels, with zero for those that are not numbers. A `series` has a fourth axis."""
        shape = self.image.shape
        count = math.prod(shape[3:])
        if series and count == 1:
            raise ScanFault("few_volumes", "A functional scan has many volumes, and this has one.")
        if not series and count > 1:
            raise ScanFault(
                "scan_unreadable", f"A T1 is one volume, and this has {count}. Check its modality."
            )
        try:
            values = np.asarray(self.image.dataobj).reshape(shape[:3] + (count,) * series)
        except _DAMAGED as error:
            raise _unreadable(error) from None
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if values.min() == values.max():
            raise ScanFault("no_brain", "Every voxel has the same value.")
        values = apply_orientation(values, io_orientation(self.image.affine))
        return Volume(np.ascontiguousarray(values), self.grid.affine)

    def first_volume(self) -> Volume:
        series = math.prod(self.image.shape[3:]) > 1
        volume = self.volume(series=series)
        return volume.holding(volume.values[..., 0]) if series else volume

    def timing(self) -> StatedTiming:
        return stated_timing(self.path, self.image, self.disputed)


def open_scan(case: Case) -> Scan:
    """A DICOM series is converted, for which this must be called within `scratch`."""
    path, file = case.path("volume"), case.streams["volume"]
    disputed: dict[str, float] = {}
    if file.format == "dicom":
        from dembench.curation.mri.dicom import convert

        path, disputed = convert(path, str(file.options.get("pattern", "*")))
    try:
        image = nibabel.load(path)
        if isinstance(image, Nifti1Pair) and _oriented(image):
            image.header.get_xyzt_units()  # fails on a code that is no unit
            return _checked(Scan(path, image, disputed))
    except _DAMAGED as error:
        raise _unreadable(error) from None
    raise ScanFault(
        "scan_unoriented",
        "Its header gives no orientation, or two that disagree on which side is left. "
        "Convert it again from DICOM, or save it as NIfTI with an sform that you trust.",
    )


def _checked(scan: Scan) -> Scan:
    shape, kind = scan.image.shape, scan.image.get_data_dtype()
    sized = len(shape) >= 3 and min(shape[:3]) >= 8 and min(shape) > 0 and math.prod(shape) <= _MOST_VALUES
    if not sized or kind.kind not in "uif":
        raise ScanFault(
            "scan_unreadable",
            f"It has {' x '.join(map(str, shape))} values of type {kind}. A scan has real numbers, 8 or more "
            f"along each of three axes and at most {_MOST_VALUES:,} in all.",
        )
    return scan


def _oriented(image: Nifti1Pair) -> bool:
    forms = image.header.get_sform(coded=True), image.header.get_qform(coded=True)
    given = [affine for affine, code in forms if code]
    if not np.isfinite(given).all() or np.isnan(io_orientation(image.affine)).any():
        return False
    return {np.sign(np.linalg.det(affine)) for affine in given} in ({1}, {-1})


def _unreadable(error: Exception) -> ScanFault:
    """The library's own words hold the path, which may name a person or a diagnosis."""
    return ScanFault("scan_unreadable", f"The file is damaged ({type(error).__name__}). Download it again.")
