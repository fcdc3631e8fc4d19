"""The channels' activity from moment to moment.

Everything is worked out in seconds, on a fixed grid and within a fixed band, because differences from frame
to frame would measure the camera's frame rate.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from dembench.baselines.microdynamics.blinks import find_blinks
from dembench.baselines.microdynamics.smoothing import GRID_HZ as GRID_HZ
from dembench.baselines.microdynamics.smoothing import Smoothing, moving_mean, smooth, speed
from dembench.baselines.windows import GAP_SECONDS, resampled, step_seconds, stretches
from dembench.core.arrays import Booleans, Floats, Integers
from dembench.core.stream import Stream

CHANNELS: tuple[str, ...] = ("blink", "eyelid", "mouth", "brow", "gaze", "head")
PROSODY = "prosody"
UNITS = {
    "blink": "blinks/s",
    "eyelid": "open eyes/s",
    "mouth": "eye distances/s",
    "brow": "eye distances/s",
    "gaze": "eye widths",
    "head": "rad/s",
    PROSODY: "baseline loudnesses/s",
}

# What the tracker's noise and compression make of a face that holds still. Below this, activity would measure
# the camera, so each channel is joined to its floor as a root sum of squares. Counted blinks need none.
NOISE_FLOOR = np.array([0, 0.1, 0.015, 0.008, 0.015, 0.025])
# Compression takes a quarter off the size of speech movements and leaves their timing, so this speed is the
# most that counts.
_MOUTH_CEILING = 0.06

# The filters' lengths. Speech needs the syllables' 4 Hz; in the other traces that band is mostly noise.
SPEECH_SECONDS, TURNING_SECONDS, _DRIFT_SECONDS = 0.3, 0.7, 1.2
_PHRASE_SECONDS = 0.7
_GAZE_CENTRE_SECONDS = 3.0
_BLINK_PULSE_SECONDS = 0.3
_LEAST_ROWS = 3
_LEAST_OPEN_EYE = 0.05
_SILENCE = 1e-4  # of full scale


@dataclass(kw_only=True)
class SignalSettings:
    smoothing: Smoothing = "both"
    baseline_seconds: Annotated[float, Field(gt=0, le=86_400)] = 15.0
    prosody: bool = False

    @property
    def channel_names(self) -> tuple[str, ...]:
        return (*CHANNELS, PROSODY) if self.prosody else CHANNELS


def trace_signals(traces: Stream, settings: SignalSettings, envelope: Stream | None = None) -> Stream:
    """CHANNELS' activity at GRID_HZ, from `face_traces`: never negative, and NaN and not valid in a gap.

    Any stretch of a track will do. With an `audio_envelope`, PROSODY is a seventh channel.
    """
    grid, names = on_grid(traces, settings.baseline_seconds), CHANNELS
    if envelope is not None:
        grid, names = _with_loudness(grid, envelope, settings.baseline_seconds), (*CHANNELS, PROSODY)
    values, valid = np.full((len(grid), len(names)), np.nan, np.float32), np.zeros(len(grid), bool)
    for run in grid_stretches(grid):
        values[run], valid[run] = _activity(grid.values[run], settings.smoothing), True
    return Stream(values, grid.coordinates, valid, names)


def on_grid(traces: Stream, baseline_seconds: float) -> Stream:
    """The traces at GRID_HZ, with the eyes as a share of how far they are open in the baseline."""
    if step_seconds(traces) > GAP_SECONDS:
        traces = replace(traces, valid=np.zeros(len(traces), bool))
    grid = resampled(traces, GRID_HZ)
    if (baseline := baseline_rows(grid, baseline_seconds)).size:
        grid.values[:, 0] /= max(np.percentile(grid.values[baseline, 0], 75), _LEAST_OPEN_EYE)
    return grid


def grid_stretches(grid: Stream) -> list[slice]:
    """The runs of valid rows that are long enough to have a speed."""
    return [run for run in stretches(grid, 0) if run.stop - run.start >= _LEAST_ROWS]


def baseline_rows(grid: Stream, seconds: float) -> Integers:
    """The first seconds in which there is a face."""
    return np.flatnonzero(grid.valid)[: max(1, round(seconds * GRID_HZ))]


def _with_loudness(grid: Stream, envelope: Stream, baseline_seconds: float) -> Stream:
    """One more trace, as a multiple of its mean in the baseline, so that the microphone's gain cancels."""
    start = grid.coordinates[0] if len(grid) else 0.0
    sound = resampled(envelope, GRID_HZ, (start, start + len(grid) / GRID_HZ))
    both = replace(grid, values=np.hstack([grid.values, sound.values]), valid=grid.valid & sound.valid)
    if (baseline := baseline_rows(both, baseline_seconds)).size:
        both.values[:, -1] /= max(both.values[baseline, -1].mean(), _SILENCE)
    return both


def _activity(traces: Floats, smoothing: Smoothing) -> Floats:
    eyes, mouth, brows, gaze, angles, loudness = np.split(traces, [1, 2, 3, 5, 8], axis=1)
    blinks = find_blinks(eyes[:, 0], GRID_HZ)
    # A blink belongs to its own channel. So does any change in the lids across it, which codecs leave there.
    lids = np.cumsum(np.diff(eyes, axis=0, prepend=eyes[:1]) * ~blinks.during[:, None], axis=0)
    gaze = smooth(_bridged(gaze, blinks.during), TURNING_SECONDS, smoothing)
    talking = moving_mean(speed(mouth, SPEECH_SECONDS, smoothing), _PHRASE_SECONDS)
    channels = [
        moving_mean(np.bincount(blinks.rows, blinks.weights, len(traces)) * 1.0, _BLINK_PULSE_SECONDS)
        * GRID_HZ,
        speed(lids, _DRIFT_SECONDS, smoothing),
        _MOUTH_CEILING * np.tanh(talking / _MOUTH_CEILING),
        speed(brows, _DRIFT_SECONDS, smoothing),
        np.linalg.norm(gaze - moving_mean(gaze, _GAZE_CENTRE_SECONDS), axis=1),
        speed(angles, TURNING_SECONDS, smoothing),
    ]
    face = np.hypot(np.column_stack(channels).round(12), NOISE_FLOOR)
    return np.column_stack([face, speed(loudness, SPEECH_SECONDS, smoothing)]) if loudness.size else face


def _bridged(values: Floats, hidden: Booleans) -> Floats:
    seen = np.flatnonzero(~hidden)
    if not seen.size:
        return np.zeros_like(values)
    return np.column_stack([np.interp(np.arange(len(values)), seen, column[seen]) for column in values.T])
