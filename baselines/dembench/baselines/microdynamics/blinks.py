"""Finding blinks in the eyes' opening."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dembench.core.arrays import Booleans, Floats, Integers

_RESTING_SECONDS = 1.0  # over twice a blink, so a median sees through one
# Whether a frame catches a blink's deepest moment is luck. Its mean over this long hardly depends on that.
_DEPTH_SECONDS = 0.04  # a Gaussian's sigma
_PARTIAL_DEPTH, _FULL_DEPTH = 0.12, 0.28  # of the open eye
_APART_SECONDS = 0.2
_FLANK_SECONDS = 0.13


class Blinks(NamedTuple):
    rows: Integers  # where each is deepest
    weights: Floats  # from 0 for a flicker to 1 for a full blink, so that no count hangs on one threshold
    during: Booleans  # for each row, whether a blink hides the eye


def find_blinks(eyes: Floats, hertz: float) -> Blinks:
    """`eyes` is the opening at a fixed rate and without a gap, where 1 is the open eye."""
    resting = ndimage.median_filter(eyes, round(_RESTING_SECONDS * hertz) | 1, mode="reflect")
    depth = ndimage.gaussian_filter1d(resting - eyes, _DEPTH_SECONDS * hertz, mode="nearest")
    nearby = ndimage.maximum_filter1d(depth, 2 * round(_APART_SECONDS * hertz) + 1)
    rows = np.flatnonzero((depth == nearby) & (depth > _PARTIAL_DEPTH) & (np.diff(depth, prepend=0) > 0))
    weights = ((depth[rows] - _PARTIAL_DEPTH) / (_FULL_DEPTH - _PARTIAL_DEPTH)).clip(max=1)
    during = ndimage.maximum_filter1d(depth > _PARTIAL_DEPTH, 2 * round(_FLANK_SECONDS * hertz) + 1)
    return Blinks(rows, weights, during)
