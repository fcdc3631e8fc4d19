"""What `mesh-lstm` and `hog-lstm` share: clips that are read from disk as batches need them."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from torch import nn

from dembench.baselines.fitted import Usable
from dembench.baselines.prompt.clips import short_note
from dembench.baselines.prompt.extraction import Extraction
from dembench.baselines.prompt.network import LastStateLstm
from dembench.baselines.training.examples import Examples
from dembench.baselines.training.model import Count, DeepBaseline
from dembench.baselines.training.plan import Plan
from dembench.baselines.voting import owners_of
from dembench.core.arrays import Floats, Integers
from dembench.core.model import Case

_SAMPLE_FRAMES = 8192
_BATCH_BYTES = 600e6  # the paper's batch of HOG just fits
_KEPT_BYTES = 300e6  # a smaller set of clips is read only once
_VALUE_BYTES = 2


class Clip(NamedTuple):
    frames: int
    read: Callable[[slice], Floats]  # a row for each of these frames


@dataclass(kw_only=True)
class ClipLstm(DeepBaseline[list[Clip]]):
    frames: Annotated[int, Field(ge=0)]  # in a clip
    hidden: Annotated[int, Field(ge=1, le=4096)]
    clips: Count = 1  # at most, from each recording
    jobs: int | None = None

    @abstractmethod
    def _extraction_for(self, stream_sets: Sequence[Collection[str]]) -> Extraction:
        """It gives an array for each clip."""

    @abstractmethod
    def _clip(self, case: Case, name: str, extracted: Any) -> Clip: ...

    def _axes_of(self, centred: Floats) -> Floats | None:
        """What to project frames on, from a sample of the training set's. None keeps every value."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_short": []}

    def _choose_inputs(self, stream_sets: Sequence[Collection[str]]) -> None:
        self._extraction, self._short = self._extraction_for(stream_sets), list[str]()

    def describe(self) -> dict[str, Any]:
        described, batch = super().describe(), self._plan().batch_size
        described["notes"] += short_note(self._short, self.frames)
        if batch < min(self.batch_size, self._trained_clips):
            described["notes"].append(f"Batches were cut to {batch} clips, to fit in memory.")
        return described | {"stream": self._extraction.source}

    def _prepare(self, cases: Sequence[Case]) -> None:
        self._extraction.prepare(cases, self.jobs, self.progress)

    def _read(self, case: Case) -> list[Clip] | None:
        clips = [self._clip(case, *each) for each in self._extraction.read(case).items()]
        self._short += [case.id] * any(clip.frames < self.frames for clip in clips)
        return clips or None

    def _learn(self, train: Usable[list[Clip]]) -> None:
        clips = [clip for each in train.inputs for clip in each]
        self._longest, self._trained_clips = max(clip.frames for clip in clips), len(clips)
        clips = clips[:: -(-len(clips) // _SAMPLE_FRAMES)]
        each = _SAMPLE_FRAMES // len(clips)
        sample = np.concatenate(
            [clip.read(slice(None, None, -(-clip.frames // each))) for clip in clips], dtype=np.float32
        )
        self._mean = sample.mean(axis=0)
        sample -= self._mean
        self._scale, self._axes = np.float32(sample.std() or 1), self._axes_of(sample)
        self._width = len(self._mean) if self._axes is None else self._axes.shape[1]

    def _build(self, classes: int) -> nn.Module:
        return LastStateLstm(self._width, self.hidden, classes)

    def _plan(self) -> Plan:
        fitting = max(1, int(_BATCH_BYTES / (self._longest * self._width * _VALUE_BYTES)))
        return replace(super()._plan(), batch_size=min(self.batch_size, fitting), balanced=True)

    def _examples(self, inputs: Sequence[list[Clip]]) -> Examples:
        clips = [clip for each in inputs for clip in each]
        lengths = np.array([clip.frames for clip in clips])

        def scaled(number: int) -> Floats:
            centred = clips[number].read(slice(None)) - self._mean
            values = centred / self._scale if self._axes is None else centred @ self._axes
            return np.asarray(values.clip(-1e4, 1e4), np.float16)

        read = cache(scaled) if lengths.sum() * self._width * _VALUE_BYTES < _KEPT_BYTES else scaled

        def fetch(numbers: Integers) -> tuple[Floats, Integers]:
            longest = lengths[numbers].max()
            batch = np.zeros((len(numbers), longest, self._width), np.float16)
            for row, number in zip(batch, numbers.tolist(), strict=True):
                row[-lengths[number] :] = read(number)
            return batch, longest - lengths[numbers]

        return Examples(fetch, owners_of(inputs))
