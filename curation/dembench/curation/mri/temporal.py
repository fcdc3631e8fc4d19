"""Filters along time. Each is a matrix, which takes all of a slice's voxels in one product."""

import numpy as np

from dembench.core.arrays import Floats

_SINC_VOLUMES = 4  # the window's half-width


def correct_slice_times(values: Floats, slice_phases: Floats, axis: int) -> Floats:
    """Shift each slice's series to the middle of the repetition. A phase is a slice's time over the TR."""
    corrected = np.empty_like(values)
    for index, phase in enumerate(slice_phases):
        where = (slice(None),) * axis + (index,)
        corrected[where] = values[where] @ _shift(values.shape[-1], 0.5 - phase).T
    return corrected


def highpass(series: Floats, sigma_volumes: float) -> Floats:
    """Subtract a running straight line, fitted with Gaussian weights, as FSL does. The mean is kept."""
    times = np.arange(series.shape[-1])
    lags = times - times[:, None]
    weights = np.exp(-0.5 * (lags / sigma_volumes) ** 2) * (np.abs(lags) <= max(3 * sigma_volumes, 1))
    total, first, second = ((weights * lags**power).sum(axis=1, keepdims=True) for power in range(3))
    residual = np.eye(len(times)) - weights * (second - first * lags) / (total * second - first**2)
    matrix: Floats = residual - residual.mean(axis=0) + 1 / len(times)
    return series @ matrix.T.astype(np.float32)


def _shift(count: int, volumes: float) -> Floats:
    """Hanning-windowed sinc interpolation at each time plus `volumes`. The end values continue outwards."""
    taps = np.arange(-_SINC_VOLUMES, _SINC_VOLUMES + 1)
    distance = np.clip(taps - volumes, -_SINC_VOLUMES, _SINC_VOLUMES)
    kernel = np.sinc(distance) * (1 + np.cos(np.pi * distance / _SINC_VOLUMES))
    times = np.arange(count)[:, None]
    matrix = np.zeros((count, count), np.float32)
    np.add.at(matrix, (times, np.clip(times + taps, 0, count - 1)), kernel / kernel.sum())
    return matrix
