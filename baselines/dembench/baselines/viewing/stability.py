"""The stability map: how fast each part of the face moves once the head's own motion is taken out."""

import numpy as np
from scipy import ndimage

from dembench.baselines.microdynamics.geometry import stabilised
from dembench.baselines.windows import resampled, stretches
from dembench.core.arrays import Floats
from dembench.core.stream import Span, Stream

# Face Mesh landmarks, from the top of the face down. Left and right are the picture's.
REGIONS = {
    "Forehead": (10, 109, 338, 151),
    "Left brow": (63, 105, 66, 107),
    "Right brow": (293, 334, 296, 336),
    "Left eye": (160, 159, 158, 145),
    "Right eye": (385, 386, 387, 374),
    "Nose": (4, 5, 129, 358),
    "Cheeks": (50, 205, 280, 425),
    "Lips": (13, 14, 61, 291),
    "Jaw": (152, 175, 149, 378),
}
_POINTS = np.array(list(REGIONS.values()))
_FRAMES_AT_ONCE = 2000
_SMOOTHING_SECONDS = 0.05  # a Gaussian's sigma, which keeps the frame rate out of the speeds


def stability_map(landmarks: Stream, hertz: float, span: Span) -> Floats:
    """(steps, regions): the mean speed in eye distances a second, or NaN where there is no face."""
    parts = np.array_split(landmarks.values, 1 + len(landmarks) // _FRAMES_AT_ONCE)
    steady = np.concatenate([stabilised(part)[:, _POINTS.ravel(), :2] for part in parts])
    grid = resampled(Stream(steady, landmarks.coordinates, landmarks.valid, ("x", "y")), hertz, span)
    speeds = np.full(grid.values.shape[:2], np.nan)
    for run in stretches(grid, gap_seconds=0):
        velocity = ndimage.gaussian_filter1d(
            grid.values[run], _SMOOTHING_SECONDS * hertz, axis=0, order=1, mode="nearest"
        )
        speeds[run] = np.linalg.norm(velocity, axis=2) * hertz
    return np.asarray(speeds.reshape(len(grid), *_POINTS.shape).mean(axis=2))
