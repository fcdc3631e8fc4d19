"""What the face is doing in each frame, with the head's pose and the camera's shake taken out."""

from typing import NamedTuple

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.stream import Stream
from dembench.curation.tracking.head_pose import HEAD_LANDMARKS, HEAD_POINTS

TRACES = ("eyes", "mouth", "brows", "gaze_x", "gaze_y", "pitch", "yaw", "roll")

# Face Mesh landmarks. Pairs run from the picture's left to its right.
_OUTER_CORNERS, _INNER_CORNERS = [33, 263], [133, 362]
_UPPER_LIDS, _LOWER_LIDS = [[160, 159, 158], [385, 386, 387]], [[144, 145, 153], [380, 374, 373]]
_IRISES = [468, 473]
_BROWS = [[70, 63, 105, 66, 107, 46, 53, 52, 65, 55], [300, 293, 334, 296, 336, 276, 283, 282, 295, 285]]
_UPPER_LIP, _LOWER_LIP, _CHIN, _NOSE_BASE = 13, 14, 152, 2
_FRAMES_AT_ONCE = 2000


class Geometry(NamedTuple):
    """One value for each frame. Lengths are in eye distances: those between the outer corners."""

    eye_opening: Floats  # the eye aspect ratio, averaged over both eyes
    mouth_opening: Floats  # the mean of the gap between the lips and the drop of the chin
    brow_difference: Floats
    gaze: Floats  # (frames, 2): the irises' offset from the eye corners, in eye widths


def stabilised(landmarks: Floats) -> Floats:
    """(frames, 478, 3) landmarks on an upright head that faces the camera, in eye distances.

    The axes run right, down and away from between the eyes. A frame with NaN stays so.
    """
    centre, to_head = _fit_head(landmarks)
    return np.asarray((landmarks - centre[:, None]) @ to_head + HEAD_POINTS.mean(axis=0), np.float32)


def _fit_head(landmarks: Floats) -> tuple[Floats, Floats]:
    """Each frame's centre, and the turn and scale that best lay its rigid landmarks on an average head."""
    rigid, head = landmarks[:, HEAD_LANDMARKS].astype(np.float64), HEAD_POINTS - HEAD_POINTS.mean(axis=0)
    centre = rigid.mean(axis=1)
    left, spread, right = np.linalg.svd(np.nan_to_num(rigid - centre[:, None]).transpose(0, 2, 1) @ head)
    size = spread.sum(axis=1) / (head**2).sum()
    return centre, left @ right / np.where(size > 0, size, np.nan)[:, None, None]


def measure_geometry(landmarks: Floats) -> Geometry:
    to_head = _fit_head(landmarks)[1]

    def at(indices: int | list[int] | list[list[int]]) -> Floats:
        return landmarks[:, indices].astype(np.float64)

    def along(axis: int, offsets: Floats) -> Floats:
        return np.asarray(np.einsum("f...c,fc->f...", offsets, to_head[..., axis]))

    across, down = 0, 1
    outer, inner = at(_OUTER_CORNERS), at(_INNER_CORNERS)
    eye_centres = (outer + inner) / 2
    eye_width = np.abs(along(across, outer - inner)).mean(axis=1)
    lid_gap = along(down, at(_LOWER_LIDS) - at(_UPPER_LIDS)).mean(axis=(1, 2))
    brows = at(_BROWS).mean(axis=2)
    iris_offset = (at(_IRISES) - eye_centres).mean(axis=1)
    return Geometry(
        eye_opening=lid_gap / eye_width,
        mouth_opening=along(down, at(_LOWER_LIP) - at(_UPPER_LIP) + at(_CHIN) - at(_NOSE_BASE)) / 2,
        brow_difference=along(down, brows[:, 1] - brows[:, 0]),
        gaze=np.column_stack([along(across, iris_offset), along(down, iris_offset)]) / eye_width[:, None],
    )


def face_traces(landmarks: Stream, pose: Stream) -> Stream:
    """TRACES for each frame. Angles are in radians."""
    values = np.full((len(landmarks), len(TRACES)), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):  # such frames are marked as not valid below
        for start in range(0, len(landmarks), _FRAMES_AT_ONCE):
            rows = slice(start, start + _FRAMES_AT_ONCE)
            face = measure_geometry(np.asarray(landmarks.values[rows]))
            values[rows] = np.column_stack([*face, _angles_to_lens(np.asarray(pose.values[rows], float))])
    valid = landmarks.valid & np.isfinite(values).all(axis=1)
    values[valid, -3:] = np.unwrap(values[valid, -3:], axis=0)
    return Stream(values, landmarks.coordinates, valid, TRACES)


def _angles_to_lens(pose: Floats) -> Floats:
    """The head's angles to the line from it to the lens, which a camera that pans or tilts leaves alone."""
    x, y, z = pose[:, 3:].T
    sight = np.column_stack([-np.arctan2(y, z), np.arctan2(x, z), np.zeros_like(x)])
    return np.asarray(np.radians(pose[:, :3]) - sight)
