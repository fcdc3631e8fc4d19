"""A recording's face in everyday units. Unlike the channels, these have no noise floor and no ceiling."""

import numpy as np
from scipy.signal import find_peaks

from dembench.baselines.microdynamics.blinks import find_blinks
from dembench.baselines.microdynamics.signals import (
    SPEECH_SECONDS,
    TURNING_SECONDS,
    SignalSettings,
    grid_stretches,
    on_grid,
)
from dembench.baselines.microdynamics.smoothing import GRID_HZ, smooth, speed
from dembench.core.stream import Stream

MEASURES = (
    "face_seconds",
    "blinks",
    "blinks_per_minute",
    "blink_interval_cv",
    "eyes_closed_percent",
    "mouth_openings_per_minute",
    "mouth_range_percent",
    "brow_asymmetry_percent",
    "gaze_spread_percent",
    "head_degrees_per_second",
)
_COUNTED_WEIGHT = 0.5
_FEWEST_INTERVALS = 3
_CLOSED = 0.5  # of the open eye
_LEAST_OPENING = 0.015  # in eye distances, which is over a millimetre


def readable_measures(traces: Stream, settings: SignalSettings) -> dict[str, float | None]:
    """MEASURES, from `face_traces` with at least one stretch. No interval or opening spans a gap."""
    grid = on_grid(traces, settings.baseline_seconds)
    runs = [grid.values[run] for run in grid_stretches(grid)]
    found = [find_blinks(run[:, 0], GRID_HZ) for run in runs]
    blinks = [each.rows[each.weights >= _COUNTED_WEIGHT] for each in found]
    intervals = np.concatenate(list(map(np.diff, blinks)))
    mouths = [smooth(run[:, 1], SPEECH_SECONDS, settings.smoothing) for run in runs]
    turning = np.concatenate([speed(run[:, 5:], TURNING_SECONDS, settings.smoothing) for run in runs])
    every = np.concatenate(runs)
    minutes, count = len(every) / GRID_HZ / 60, sum(map(len, blinks))
    looking = every[~np.concatenate([each.during for each in found]), 3:5]
    values = (
        60 * minutes,
        count,
        count / minutes,
        intervals.std(ddof=1) / intervals.mean() if len(intervals) >= _FEWEST_INTERVALS else None,
        100 * np.mean(every[:, 0] < _CLOSED),
        sum(len(find_peaks(mouth, prominence=_LEAST_OPENING)[0]) for mouth in mouths) / minutes,
        100 * np.ptp(np.percentile(np.concatenate(mouths), [5, 95])),
        100 * abs(np.median(every[:, 2])),
        100 * np.sqrt(looking.var(axis=0).sum()) if len(looking) else None,
        np.degrees(turning.mean()),
    )
    return {
        name: None if value is None else float(value) for name, value in zip(MEASURES, values, strict=True)
    }
