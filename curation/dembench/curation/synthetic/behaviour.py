"""How a made-up person moves: blinks, gaze, speech, brows and head."""

from dataclasses import dataclass

import numpy as np

from dembench.core.arrays import Floats

_BLINK_SECONDS = 0.28


@dataclass(frozen=True)
class Habits:
    """A person's typical amount of each movement, as a multiple of the average person's."""

    blink_rate: float = 1.0
    gaze: float = 1.0
    speech: float = 1.0
    brows: float = 1.0
    head: float = 1.0

    @classmethod
    def draw(cls, random: np.random.Generator, effect: float) -> Habits:
        """The planted effect is a wandering gaze with less speech movement. It is no claim about dementia."""
        planted = effect * np.array([0.0, 0.75, -0.35, 0.0, 0.0])
        return cls(*np.exp(planted + random.normal(0, 0.14, planted.size)).tolist())


@dataclass(frozen=True, eq=False)
class Motion:
    """The true state of the face in each frame."""

    time: Floats
    blinks: Floats  # the time at which each blink is deepest
    eyes_open: Floats  # from 0 to 1
    gaze: Floats  # (frames, 2): right and down, where 1 is the corner of the eye
    mouth_open: Floats  # from 0 to 1
    brows: Floats  # (frames, 2): how far the brow on the picture's left and right is raised
    head: Floats  # (frames, 3): pitch, yaw and roll in degrees

    @classmethod
    def draw(cls, random: np.random.Generator, habits: Habits, seconds: float, fps: float) -> Motion:
        time = np.arange(round(seconds * fps)) / fps
        blinks = _events(random, seconds, mean_gap=3.3 / habits.blink_rate, min_gap=0.6)
        eyes_open = np.ones_like(time)
        for blink in blinks:
            closing = np.abs(time - blink) < _BLINK_SECONDS / 2
            eyes_open[closing] = np.sin(np.pi * (time[closing] - blink) / _BLINK_SECONDS) ** 2

        saccades = _events(random, seconds, mean_gap=0.9, min_gap=0.3)
        targets = random.normal(0, [0.25 * habits.gaze, 0.08 * habits.gaze], (len(saccades) + 1, 2))
        gaze = targets[np.searchsorted(saccades, time)].clip(-1, 1)

        # Someone with less speech movement also pauses more, up to half of the time.
        talking = (max(0, 2 * habits.speech - 1) + wander(random, time, 0.1, 0.4)).clip(0, 1)
        syllables = (0.5 + 0.35 * wander(random, time, 2.0, 4.0)).clip(0, 1)
        together = wander(random, time, 0.1, 0.8)
        return cls(
            time=time,
            blinks=blinks,
            eyes_open=eyes_open,
            gaze=gaze,
            mouth_open=(0.6 * habits.speech * talking * syllables).clip(0, 1),
            brows=0.25
            * habits.brows
            * np.column_stack([together + wander(random, time, 0.1, 0.8) for _ in "lr"]),
            head=2.5 * habits.head * np.column_stack([wander(random, time, 0.1, 0.9) for _ in "pyr"]),
        )


def _events(random: np.random.Generator, seconds: float, mean_gap: float, min_gap: float) -> Floats:
    gaps = min_gap + random.gamma(2, max(mean_gap - min_gap, 0.1) / 2, int(seconds / min_gap) + 1)
    times = np.cumsum(gaps)
    return times[times < seconds - min_gap / 2]


def wander(random: np.random.Generator, time: Floats, low_hz: float, high_hz: float) -> Floats:
    """Smooth noise with unit variance: a sum of sines within a band."""
    count = 12
    hertz, phase = random.uniform(low_hz, high_hz, count), random.uniform(0, 2 * np.pi, count)
    return np.asarray(np.sin(2 * np.pi * time[:, None] * hertz + phase).sum(axis=1) * np.sqrt(2 / count))
