"""Filters on the fixed grid, with their lengths in seconds."""

from functools import cache
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.signal import lfilter, savgol_coeffs

from dembench.core.arrays import Floats

type Smoothing = Literal["both", "savgol", "ema"]

GRID_HZ = 30
_EMA_SHARE = 1 / 6  # its time constant, of the Savitzky-Golay filter's length


def smooth(values: Floats, seconds: float, smoothing: Smoothing) -> Floats:
    """A quadratic Savitzky-Golay filter of this length, an exponential moving average, or both in turn."""
    if smoothing != "ema":
        values = ndimage.convolve1d(values, _savgol(_rows(seconds)), axis=0, mode="reflect")
    if smoothing != "savgol":
        kept = np.exp(-1 / (_EMA_SHARE * seconds * GRID_HZ))
        values = values[0] + lfilter([1 - kept], [1, -kept], values - values[0], axis=0)
    return values


def speed(values: Floats, seconds: float, smoothing: Smoothing) -> Floats:
    """Of a point with a column for each coordinate, once smoothed, in its units a second."""
    return np.asarray(
        np.linalg.norm(np.gradient(smooth(values, seconds, smoothing), axis=0), axis=1) * GRID_HZ
    )


def moving_mean(values: Floats, seconds: float) -> Floats:
    return ndimage.uniform_filter1d(values, _rows(seconds), axis=0, mode="reflect")


def _rows(seconds: float) -> int:
    return round(seconds * GRID_HZ) | 1


@cache
def _savgol(rows: int) -> Floats:
    return savgol_coeffs(rows, 2)
