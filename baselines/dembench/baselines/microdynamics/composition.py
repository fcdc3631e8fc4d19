"""The motion mix: how a window's movement is shared among the channels, whatever its total."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import helmert

from dembench.baselines.microdynamics.signals import GRID_HZ
from dembench.baselines.windows import frame_windows
from dembench.core.arrays import Floats
from dembench.core.stream import Stream

# A usual activity of each channel, in its own unit, which puts them on one scale.
USUAL_ACTIVITY = {
    "blink": 0.3,
    "eyelid": 0.12,
    "mouth": 0.05,
    "brow": 0.012,
    "gaze": 0.03,
    "head": 0.1,
    "prosody": 3.0,
}
# A window without a blink has a zero, which has no logarithm. Every share is raised by this much.
_SHARE_FLOOR = 0.01


def window_activity(signals: Stream, window_seconds: float, hop_seconds: float) -> Floats:
    """Each channel's mean in each window that is valid throughout."""
    rows = round(window_seconds * GRID_HZ)
    windows = frame_windows(signals, rows, max(1, hop_seconds * GRID_HZ), gap_seconds=0)
    starts = np.array([window.start for window in windows], dtype=np.intp)
    sums = np.nancumsum(np.pad(signals.values, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
    return np.asarray((sums[starts + rows] - sums[starts]) / rows)


def usual_activity(channels: Sequence[str]) -> Floats:
    return np.array([USUAL_ACTIVITY[name] for name in channels])


def motion_mix(activity: Floats) -> Floats:
    """Positive shares that sum to 1 in each window, from activity on one scale."""
    return closed(closed(activity + 1e-12) + _SHARE_FLOOR)


def closed(parts: Floats) -> Floats:
    return np.asarray(parts / parts.sum(axis=-1, keepdims=True))


def pivot_basis(channels: int) -> Floats:
    """Each row sets one channel against those after it, so the noise of counting blinks stays in one."""
    return np.asarray(-helmert(channels)[::-1, ::-1])


def ilr(shares: Floats) -> Floats:
    """Isometric log-ratio coordinates."""
    return np.asarray(np.log(shares) @ pivot_basis(shares.shape[1]).T)


def summarise(mix: Floats) -> Floats:
    """A recording's features: the mean and the standard deviation of its windows' ILR coordinates."""
    coordinates = ilr(mix)
    return np.concatenate([coordinates.mean(axis=0), coordinates.std(axis=0)])
