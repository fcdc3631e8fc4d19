"""One DICOM series, put in order by where and when each slice was taken."""

from collections import defaultdict
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.core.errors import InputError
from dembench.core.limits import refuse_over
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.dicom_planes import MAX_SLICES, Plane, pixels_of, planes_in
from dembench.curation.readers.volumes import spilled, volume_stream

_SAME_PLACE_MM = 0.02
_UNEVEN = 0.1  # of the distance between slices
_LPS_TO_RAS = np.diag([-1, -1, 1, 1])


def read_dicom(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    """Opening reads every header. The pixels are read when any are asked for."""
    stacks = _stacks(path, _planes(path, str(file.options.get("pattern", "*"))))
    first = stacks[0][0]
    shape = (*first.shape[::-1], len(stacks), *([len(stacks[0])] if len(stacks[0]) > 1 else []))
    affine = np.eye(4)
    affine[:3] = np.column_stack([first.steps, _slice_step(path, stacks), first.corner])
    return volume_stream(path, partial(_voxels, stacks, shape), shape, _LPS_TO_RAS @ affine)


def _planes(path: Path, pattern: str) -> list[Plane]:
    try:
        listed = [path] if path.is_file() else sorted(path.iterdir())
    except OSError as error:
        raise InputError(f"{path} cannot be listed: {error.strerror}. Check the path.") from None
    files = [each for each in listed if fnmatchcase(each.name, pattern) and each.name[0] != "."]
    refuse_over(path, len(files), MAX_SLICES, "slices")
    found = list(
        islice((plane for each in files if each.is_file() for plane in planes_in(each)), MAX_SLICES + 1)
    )
    refuse_over(path, len(found), MAX_SLICES, "slices")
    # A file that was copied twice counts once.
    planes = list({(each.uid, each.index, each.when, *each.corner): each for each in found}.values())
    if not planes:
        raise InputError(f"{path} holds no DICOM pictures named {pattern}. Name the folder of one series.")
    first = planes[0]
    for other in planes:
        if other.kind != first.kind or np.abs(other.steps - first.steps).max() > 1e-3:
            raise InputError(
                f"{path} holds more than one series, echo or orientation: compare {first.path.name} with "
                f"{other.path.name}. Give each a folder of its own, or convert them with dcm2niix."
            )
    return planes


def _stacks(path: Path, planes: list[Plane]) -> list[list[Plane]]:
    """For each place in turn, its planes through time."""
    heights = np.array([plane.corner for plane in planes]) @ _normal(path, planes[0])
    order = np.argsort(heights, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE_MM) + 1)
    stacks = [sorted((planes[at] for at in place), key=lambda plane: plane.when) for place in places]
    fewest, most = min(map(len, stacks)), max(map(len, stacks))
    if fewest < most:
        raise InputError(
            f"{path} lacks files: some slices were taken {most} times, and others {fewest}. "
            "Copy the series again."
        )
    return stacks


def _slice_step(path: Path, stacks: list[list[Plane]]) -> Floats:
    if len(stacks) == 1:
        return _normal(path, stacks[0][0]) * stacks[0][0].thickness
    steps = np.diff([stack[0].corner for stack in stacks], axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    if lengths.max() > (1 + _UNEVEN) * lengths.min():
        raise InputError(
            f"{path} lacks files: the slice after {stacks[int(lengths.argmax())][0].path.name} is "
            f"{lengths.max():.1f} mm on, where another is {lengths.min():.1f} mm. Copy the series again."
        )
    return np.asarray(steps.mean(axis=0))


def _normal(path: Path, plane: Plane) -> Floats:
    normal = np.cross(*plane.steps.T)
    if not (length := np.linalg.norm(normal)) > 0:
        raise InputError(f"{path} does not say which way its slices face. Copy the series again.")
    return np.asarray(normal / length)


def _voxels(stacks: list[list[Plane]], shape: tuple[int, ...]) -> Pixels:
    by_file: dict[Path, dict[Plane, int]] = defaultdict(dict)
    for place, stack in enumerate(stacks):
        for time, plane in enumerate(stack):
            by_file[plane.path][plane] = time * len(stacks) + place

    def write(file: IO[bytes]) -> None:
        for numbers in by_file.values():
            for number, pixels in zip(numbers.values(), pixels_of(list(numbers)), strict=True):
                file.seek(4 * pixels.size * number)
                file.write(pixels.tobytes())

    return spilled(write, np.float32, shape)
