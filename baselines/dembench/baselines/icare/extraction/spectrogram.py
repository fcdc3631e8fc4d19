"""Mel spectrograms as the pictures that DeepSpectrum gives to an image network."""

from functools import cache

import cv2
import matplotlib
import numpy as np
from scipy.signal import ShortTimeFFT, get_window

from dembench.core.arrays import Floats, Pixels

SAMPLE_RATE = 16_000
_WINDOW, _HOP, _BANDS = 512, 256, 128
_RANGE_DECIBELS = 80


def mel_power(samples: Floats) -> Floats:
    """(bands, frames), with a frame centred on every 256th sample."""
    transform = ShortTimeFFT(get_window("hann", _WINDOW), _HOP, SAMPLE_RATE)
    return np.asarray(_filters() @ transform.spectrogram(samples, p0=0, p1=len(samples) // _HOP + 1), float)


def spectrogram_picture(power: Floats, pixels: int) -> Pixels:
    """RGB in viridis, with low tones at the bottom, over the 80 dB below the loudest cell."""
    decibels = 10 * np.log10(power.clip(1e-10))
    levels = (decibels - decibels.max()).clip(-_RANGE_DECIBELS)
    levels = (levels - levels.min()) / max(float(np.ptp(levels)), 1e-6)
    colours = matplotlib.colormaps["viridis"](levels[::-1], bytes=True)[..., :3]
    return np.asarray(cv2.resize(colours, (pixels, pixels), interpolation=cv2.INTER_NEAREST_EXACT))


@cache
def _filters() -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mels at 1 kHz."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / growth, _BANDS + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp(growth * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, each, [0, 2 / np.ptp(each), 0]) for each in corners])
