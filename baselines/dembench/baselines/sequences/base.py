"""What the sequence baselines share: windows of the signals, scaled by the training set."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from torch import nn

from dembench.baselines.fitted import Usable
from dembench.baselines.microdynamics.extraction import case_signals, prepare_signals
from dembench.baselines.microdynamics.signals import GRID_HZ, SignalSettings
from dembench.baselines.sequences.layers import RandomStart
from dembench.baselines.training.examples import Examples
from dembench.baselines.training.model import DeepBaseline
from dembench.baselines.training.plan import Plan
from dembench.baselines.voting import owners_of
from dembench.baselines.windows import frame_windows
from dembench.core.arrays import Floats, Integers
from dembench.core.model import Case

# The signals are smooth, so a step is the mean of this many rows: 15 steps a second, at half the cost.
_ROWS_PER_STEP = 2


class Windowed(NamedTuple):
    signals: Floats  # (rows, channels)
    starts: Integers  # the first row of each window


@dataclass(kw_only=True)
class SequenceBaseline(DeepBaseline[Windowed], SignalSettings):
    """A recording's probability is the mean of its windows'."""

    window_seconds: Annotated[float, Field(ge=0.5, le=120)] = 6.0
    hop_seconds: Annotated[float, Field(gt=0, le=3600)] = 2.0
    jobs: int | None = None

    @abstractmethod
    def _architecture(self, classes: int) -> nn.Module: ...

    @property
    def _steps(self) -> int:
        return round(self.window_seconds * GRID_HZ / _ROWS_PER_STEP)

    @property
    def _channels(self) -> int:
        return len(self._usual)

    def _prepare(self, cases: Sequence[Case]) -> None:
        prepare_signals(cases, self.jobs, self.progress)

    def _read(self, case: Case) -> Windowed | None:
        signals, hop = case_signals(case, self), max(1, self.hop_seconds * GRID_HZ)
        windows = frame_windows(signals, self._steps * _ROWS_PER_STEP, hop, gap_seconds=0)
        return Windowed(signals.values, np.array([each.start for each in windows])) if windows else None

    def _lacking(self) -> str:
        return f"whole window of {self.window_seconds:g} s"

    def _advice(self) -> str:
        return "Shorten the window, as with --set window_seconds=2."

    def _build(self, classes: int) -> nn.Module:
        return nn.Sequential(RandomStart(), self._architecture(classes))

    def _plan(self) -> Plan:
        return replace(super()._plan(), balanced=True)  # one class may have far longer clips

    def _learn(self, train: Usable[Windowed]) -> None:
        """Activity is never negative and has a long tail, so it is scaled on a logarithm."""
        rows = np.concatenate([each.signals for each in train.inputs])
        self._usual = np.nanmean(rows, axis=0, dtype=np.float64).clip(1e-6)
        compressed = np.log1p(rows / self._usual)
        self._centre, self._spread = np.nanmean(compressed, axis=0), np.nanstd(compressed, axis=0).clip(0.1)

    def _examples(self, inputs: Sequence[Windowed]) -> Examples:
        rows = np.log1p(np.concatenate([each.signals for each in inputs]) / self._usual)
        scaled = ((rows - self._centre) / self._spread).astype(np.float32)
        owners = owners_of(each.starts for each in inputs)
        offsets = np.cumsum([0, *(len(each.signals) for each in inputs)])
        starts = np.concatenate([each.starts for each in inputs]) + offsets[owners]
        within = np.arange(self._steps * _ROWS_PER_STEP).reshape(self._steps, _ROWS_PER_STEP)
        return Examples(lambda chosen: scaled[starts[chosen, None, None] + within].mean(axis=2), owners)
