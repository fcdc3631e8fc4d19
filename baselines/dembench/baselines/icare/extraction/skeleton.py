"""The upper body: seven measures of it, and its joints from MediaPipe's pose model."""

import math

import numpy as np
from scipy.special import expit

from dembench.core.arrays import Floats
from dembench.curation.tracking.model_files import BODY, model_bytes
from dembench.curation.tracking.network import Network
from dembench.curation.tracking.square import Square
from dembench.curation.video.picture import Picture

CHANNELS = (
    *("shoulder_distance", "eye_distance", "ear_distance", "right_hand_to_nose", "left_hand_to_nose"),
    *("right_hand_visible", "left_hand_visible"),
)
# The nose, then the right and left shoulder, eye, ear and wrist.
OPENPOSE_JOINTS = [0, 2, 5, 15, 16, 17, 18, 4, 7]
MEDIAPIPE_JOINTS = [0, 12, 11, 5, 2, 8, 7, 16, 15]
_FROM, _TO, _WRISTS = [1, 3, 5, 7, 8], [2, 4, 6, 0, 0], [7, 8]

_CROP_PIXELS = 256
_MARGIN = 1.25
_HIPS, _ABOVE_HEAD = 33, 34  # the two points by which the model frames the next picture
_FOREHEAD, _CHIN = 10, 152  # of the face mesh
# In heights of the face, from its middle.
_DOWN_TO_HIPS, _UP_TO_FRAME = 3.5, 1.0
_SETTLING_PASSES = 3
_HEAT_REACH = 3


def skeleton_measures(joints: Floats) -> Floats:
    """`CHANNELS` from (frames, 9, 2) pixels. An unseen joint is NaN, and so are the distances to it."""
    distances = np.linalg.norm(joints[:, _FROM] - joints[:, _TO], axis=2)
    measures = np.hstack([distances, np.isfinite(joints[:, _WRISTS, 0])], dtype=np.float32)
    measures[np.isnan(joints).all(axis=(1, 2))] = np.nan
    return measures


class BodyFollower:
    """Follows the body under the tracked face, so that it is never a caregiver's beside it."""

    def __init__(self) -> None:
        self._network = Network(model_bytes(BODY))
        self._square: Square | None = None

    def follow(self, picture: Picture, face: Floats | None) -> Floats:
        """The nine joints in pixels, NaN where hidden or out of the picture. `face` is a mesh."""
        points = self._fit(picture)
        if face is not None and not _belongs(points, face):
            middle, down = (face[_CHIN, :2] + face[_FOREHEAD, :2]) / 2, face[_CHIN, :2] - face[_FOREHEAD, :2]
            self._square = _framing(middle + _DOWN_TO_HIPS * down, middle - _UP_TO_FRAME * down)
            for _ in range(_SETTLING_PASSES):
                points = self._fit(picture)
        if points is None or (face is not None and not _belongs(points, face)):
            return np.full((len(MEDIAPIPE_JOINTS), 2), np.nan)
        places, visible = points[MEDIAPIPE_JOINTS, :2], points[MEDIAPIPE_JOINTS, 2] > 0
        inside = ((places >= 0) & (places < (picture.view.width, picture.view.height))).all(axis=1)
        return np.where((visible & inside)[:, None], places, np.nan)

    def _fit(self, picture: Picture) -> Floats | None:
        """Each point's x, y and logit of visibility, if the square holds a body. The square moves with it."""
        if self._square is None:
            return None
        to_shown, self._square = self._square.to_shown(_CROP_PIXELS), None
        self._network.inputs[0]()[0] = picture.crop(to_shown, _CROP_PIXELS) / np.float32(255)
        self._network.run()
        rows, presence, _, heat, _ = (output() for output in self._network.outputs)
        if presence.item() < 0.5:
            return None
        points = rows.reshape(-1, 5)[:, [0, 1, 3]]
        matrix = np.reshape(to_shown, (2, 3))
        for joint in (*MEDIAPIPE_JOINTS, _HIPS, _ABOVE_HEAD):
            points[joint, :2] = matrix @ (*_refined(points[joint, :2], heat[0, :, :, joint]), 1)
        self._square = _framing(points[_HIPS, :2], points[_ABOVE_HEAD, :2])
        return points


def _belongs(points: Floats | None, face: Floats) -> bool:
    """Whether the body's nose lies within the face."""
    low, high = face[:, :2].min(axis=0), face[:, :2].max(axis=0)
    return points is not None and bool(((low <= points[0, :2]) & (points[0, :2] <= high)).all())


def _framing(hips: Floats, above_head: Floats) -> Square:
    right, down = (above_head - hips).tolist()
    x, y = hips.tolist()
    return Square(x, y, 2 * _MARGIN * math.hypot(right, down), math.atan2(right, -down))


def _refined(place: Floats, heat: Floats) -> Floats:
    """As MediaPipe does, move a point to the centre of the heat around it, if that is strong."""
    stride = _CROP_PIXELS / len(heat)
    cell = (place / stride).astype(int)
    if (cell < 0).any() or (cell >= len(heat)).any():
        return place
    left, top = (cell - _HEAT_REACH).clip(0)
    near = expit(heat[top : cell[1] + _HEAT_REACH + 1, left : cell[0] + _HEAT_REACH + 1])
    if near.max() < 0.5:
        return place
    rows, columns = np.indices(near.shape)
    middle = left + np.average(columns, weights=near), top + np.average(rows, weights=near)
    return np.asarray(stride * np.array(middle))
