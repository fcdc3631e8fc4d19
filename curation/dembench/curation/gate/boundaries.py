"""Where one continuous view of one person ends."""

import numpy as np

from dembench.core.arrays import Booleans, Floats
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.probe import SAMPLES_PER_SECOND
from dembench.curation.gate.runs import nearest, windows
from dembench.curation.settings import GateSettings

_HOLE_SECONDS = 0.5
_SUDDEN = 3.5  # times the movement around it
_LEAST_JUMP = 0.02  # eye distances
_CERTAIN_CHANGE = 40  # grey levels
_TURN_ALLOWANCE = 0.025  # how far a look may move for each degree that the head turns


def cuts(frames: np.ndarray, fps: float, limits: GateSettings) -> Booleans:
    """Whether each frame follows a cut: a sudden change of the picture, a jump of the head, or a hole."""
    steps = np.diff(frames["time"], prepend=frames["time"][0])
    # After dropped frames, more change is natural.
    frames_passed = np.maximum(1, steps * fps)

    def sudden(values: Floats, least: float) -> Booleans:
        rates, reach = np.nan_to_num(values) / frames_passed, max(3, min(round(fps / 4), 30))
        around = windows(rates, reach).copy()
        around[:, reach] = 0
        # The second largest, so that two cuts close together do not hide each other.
        return np.asarray((values >= least) & (rates >= _SUDDEN * np.partition(around, -2, axis=1)[:, -2]))

    return np.asarray(
        # A caption or a step in exposure changes the picture too, but leaves the head where it was.
        (sudden(frames["change"], limits.cut_change) & (frames["head_step"] >= _LEAST_JUMP))
        | sudden(frames["head_step"], limits.cut_jump)
        | (frames["change"] >= max(_CERTAIN_CHANGE, limits.cut_change))
        | (steps > max(_HOLE_SECONDS, 2 / fps))
    )


def dissolves(inspection: Inspection, shots: np.ndarray, limits: GateSettings) -> Booleans:
    """The frames in which one person fades into another with no cut. `shots` numbers each frame's shot."""
    frames, samples = inspection.frames, inspection.samples
    at = nearest(frames["time"], samples["time"])
    looks = samples["look"].astype(np.float32)
    angles = np.column_stack([frames[name][at] for name in ("pitch", "yaw", "roll")])
    fading = np.zeros(len(frames), bool)
    explained = np.zeros(len(samples), int)
    # The shortest lag that sees a change says best where it lies.
    for lag in (SAMPLES_PER_SECOND // 2, SAMPLES_PER_SECOND, 2 * SAMPLES_PER_SECOND, 3 * SAMPLES_PER_SECOND):
        moved = np.linalg.norm(looks[lag:] - looks[:-lag], axis=1)
        moved -= _TURN_ALLOWANCE * np.linalg.norm(angles[lag:] - angles[:-lag], axis=1)
        seen = explained.cumsum()
        changed = (moved > limits.person_change) & (shots[at[lag:]] == shots[at[:-lag]])
        for first in np.flatnonzero(changed & (seen[lag:] == seen[:-lag])).tolist():
            # A fade begins before it shows, and ends after.
            fading[at[max(0, first - 1)] : at[min(first + lag + 1, len(at) - 1)] + 1] = True
            explained[first + 1 : first + lag + 1] = 1
    return fading
