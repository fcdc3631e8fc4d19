"""A made-up voice: a buzz in syllables, over the hiss of a room."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from dembench.core.arrays import Booleans, Floats
from dembench.core.files import atomic_writer
from dembench.curation.synthetic.behaviour import wander

SAMPLE_RATE = 16_000
_HARMONICS = 8
_ROOM = 0.002


@dataclass(frozen=True, eq=False)
class Voice:
    time: Floats
    pitch: Floats  # in hertz
    loudness: Floats  # as a share of full scale

    @property
    def voiced(self) -> Booleans:
        return self.loudness > 2 * _ROOM

    @classmethod
    def draw(cls, random: np.random.Generator, time: Floats, pitch: Floats) -> Voice:
        syllables = (0.6 + 0.5 * wander(random, time, 2.0, 4.0)).clip(0)
        return cls(time, pitch * np.exp(0.04 * wander(random, time, 0.3, 2.0)), _ROOM + 0.08 * syllables)


def write_voice(path: Path, voice: Voice, seconds: float, random: np.random.Generator) -> None:
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * np.cumsum(np.interp(time, voice.time, voice.pitch)) / SAMPLE_RATE
    buzz = sum(np.sin(number * phase) / number for number in range(1, _HARMONICS + 1))
    sound = buzz * np.interp(time, voice.time, voice.loudness - _ROOM) + random.normal(0, _ROOM, len(time))
    with atomic_writer(path) as file:
        wavfile.write(file, SAMPLE_RATE, (sound.clip(-1, 1) * 32767).astype(np.int16))
