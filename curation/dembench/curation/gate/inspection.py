"""Every measurement of one clip. No threshold enters it, so changing one needs no decoding.

It holds pictures of the face, and stays in the local cache.
"""

import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.files import atomic_writer
from dembench.curation.gate.face_quality import FaceQuality
from dembench.curation.gate.life import life
from dembench.curation.gate.looks import LOOK_SIZE
from dembench.curation.gate.motion import frame_motion
from dembench.curation.gate.probe import Noted
from dembench.curation.tracking.track_file import track_streams

# Raise this when a measurement changes, so that releases inspect their clips again.
INSPECTION_VERSION = 1

SLOW_GLANCES = 3
_HARDLY_ANY_PERCENT = 0.6
_PLAIN_MOVE_PERCENT = 4  # of the eye distance; on a photograph, the tracker's noise stays under 2


@dataclass(frozen=True, eq=False)
class Inspection:
    """Three tables as structured arrays, each with a `time`, and the pictures of the glances."""

    path: Path

    @cached_property
    def frames(self) -> np.ndarray:
        return self._table("frames")

    @cached_property
    def samples(self) -> np.ndarray:
        """Of frames with a face."""
        return self._table("samples")

    @cached_property
    def glances(self) -> np.ndarray:
        return self._table("glances")

    def _table(self, name: str) -> np.ndarray:
        with np.load(self.path) as arrays:
            return np.asarray(arrays[name])

    def jpegs(self, kind: str, glances: Sequence[int]) -> list[bytes]:
        """The `thumbnail` or `portrait` of each of these glances."""
        sizes = self.glances[f"{kind}_bytes"]
        starts = sizes.cumsum() - sizes
        with zipfile.ZipFile(self.path) as archive:
            joined = archive.read(kind)
        return [joined[starts[at] : starts[at] + sizes[at]] for at in glances]


def write_inspection(path: Path, track: Path, noted: Sequence[Noted]) -> None:
    """Join what the probe noted of each frame with what the track says of it."""
    landmarks, pose = (file.open(track.parent) for file in track_streams(track.name).values())
    time = landmarks.coordinates
    angles = dict(zip(pose.channels[:3], pose.values.T, strict=False))
    changes = np.array([frame.change for frame in noted], np.float32)
    frames = _table(
        time, {"valid": landmarks.valid, "change": changes} | angles | frame_motion(landmarks.values)
    )

    sampled = {at: frame.sample for at, frame in enumerate(noted) if frame.sample}
    quality = np.array([sample.quality for sample in sampled.values()], np.float32)
    columns = dict(zip(FaceQuality._fields, quality.reshape(-1, len(FaceQuality._fields)).T, strict=True))
    looks = np.array([sample.look for sample in sampled.values()], np.float16).reshape(-1, LOOK_SIZE)
    samples = _table(time[list(sampled)], columns | {"look": looks})

    glanced = {at: frame.glance for at, frame in enumerate(noted) if frame.glance}
    brightness, thumbnails, second_faces, portraits, key_points = zip(*glanced.values(), strict=True)
    glances = _table(
        time[list(glanced)],
        {
            "brightness": np.array(brightness, np.float32),
            "second_face": np.array(second_faces, np.float32),
            **_lives(portraits, frames["mouth_height"][list(glanced)]),
            "key_points": np.array(key_points),
            "thumbnail_bytes": np.array([len(jpeg) for jpeg in thumbnails]),
            "portrait_bytes": np.array([len(jpeg) for jpeg in portraits]),
        },
    )
    with atomic_writer(path) as file:
        np.savez(file, frames=frames, samples=samples, glances=glances)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("thumbnail", b"".join(thumbnails))
            archive.writestr("portrait", b"".join(portraits))


def _lives(portraits: Sequence[bytes], mouths: Floats) -> dict[str, Floats]:
    """The life since the glance before and, where there was hardly any, since some glances before that.

    A still person's small movements add up over seconds, and a photograph's grain does not.
    """
    quick = np.abs(np.diff(mouths, prepend=math.nan)) * 100  # a mouth that plainly moved saves the search
    slow = np.zeros_like(quick)
    for at in np.flatnonzero(quick < _PLAIN_MOVE_PERCENT).tolist():
        quick[at] = life(portraits[at - 1], portraits[at])
        if at > 1 and quick[at] < _HARDLY_ANY_PERCENT and (earlier := portraits[max(0, at - SLOW_GLANCES)]):
            slow[at] = life(earlier, portraits[at])
    return {"life": quick, "slow_life": slow}


def _table(time: Floats, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    named = {"time": time, **columns}
    table = np.empty(len(time), [(name, values.dtype, values.shape[1:]) for name, values in named.items()])
    for name, values in named.items():
        table[name] = values
    return table
