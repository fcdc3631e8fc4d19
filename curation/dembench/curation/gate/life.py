"""Telling a person who sits very still from a photograph, also one that is panned, zoomed or grainy.

Their landmarks move about equally little. But a photograph moves as one flat sheet, and a head never does.
"""

import math

import cv2
import numpy as np

from dembench.core.arrays import Floats
from dembench.curation.gate.portrait import EYE_PIXELS, from_jpeg

_BORDER = 6


def life(first_jpeg: bytes, second_jpeg: bytes) -> float:
    """The motion between two portraits that no affine map explains, in % of the eye distance."""
    before, after = _small(first_jpeg)[_BORDER:-_BORDER, _BORDER:-_BORDER].copy(), _small(second_jpeg)
    start = np.array([[1, 0, _BORDER], [0, 1, _BORDER]], np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-5
    try:
        _, fit = cv2.findTransformECC(
            before, after, start, cv2.MOTION_AFFINE, stop, np.ones(after.shape, np.uint8), 1
        )
    except cv2.error:  # they have too little in common
        return math.inf
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    left_over = cv2.warpAffine(after, fit, before.shape, None, flags, cv2.BORDER_REPLICATE) - before
    across, down = cv2.Sobel(before, -1, 1, 0) / 8, cv2.Sobel(before, -1, 0, 1) / 8
    edges = across**2 + down**2
    # The local shift that would explain what is left. Where there are few edges, grain counts for little.
    shift = np.hypot(_local(left_over * across), _local(left_over * down))
    shift /= _local(edges) + edges.mean() / 2 + 1e-6
    return 100 * float(np.percentile(shift, 97)) / (EYE_PIXELS / 2)


def _small(jpeg: bytes) -> Floats:
    grey = from_jpeg(jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_2).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 1), np.float32)


def _local(values: np.ndarray) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), 2.5), np.float32)
