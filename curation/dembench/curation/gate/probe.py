"""What the gate notes of the pixels, while the tracker has them decoded.

Each frame gets one cheap comparison. Twice a second the face is sampled, and once a second the whole
picture gets a glance. Every other glance looks for a second face.
What is done depends on the last frame alone, as a relay of trackers needs.
"""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.curation.gate.face_quality import FaceQuality, face_quality
from dembench.curation.gate.looks import look
from dembench.curation.gate.portrait import KEY_POINTS, Portrait, to_jpeg
from dembench.curation.tracking.detector import FAR, Detector
from dembench.curation.tracking.square import Square
from dembench.curation.tracking.tracker import TrackedFrame
from dembench.curation.video.picture import Picture

SAMPLES_PER_SECOND = 2
_SLOTS_PER_SEARCH = 2 * SAMPLES_PER_SECOND  # a search costs as much as tracking two frames
_GRID = 64, 36


class Sample(NamedTuple):
    quality: FaceQuality
    look: Floats


class Glance(NamedTuple):
    brightness: float
    thumbnail: bytes
    second_face: float = math.nan  # its size over that of the tracked one, if one was looked for
    portrait: bytes = b""
    key_points: Floats = np.full((len(KEY_POINTS), 2), np.nan, np.float32)


class Noted(NamedTuple):
    change: float  # in grey levels, from the frame before
    sample: Sample | None
    glance: Glance | None


class Probe:
    def __init__(self) -> None:
        self._last: Pixels | None = None
        self._slot = -math.inf

    @cached_property
    def _detector(self) -> Detector:
        return Detector(FAR)

    def __call__(self, picture: Picture, frame: TrackedFrame) -> Noted:
        small = picture.shrunk_luma(_GRID)
        change = 0 if self._last is None else cv2.norm(small, self._last, cv2.NORM_L1) / small.size
        last_slot, slot = self._slot, math.floor(frame.time * SAMPLES_PER_SECOND + 1e-6)
        self._last, self._slot = small, slot
        if slot == last_slot:
            return Noted(change, None, None)
        sample, portrait = None, None
        if frame.valid:
            portrait = Portrait.of(picture, frame.landmarks)
            sample = Sample(face_quality(picture, frame.landmarks, portrait), look(portrait, frame.landmarks))
        if slot // SAMPLES_PER_SECOND == last_slot // SAMPLES_PER_SECOND:
            return Noted(change, sample, None)
        overview = self._detector.overview(picture)
        glance = Glance(float(small.mean()), to_jpeg(overview.picture, 60))
        if portrait:
            glance = glance._replace(portrait=to_jpeg(portrait.rgb, 88), key_points=portrait.key_points)
            if slot // _SLOTS_PER_SEARCH != last_slot // _SLOTS_PER_SEARCH:
                faces = list(self._detector.faces(overview))
                glance = glance._replace(second_face=_second_face(faces, frame.landmarks))
        return Noted(change, sample, glance)


def _second_face(faces: list[Square], landmarks: Floats) -> float:
    low, high = landmarks[:, :2].min(axis=0), landmarks[:, :2].max(axis=0)
    tracked = [face for face in faces if (low <= face[:2]).all() and (high >= face[:2]).all()]
    side = tracked[0].side if tracked else Square.around(low, high, high - low).side
    return max((face.side / side for face in faces if face not in tracked), default=0)
