"""The gate's checks: for each frame a measured value, and the setting that limits it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Booleans, Floats
from dembench.curation.gate.inspection import SLOW_GLANCES, Inspection
from dembench.curation.gate.runs import nearest, running_median, runs, windows
from dembench.curation.settings import GateSettings

_SAMPLE_REACH = 1  # a fault counts once it shows in two of three samples, so a nod passes
_EYES_REACH = 2  # and so does a glance aside
_LIVELY_STEP = 0.02  # eye distances
_REPEAT_CHANGE = 0.2  # of the largest change nearby


@dataclass(frozen=True, eq=False)
class Check:
    code: str
    measure: str
    setting: str  # begins with min_ or max_
    values: Floats  # NaN where nothing was measured

    def failing(self, limits: GateSettings) -> Booleans:
        limit = getattr(limits, self.setting)
        return np.asarray(self.values < limit if self.setting.startswith("min_") else self.values > limit)


def checks(inspection: Inspection, shots: np.ndarray, fps: float, limits: GateSettings) -> Iterator[Check]:
    """`shots` numbers each frame's shot: a stretch with a face and without a cut."""
    frames, samples = inspection.frames, inspection.samples
    reach = max(1, min(round(fps / 2), 30))

    def steady(values: Floats) -> Floats:
        return running_median(values, reach)

    def sampled(name: str, reach: int = _SAMPLE_REACH) -> Floats:
        if not len(samples):
            return np.full(len(frames), np.nan)
        return running_median(samples[name], reach)[nearest(samples["time"], frames["time"])]

    yield Check("face_too_small", "eye distance in pixels", "min_eye_pixels", steady(frames["eye_pixels"]))
    yield Check(
        "second_face", "second face's relative size", "max_second_face", _second_face(inspection, shots)
    )
    yield Check("head_pose", "yaw in degrees", "max_yaw", steady(np.abs(frames["yaw"])))
    yield Check("head_pose", "pitch in degrees", "max_pitch", steady(np.abs(frames["pitch"])))
    yield Check(
        "eyes_covered", "contrast of the eyes", "min_eye_contrast", sampled("eye_contrast", _EYES_REACH)
    )
    yield Check("mouth_covered", "contrast of the lips", "min_mouth_contrast", sampled("mouth_contrast"))
    yield Check("blur", "sharpness", "min_sharpness", sampled("sharpness"))
    yield Check("compression", "H.264 quantiser", "max_quantiser", sampled("quantiser"))
    yield Check("compression", "blockiness", "max_blockiness", sampled("blockiness"))
    yield Check("underexposed", "face's brightest grey level", "min_highlights", sampled("highlights"))
    yield Check("overexposed", "share of the face that is white", "max_burnt_share", sampled("burnt_share"))
    yield Check("unstable_tracking", "jitter in eye distances", "max_jitter", steady(frames["jitter"]))
    yield Check("still_photo", "motion beyond a flat picture's", "min_life", _life(inspection, shots, limits))
    yield Check("low_frame_rate", "rate of new frames", "min_fps", _frame_rate(frames, fps, reach))


def _second_face(inspection: Inspection, shots: np.ndarray) -> Floats:
    """The larger of what the searches before and after saw, within the shot."""
    time, glances = inspection.frames["time"], inspection.glances
    searches = glances[np.isfinite(glances["second_face"])]
    if not len(searches):
        return np.full(len(time), np.nan)
    searched_shots = shots[nearest(time, searches["time"])]
    after = np.searchsorted(searches["time"], time).clip(max=len(searches) - 1)
    seen = (
        np.where(searched_shots[at] == shots, searches["second_face"][at], 0)
        for at in (after, (after - 1).clip(0))
    )
    return np.asarray(np.maximum(*seen))


def _life(inspection: Inspection, shots: np.ndarray, limits: GateSettings) -> Floats:
    """The most life in each lifeless stretch that fills its shot or outlasts gate.still_seconds."""
    glances = inspection.glances
    at = nearest(inspection.frames["time"], glances["time"])
    glanced_shots = shots[at]
    same_shot = np.diff(glanced_shots, prepend=-1, append=-1) == 0  # as the glance before
    long_in_shot = glanced_shots == glanced_shots[(np.arange(len(at)) - SLOW_GLANCES).clip(0)]
    lives = np.maximum(glances["life"], np.where(long_in_shot, glances["slow_life"], 0))
    values = np.full(len(shots), np.nan)
    for run in runs(same_shot[:-1] & (lives < limits.min_life)):
        first, last = run.start - 1, run.stop - 1
        if not same_shot[first] and not same_shot[last + 1]:
            values[shots == glanced_shots[first]] = lives[run].max()
        elif glances["time"][last] - glances["time"][first] >= limits.still_seconds:
            values[at[first] : at[last] + 1] = lives[run].max()
    return values


def _frame_rate(frames: np.ndarray, fps: float, reach: int) -> Floats:
    """The rate of the timestamps, less the frames that only repeat the one before.

    Repeats are judged while the face moves, since a still person's frames are nearly the same anyway.
    """
    steps = np.diff(frames["time"], prepend=np.nan)
    near = max(1, reach // 2)
    lively = windows(np.nan_to_num(frames["feature_step"]), near).max(axis=1) > _LIVELY_STEP
    # The third largest, so that a cut does not make its neighbours look like repeats.
    usual = np.partition(windows(frames["change"], reach), -3, axis=1)[:, -3]
    fresh = frames["change"] >= _REPEAT_CHANGE * usual
    fresh_share = fresh[lively].mean() if lively.sum() >= fps else 1
    return np.asarray(fresh_share / running_median(steps, reach))
