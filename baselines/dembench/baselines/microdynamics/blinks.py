"""Finding blinks in the eyes' opening."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dembench.core.arrays import Booleans, Floats, Integers

# Whether a frame catches a blink's deepest moment is luck. A blurred dip's depth hardly depends on that.
_BLUR_SECONDS = 0.035  # a Gaussian's sigma
_LONGEST_SECONDS = 0.5  # eyes that stay shut for longer are closed, not blinking
# Compression makes all of a clip's blinks shallower, so a dip is judged against the deepest near it.
_LEAST_DEPTH, _LEAST_SHARE, _NEAR_SECONDS = 0.09, 0.25, 30.0
_LEAST_SPEED = 0.9  # of closing, in open eyes a second; lids that only droop are slower
_FULL_STRENGTH = 1.4  # times the least depth and speed
_APART_SECONDS = 0.17
_FLANK_SECONDS = 0.13


class Blinks(NamedTuple):
    rows: Integers  # where each is deepest
    weights: Floats  # from 0 for a flicker to 1 for a blink, so that no count hangs on one threshold
    during: Booleans  # for each row, whether a blink hides the eye


def find_blinks(eyes: Floats, hertz: float) -> Blinks:
    """`eyes` is the opening at a fixed rate and without a gap, where 1 is the open eye."""

    def most_within(values: np.ndarray, seconds: float) -> np.ndarray:
        return ndimage.maximum_filter1d(values, 2 * round(seconds * hertz) + 1)

    blurred = ndimage.gaussian_filter1d(eyes, _BLUR_SECONDS * hertz, mode="nearest")
    depth = ndimage.grey_closing(blurred, (round(_LONGEST_SECONDS * hertz) | 1,), mode="reflect") - blurred
    sudden = most_within(-np.gradient(blurred) * hertz, _APART_SECONDS) / _LEAST_SPEED
    least = (_LEAST_SHARE * most_within(depth, _NEAR_SECONDS)).clip(_LEAST_DEPTH)
    strength = np.minimum(depth / least, sudden)
    deepest = (depth == most_within(depth, _APART_SECONDS)) & (np.diff(depth, prepend=0) > 0)
    rows = np.flatnonzero(deepest & (strength > 1))
    weights = ((strength[rows] - 1) / (_FULL_STRENGTH - 1)).clip(max=1)
    return Blinks(rows, weights, most_within((depth > _LEAST_DEPTH) & (sudden > 1), _FLANK_SECONDS))
