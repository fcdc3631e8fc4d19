"""A face cut out at a fixed size, so that no measure of it depends on the video's resolution."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.curation.tracking.square import Square
from dembench.curation.video.picture import Picture

SIDE = 160
EYE_PIXELS = 64  # between the outer corners of the eyes
# The four corners of the eyes and, after the tip and the base of the nose, those of the mouth; left to right.
KEY_POINTS = [33, 133, 362, 263, 4, 2, 61, 291]
INNER_FACE = np.s_[40:124, 48:112]  # from the brows to below the lips


@dataclass(frozen=True, eq=False)
class Portrait:
    rgb: Pixels
    points: Floats  # the landmarks' x and y in it

    @classmethod
    def of(cls, picture: Picture, landmarks: Floats) -> Portrait:
        across, down, deep = (landmarks[263] - landmarks[33]).tolist()
        x, y = landmarks[[33, 263, 61, 291], :2].mean(axis=0).tolist()
        side = SIDE / EYE_PIXELS * max(1, math.hypot(across, down, deep))
        to_shown = Square(x, y, side, math.atan2(down, across)).to_shown(SIDE)
        from_shown = cv2.invertAffineTransform(np.reshape(to_shown, (2, 3)))
        points = cv2.transform(np.ascontiguousarray(landmarks[None, :, :2]), from_shown)[0]
        return cls(picture.crop(to_shown, SIDE), np.asarray(points, np.float32))

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), np.uint8)

    @property
    def key_points(self) -> Floats:
        return self.points[KEY_POINTS]


def to_jpeg(rgb: Pixels, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(content: bytes, mode: int = cv2.IMREAD_COLOR_RGB) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), mode), np.uint8)
