"""The slices in one DICOM file: a single one, the tiles of a Siemens mosaic, or enhanced frames."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError

from dembench.core.arrays import Floats, Pixels
from dembench.core.errors import InputError
from dembench.core.limits import refuse_large_file, refuse_over
from dembench.curation.readers.volumes import FARTHEST_MM, refuse_large_scan

with warnings.catch_warnings(action="ignore"):  # it calls itself experimental; the tests hold it to dcm2niix
    from nibabel.nicom import dicomwrappers

MAX_BYTES = 2**32
MAX_SLICES = 500_000  # in a series, over all its times
_PHILIPS, _PHILIPS_SCALE = "Philips MR Imaging DD 001", 0x0E
_HEAD_BYTES = 132  # a preamble, and the letters DICM


@dataclass(frozen=True, eq=False)
class Plane:
    path: Path
    index: int  # among the file's planes
    tiles: int  # along a side of its mosaic, or 1
    kind: tuple[object, ...]  # the same throughout a series
    shape: tuple[int, int]  # rows and columns
    steps: Floats  # (3, 2): to the next column and to the next row, in DICOM's LPS millimetres
    corner: Floats  # its first pixel
    thickness: float
    when: tuple[float, float, str, float, float]  # sorts the planes that lie in one place
    uid: str
    slope: float
    intercept: float


def planes_in(path: Path) -> list[Plane]:
    """A file has none if it holds no picture, such as a DICOMDIR or a note."""
    refuse_large_file(path, MAX_BYTES, "a DICOM file")
    with _reading(path) as file:
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True)
        except InvalidDicomError:
            ending = path.suffix[1:].lower()
            if ending in ("dcm", "ima") or (not ending.isalpha() and path.stat().st_size < _HEAD_BYTES):
                raise InvalidDicomError("it does not begin as one") from None
            return []
        if not header:
            raise EOFError("it is cut short")
        if "Image Storage" not in header.file_meta.MediaStorageSOPClassUID.name:
            return []
        placed = len(header.get("PerFrameFunctionalGroupsSequence", [header]))
        if int(header.get("NumberOfFrames") or 1) != placed or header.get("SamplesPerPixel", 1) != 1:
            raise ValueError("it is in colour, or does not give each of its frames a place")
        if "PerFrameFunctionalGroupsSequence" in header:
            shared = header.get("SharedFunctionalGroupsSequence") or []
            frames = enumerate(header.PerFrameFunctionalGroupsSequence)
            return [_plane(path, _Tags([*_groups(own), *_groups(*shared), header]), at) for at, own in frames]
        whole = _plane(path, _Tags([header]), 0)
        return _tiles(whole, header) if "MOSAIC" in header.get("ImageType", ()) else [whole]


def pixels_of(planes: list[Plane]) -> Iterator[Pixels]:
    """The scaled values of planes from one file."""
    path, tiles, (rows, columns) = planes[0].path, planes[0].tiles, planes[0].shape
    with _reading(path) as file:
        dataset = pydicom.dcmread(file)
        try:
            stored = dataset.pixel_array.reshape(-1, rows, tiles, columns)
        except RuntimeError, NotImplementedError:
            raise InputError(
                f"{path} is stored as {dataset.file_meta.TransferSyntaxUID.name}, which pydicom could not "
                "decode. Convert the series to NIfTI with dcm2niix."
            ) from None
    for plane in planes:
        with np.errstate(all="ignore"):  # a value that is too large becomes infinite
            scaled = stored[plane.index // tiles, :, plane.index % tiles] * plane.slope + plane.intercept
            values = scaled.astype(np.float32)
        yield values


@dataclass(frozen=True)
class _Tags:
    """An enhanced file keeps a frame's facts in groups of its own, in shared groups, or at the top."""

    places: list[Any]

    def get(self, keyword: str, default: Any = None) -> Any:
        values = (place.get(keyword) for place in self.places)
        return next((value for value in values if value is not None and value != ""), default)

    def numbers(self, keyword: str) -> Floats:
        if (value := self.get(keyword)) is None:
            raise ValueError(f"it has no {keyword}")
        if not (np.abs(values := np.array(value, float)) < FARTHEST_MM).all():
            raise ValueError(f"its {keyword} is not possible")
        return values

    def philips_scale(self) -> float | None:
        for place in self.places:
            if _PHILIPS in place.private_creators(0x2005):
                block = place.private_block(0x2005, _PHILIPS)
                if _PHILIPS_SCALE in block:
                    value = block[_PHILIPS_SCALE].value
                    return float(struct.unpack("<f", value)[0] if isinstance(value, bytes) else value)
        return None


