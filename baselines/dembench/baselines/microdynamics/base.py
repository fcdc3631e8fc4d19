"""What every head shares: a recording's motion mix in sliding windows, and its alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dembench.baselines.fitted import Baseline
from dembench.baselines.microdynamics.alignment import FEWEST_RECORDINGS, Alignment, aligned
from dembench.baselines.microdynamics.composition import motion_mix, usual_activity, window_activity
from dembench.baselines.microdynamics.extraction import case_signals, prepare_signals
from dembench.baselines.microdynamics.signals import SignalSettings, baseline_rows
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.model import Case

# Keeps a baseline without a blink from making every later blink infinite. A share of the usual activity.
_LEAST_BASELINE = 0.1


@dataclass(kw_only=True)
class MixBaseline(Baseline[Floats], SignalSettings):
    """A recording's input has a row for each window and a share for each channel."""

    _prefix: ClassVar[str] = ""  # of its settings

    window_seconds: Annotated[float, Field(ge=0.2, le=3600)] = 6.0
    hop_seconds: Annotated[float, Field(gt=0, le=3600)] = 2.0
    scale: Literal["usual", "baseline"] = "usual"
    without: tuple[Literal["blink", "eyelid", "mouth", "brow", "gaze", "head"], ...] = ()
    alignment: Alignment = "none"
    seed: int = 0
    jobs: int | None = None
    progress: bool = False

    @property
    def _channels(self) -> list[str]:
        return [name for name in self.channel_names if name not in self.without]

    def __post_init__(self) -> None:
        if len(self._channels) < 2:
            raise InputError(f"A mix needs two channels. Name fewer in {self._prefix}without.")

    def _prepare(self, cases: Sequence[Case]) -> None:
        prepare_signals(cases, self.jobs, self.progress)

    def _read(self, case: Case) -> Floats | None:
        signals = case_signals(case, self)
        activity = window_activity(signals, self.window_seconds, self.hop_seconds)
        if not len(activity):
            return None
        unit = usual_activity(signals.channels)
        if self.scale == "baseline":
            early = signals.values[baseline_rows(signals, self.baseline_seconds)].mean(axis=0)
            unit = np.maximum(early, _LEAST_BASELINE * unit)
        return motion_mix((activity / unit)[:, [name not in self.without for name in signals.channels]])

    def _lacking(self) -> str:
        return f"whole window of {self.window_seconds:g} s with a face{' and sound' * self.prosody}"

    def _advice(self) -> str:
        return (
            f"Shorten the window, as with --set {self._prefix}window_seconds=1. "
            "Video under 4 frames a second gives no window."
        )

    def _align_to(self, source: Floats) -> None:
        """Call with the training set's features."""
        self._source = source if self.alignment != "none" else source[:0]
        self._targets: list[int] = []

    def _aligned(self, features: Floats) -> Floats:
        """The recordings that are predicted together are one target."""
        if self.alignment == "none":
            return features
        self._targets.append(len(features))
        return (
            aligned(features, self._source, self.alignment)
            if len(features) >= FEWEST_RECORDINGS
            else features
        )

    def describe(self) -> dict[str, Any]:
        found = super().describe()
        if self.alignment == "none":
            return found
        seen = sorted({size for size in self._targets if size >= FEWEST_RECORDINGS})
        if seen:
            found["notes"].append(
                f"Alignment ({self.alignment}) saw the unlabelled features of the sets that it predicted, "
                "so a prediction depends on the rest of its set."
            )
        if any(size < FEWEST_RECORDINGS for size in self._targets):
            found["notes"].append(f"A set of fewer than {FEWEST_RECORDINGS} recordings was not aligned.")
        return found | {"alignment": {"method": self.alignment, "unlabelled_set_sizes": seen}}
