"""The loudness of the sound over time, which holds no words."""

import numpy as np

from dembench.baselines.microdynamics.smoothing import GRID_HZ
from dembench.core.stream import Stream

_SAMPLES_AT_ONCE = 2**20


def audio_envelope(audio: Stream) -> Stream:
    """The root mean square of the samples about each step of the grid, whatever their rate."""
    first, last = np.rint(audio.coordinates[[0, -1]] * GRID_HZ).astype(int) if len(audio) else (0, -1)
    sums = np.zeros((3, last - first + 1))
    for start in range(0, len(audio), _SAMPLES_AT_ONCE):
        part = audio[start : start + _SAMPLES_AT_ONCE]
        steps = np.rint(part.coordinates[part.valid] * GRID_HZ).astype(int) - first
        samples = np.asarray(part.values[part.valid, 0], float)
        sums += [np.bincount(steps, weights, sums.shape[1]) for weights in (None, samples, samples**2)]
    mean, square = sums[1:] / sums[0].clip(1)
    loudness = np.sqrt((square - mean**2).clip(0))
    return Stream(loudness[:, None], np.arange(first, last + 1) / GRID_HZ, sums[0] > 0, ("loudness",))
