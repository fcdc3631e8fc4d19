"""When a functional scan's volumes and slices were taken: from its files or the settings, never by guess."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from nibabel.nifti1 import Nifti1Pair
from nibabel.orientations import io_orientation
from nibabel.spatialimages import HeaderDataError
from pydantic import BaseModel, ConfigDict, ValidationError

from dembench.core.arrays import Floats
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.settings import SliceOrder, TimingSettings

_SECONDS = {"sec": 1, "msec": 1e-3, "usec": 1e-6}
_PLAUSIBLE_SECONDS = 0.1, 10
_AGREEMENT = 1.01


class _Sidecar(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    RepetitionTime: float | None = None
    SliceTiming: list[float] | None = None
    SliceEncodingDirection: Literal["i", "j", "k", "i-", "j-", "k-"] | None = None


@dataclass(frozen=True)
class StatedTiming:
    repetitions: dict[str, float]  # in seconds, by where each was found
    slice_axis: int  # of the scan in RAS order
    slice_count: int
    slice_seconds: tuple[float, ...] | None  # along that axis


@dataclass(frozen=True, eq=False)
class Timing:
    repetition_seconds: float
    slice_axis: int
    slice_phases: Floats | None  # shares of the repetition; None if nothing trustworthy gives them


def stated_timing(path: Path, image: Nifti1Pair, disputed: dict[str, float]) -> StatedTiming:
    header, sidecar = image.header, _sidecar(path)
    repetitions = dict(disputed)
    if sidecar.RepetitionTime is not None:
        repetitions["the sidecar"] = sidecar.RepetitionTime
    if (unit := header.get_xyzt_units()[1]) in _SECONDS and header["pixdim"][4] > 0:
        repetitions["the NIfTI header"] = round(float(header["pixdim"][4]) * _SECONDS[unit], 6)

    direction, axis = sidecar.SliceEncodingDirection, header.get_dim_info()[2]
    axis = "ijk".index(direction[0]) if direction else 2 if axis is None else axis
    times = sidecar.SliceTiming
    if times and direction and direction.endswith("-"):
        times = times[::-1]
    if not times and unit in _SECONDS and header["slice_duration"] > 0:
        with suppress(HeaderDataError, TypeError):  # it states no order, or leaves some slices out
            times = [time * _SECONDS[unit] for time in header.get_slice_times()]
    turned, sense = map(int, io_orientation(image.affine)[axis])
    return StatedTiming(
        disputed or repetitions, turned, image.shape[axis], tuple(times[::sense]) if times else None
    )


def settle_timing(stated: StatedTiming, settings: TimingSettings) -> Timing:
    """The settings fill in what the files lack or contradict. With `override`, they come first."""
    values = stated.repetitions.values()
    low, high = min(values, default=0), max(values, default=0)
    trusted = _PLAUSIBLE_SECONDS[0] <= low and high <= min(low * _AGREEMENT, _PLAUSIBLE_SECONDS[1])
    if settings.repetition_seconds and (settings.override or not trusted):
        repetition = settings.repetition_seconds
    elif trusted:
        repetition = next(iter(values))
    else:
        found = ", ".join(f"{seconds:g} s by {place}" for place, seconds in stated.repetitions.items())
        raise ScanFault(
            "doubtful_timing",
            f"The repetition time is {f'doubtful: {found}' if found else 'not stated'}. "
            "Set timing.repetition_seconds from the study's protocol.",
        )

    def phases(seconds: tuple[float, ...] | None) -> Floats | None:
        fits = (
            seconds and len(seconds) == stated.slice_count and 0 <= min(seconds) <= max(seconds) < repetition
        )
        return np.array(seconds) / repetition if fits else None

    own = phases(stated.slice_seconds)
    if own is None or settings.override:
        if settings.slice_order:
            own = _turns(settings.slice_order, stated.slice_count) / stated.slice_count
        elif settings.slice_seconds and (own := phases(settings.slice_seconds)) is None:
            raise ScanFault(
                "doubtful_timing",
                f"timing.slice_seconds does not fit this scan. It needs {stated.slice_count} times, "
                f"each under {repetition:g} s.",
            )
    return Timing(repetition, stated.slice_axis, own)


def _turns(order: SliceOrder, count: int) -> Floats:
    """Each slice's place in the sequence. Slices are numbered from one."""
    slices = list(range(count))
    sequence = {
        "ascending": slices,
        "descending": slices[::-1],
        "odd-first": slices[::2] + slices[1::2],
        "even-first": slices[1::2] + slices[::2],
    }[order]
    return np.argsort(sequence).astype(float)


def _sidecar(path: Path) -> _Sidecar:
    fields: dict[str, Any] = {}
    try:
        for file in sidecar_files(path):
            fields |= json.loads(file.read_bytes())
        return _Sidecar.model_validate(fields)
    except OSError, ValueError, TypeError, ValidationError:
        raise ScanFault(
            "doubtful_timing", "Its JSON sidecar is damaged, or its timing is not numbers. Repair the file."
        ) from None


def sidecar_files(path: Path) -> list[Path]:
    """A scan's JSON files, the most general first. In BIDS it inherits from the folders above it."""
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    root = next((above for above in path.parents if (above / "dataset_description.json").is_file()), None)
    if root is None:
        return [own] if (own := path.with_name(f"{stem}.json")).is_file() else []
    parts = stem.split("_")
    return [
        file
        for folder in reversed(path.parents)
        if folder.is_relative_to(root)
        for file in sorted(folder.glob("*.json"), key=lambda file: len(file.name))
        if file.stem.split("_")[-1] == parts[-1] and set(file.stem.split("_")) <= set(parts)
    ]