def _groups(*items: Any) -> list[Any]:
    return [group.value[0] for item in items for group in item if group.VR == "SQ" and group.value]


def _plane(path: Path, tags: _Tags, index: int) -> Plane:
    slope, intercept = float(tags.get("RescaleSlope", 1)), float(tags.get("RescaleIntercept", 0))
    if scale := tags.philips_scale():  # only these values compare between scans; dcm2niix gives the same
        slope, intercept = 1 / scale, intercept / (slope * scale)
    shape = int(tags.numbers("Rows")), int(tags.numbers("Columns"))
    refuse_large_scan(path, shape)
    steps = tags.numbers("ImageOrientationPatient").reshape(2, 3).T * tags.numbers("PixelSpacing")[::-1]
    echo = tags.get("EffectiveEchoTime", tags.get("EchoNumbers"))
    kind = tags.get("SeriesInstanceUID"), str(tags.get("FrameType", tags.get("ImageType"))), str(echo), shape
    clock = tags.get(
        "FrameAcquisitionDateTime", tags.get("AcquisitionDate", "") + tags.get("AcquisitionTime", "")
    )
    when = (
        float(tags.get("TemporalPositionIndex", tags.get("TemporalPositionIdentifier", 0))),
        float(tags.get("AcquisitionNumber", 0)),
        str(clock),
        float(tags.get("TriggerTime", 0)),
        float(tags.get("InstanceNumber", 0)),
    )
    corner = tags.numbers("ImagePositionPatient").reshape(3)
    thickness = float(tags.get("SpacingBetweenSlices", tags.get("SliceThickness", 1)))
    if not np.isfinite([slope, intercept]).all() or not abs(thickness) < FARTHEST_MM:
        raise ValueError("its scale or its thickness is not possible")
    uid = str(tags.get("SOPInstanceUID", path.name))
    return Plane(path, index, 1, kind, shape, steps, corner, thickness, when, uid, slope, intercept)


def _tiles(whole: Plane, header: pydicom.Dataset) -> list[Plane]:
    mosaic: Any = dicomwrappers.wrapper_from_data(header)
    if not mosaic.is_mosaic:
        raise ValueError("it is a mosaic, and Siemens's private header, which counts its slices, was removed")
    rows, columns, count = mosaic.image_shape
    refuse_over(whole.path, count, min(MAX_SLICES, whole.shape[0] * whole.shape[1]), "slices")
    tile = replace(whole, tiles=mosaic.mosaic_size, shape=(rows, columns))
    step = mosaic.slice_normal * whole.thickness
    return [replace(tile, index=at, corner=mosaic.image_position + at * step) for at in range(count)]


class _ShortReads(io.BufferedReader):
    """A damaged tag can claim gigabytes, which `read` would allocate before it found the file's end."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self._size))


@contextmanager
def _reading(path: Path) -> Iterator[_ShortReads]:
    """pydicom parses a tag when it is used, and meets a damaged one with an error of any kind."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            _ShortReads(path) as file,
        ):  # scanners bend the standard
            yield file
    except InputError, MemoryError:
        raise
    except Exception as error:
        reason = str(error)[:300]
        raise InputError(f"{path} cannot be read as a DICOM slice ({reason}). Copy it again.") from None
