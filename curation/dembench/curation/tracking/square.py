"""The turned square around a face that the mesh model looks at."""

import math
from typing import NamedTuple

import numpy as np

from dembench.core.arrays import Floats
from dembench.curation.video.picture import Affine

_OUTER_EYE_CORNERS = 33, 263
_MARGIN = 1.5
_GRID_STEPS = 2048  # across a side, so a step is a tenth of a pixel of the crop


class Square(NamedTuple):
    x: float  # of the centre, in pixels of the shown picture
    y: float
    side: float
    angle: float  # radians, from the picture's x axis towards its y axis

    @classmethod
    def around(cls, low: Floats, high: Floats, eye_line: Floats) -> Square:
        """Surround the box with corners `low` and `high`, turned so that `eye_line` is level.

        The result snaps to a fine grid. Two trackers that start at different frames then soon pick the very
        same square, and agree bit for bit from there on, which `relay.py` depends on.
        """
        (left, top), (right, bottom) = low.tolist(), high.tolist()
        side = math.exp(_snap(math.log(_MARGIN * max(right - left, bottom - top, 1)), 1 / _GRID_STEPS))
        x, y = (_snap(middle, side / _GRID_STEPS) for middle in ((left + right) / 2, (top + bottom) / 2))
        return cls(x, y, side, _snap(math.atan2(eye_line[1], eye_line[0]), 2 / _GRID_STEPS))

    @classmethod
    def around_mesh(cls, landmarks: Floats) -> Square:
        flat = np.ascontiguousarray(landmarks[:, :2].T)
        eye_line = flat[:, _OUTER_EYE_CORNERS[1]] - flat[:, _OUTER_EYE_CORNERS[0]]
        return cls.around(flat.min(axis=1), flat.max(axis=1), eye_line)

    def to_shown(self, pixels: int) -> Affine:
        """The map from a crop of this square, `pixels` wide, to the picture."""
        cos, sin = self.side / pixels * math.cos(self.angle), self.side / pixels * math.sin(self.angle)
        half = pixels / 2
        return cos, -sin, self.x - half * (cos - sin), sin, cos, self.y - half * (sin + cos)


def _snap(value: float, step: float) -> float:
    return round(value / step) * step
