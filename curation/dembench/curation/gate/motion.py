"""What the landmarks say of each frame. Lengths are in eye distances."""

import numpy as np
from numpy.typing import NDArray

from dembench.core.arrays import Floats
from dembench.curation.tracking.head_pose import HEAD_LANDMARKS

_CHUNK_FRAMES = 4096
_LIPS_LIDS_IRISES = [0, 17, 61, 291, 159, 145, 386, 374, 468, 473]


def frame_motion(landmarks: NDArray[np.float32]) -> dict[str, Floats]:
    """An array for each measure, with NaN where a face is missing from the frames that it needs."""
    chunks = []
    for start in range(0, len(landmarks), _CHUNK_FRAMES):
        lead = min(start, 2)
        measured = _measure(np.asarray(landmarks[start - lead : start + _CHUNK_FRAMES]))
        chunks.append({name: values[lead:] for name, values in measured.items()})
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _measure(points: Floats) -> dict[str, Floats]:
    eye_pixels = np.linalg.norm(points[:, 33] - points[:, 263], axis=1).clip(1)

    def gap(first: int, second: int) -> Floats:
        return np.asarray(np.linalg.norm(points[:, first, :2] - points[:, second, :2], axis=1) / eye_pixels)

    def moves(which: np.ndarray | list[int], order: int) -> Floats:
        flat = points[:, which, :2]
        steps = np.diff(flat, order, axis=0, prepend=np.full((order, *flat.shape[1:]), np.nan, np.float32))
        return np.asarray(np.linalg.norm(steps, axis=2) / eye_pixels[:, None])

    return {
        "eye_pixels": eye_pixels,
        "head_step": moves(HEAD_LANDMARKS, 1).mean(axis=1),
        "feature_step": moves(_LIPS_LIDS_IRISES, 1).max(axis=1),
        "jitter": moves(HEAD_LANDMARKS, 2).mean(axis=1),
        "head_place": points[:, HEAD_LANDMARKS, :2].mean(axis=1),  # in pixels
        "mouth_height": gap(0, 17),
        "mouth_width": gap(61, 291),
        "eye_opening": (gap(159, 145) + gap(386, 374)) / 2,
        "gaze": (gap(468, 33) - gap(473, 263)) / 2,
    }
