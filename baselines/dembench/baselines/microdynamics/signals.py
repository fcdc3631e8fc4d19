"""The channels' activity from moment to moment.

Everything is worked out in seconds, on a fixed grid and within a fixed band, because differences from frame
to frame would measure the camera's frame rate.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import ndimage
from scipy.signal import lfilter, savgol_coeffs

from dembench.baselines.microdynamics.blinks import find_blinks
from dembench.baselines.microdynamics.geometry import face_traces
from dembench.baselines.windows import GAP_SECONDS, resampled, step_seconds, stretches
from dembench.core.arrays import Booleans, Floats
from dembench.core.stream import Stream

CHANNELS = ("blink", "eyelid", "mouth", "brow", "gaze", "head")
PROSODY = "prosody"
GRID_HZ = 30

# Speech needs the syllables' 4 Hz. In the other traces that band holds mostly the tracker's noise.
_SPEECH_SECONDS, _SLOW_SECONDS = 0.3, 0.7
_EMA_SHARE = 1 / 6
_GAZE_CENTRE_SECONDS = 3.0
_BLINK_PULSE_SECONDS = 0.3


@dataclass(kw_only=True)
class SignalSettings:
    smoothing: Literal["both", "savgol", "ema"] = "both"
    baseline_seconds: Annotated[float, Field(gt=0)] = 15.0
    prosody: bool = False


def channel_signals(landmarks: Stream, pose: Stream, settings: SignalSettings | None = None) -> Stream:
    """The activity of CHANNELS at GRID_HZ: never negative, and NaN and not valid in a gap.

    Any stretch of a track will do, such as the last seconds of a live one.
    """
    return trace_signals(face_traces(landmarks, pose), settings or SignalSettings())


def trace_signals(traces: Stream, settings: SignalSettings, envelope: Stream | None = None) -> Stream:
    """As `channel_signals`, from `face_traces`. With an audio envelope, PROSODY is a seventh channel."""
    grid = on_grid(traces, settings.baseline_seconds)
    names = CHANNELS if envelope is None else (*CHANNELS, PROSODY)
    values, valid = np.full((len(grid), len(names)), np.nan, np.float32), np.zeros(len(grid), bool)
    for run in stretches(grid, 0):
        if run.stop - run.start > 2:
            values[run, : len(CHANNELS)], valid[run] = _activity(grid.values[run], settings.smoothing), True
    return Stream(values, grid.coordinates, valid, names)


def on_grid(traces: Stream, baseline_seconds: float) -> Stream:
    """The traces at GRID_HZ, with the eyes as a share of how far they are open in the baseline."""
    if step_seconds(traces) > GAP_SECONDS:
        traces = replace(traces, valid=np.zeros(len(traces), bool))
    grid = resampled(traces, GRID_HZ)
    if (baseline := baseline_rows(grid, baseline_seconds)).size:
        grid.values[:, 0] /= max(np.percentile(grid.values[baseline, 0], 75), 0.05)
    return grid


def baseline_rows(grid: Stream, seconds: float) -> np.ndarray:
    return np.flatnonzero(grid.valid)[: max(1, round(seconds * GRID_HZ))]


def _activity(traces: Floats, smoothing: str) -> Floats:
    def speed(values: Floats, seconds: float) -> Floats:
        return np.asarray(
            np.linalg.norm(np.gradient(smooth(values, seconds, smoothing), axis=0), axis=1) * GRID_HZ
        )

    eyes, mouth, brows, gaze, angles = np.split(traces, [1, 2, 3, 5], axis=1)
    blinks = find_blinks(eyes[:, 0], GRID_HZ)
    rate = np.bincount(blinks.rows, blinks.weights, len(traces)) * float(GRID_HZ)
    pulses = ndimage.uniform_filter1d(rate, round(_BLINK_PULSE_SECONDS * GRID_HZ), mode="reflect").clip(0)
    # A blink belongs to its own channel, and hides the irises, so the other traces are bridged across it.
    lids, gaze = (
        _bridged(eyes, blinks.during),
        smooth(_bridged(gaze, blinks.during), _SLOW_SECONDS, smoothing),
    )
    centre = ndimage.uniform_filter1d(gaze, round(_GAZE_CENTRE_SECONDS * GRID_HZ) | 1, axis=0, mode="reflect")
    return np.column_stack(
        [
            pulses,
            speed(lids, _SLOW_SECONDS),
            speed(mouth, _SPEECH_SECONDS),
            speed(brows, _SLOW_SECONDS),
            np.linalg.norm(gaze - centre, axis=1),
            speed(angles, _SLOW_SECONDS),
        ]
    )


def _bridged(values: Floats, hidden: Booleans) -> Floats:
    seen = np.flatnonzero(~hidden)
    if not seen.size:
        return np.zeros_like(values)
    return np.column_stack([np.interp(np.arange(len(values)), seen, column[seen]) for column in values.T])


def smooth(values: Floats, seconds: float, smoothing: str) -> Floats:
    """A quadratic Savitzky-Golay filter of this length, an exponential moving average, or one after the other."""
    if smoothing != "ema":
        values = ndimage.convolve1d(values, _savgol(round(seconds * GRID_HZ) | 1), axis=0, mode="reflect")
    if smoothing != "savgol":
        kept = np.exp(-1 / (_EMA_SHARE * seconds * GRID_HZ))
        values = values[0] + lfilter([1 - kept], [1, -kept], values - values[0], axis=0)
    return values


@cache
def _savgol(length: int) -> Floats:
    return savgol_coeffs(length, 2)
