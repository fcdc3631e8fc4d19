"""95% intervals: a BCa bootstrap of subjects, widened to a score interval. docs/statistics.md derives them.

The bootstrap alone is too narrow with few subjects, and has no width at all for a perfect result.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from dembench.benchmark.sample import Sample
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.resampling import Draws, bootstrap, jackknife
from dembench.benchmark.statistics.score_limits import (
    Spread,
    auroc_variance,
    proportion_variance,
    score_limits,
)
from dembench.core.arrays import Floats

_TAILS = np.array([0.025, 0.975])
_ROUNDING = 1e-12
_CLASS_MEANS = ("balanced_accuracy", "f1_macro")
# Metrics that do not run from 0 to 1: a map onto that range, and the way back.
_SCALES: dict[str, tuple[Callable[[Floats], Floats], Callable[[float], float]]] = {
    "log_loss": (lambda loss: np.exp(-loss), lambda share: -math.log(max(share, 1e-16)) + 0.0),
    "calibration": (lambda gap: (gap + 1) / 2, lambda share: 2 * share - 1),
}


@dataclass(frozen=True, eq=False)
class Estimates:
    metrics: dict[str, Estimate]
    resampled: dict[str, Floats]


def estimate_metrics(
    sample: Sample, names: Collection[str], draws: Draws, settings: ScoreSettings
) -> Estimates:
    """A metric that the sample does not define is left out."""
    plain = settings.interval == "plain"
    sample = sample.with_units(sample.recordings) if plain else sample
    metrics = Metrics(sample, names, settings.specificity)
    observed, resampled = metrics.observed(), bootstrap(metrics, draws)
    if plain:
        limits = {name: np.nanquantile(resampled[name], _TAILS).tolist() for name in observed}
        return Estimates(
            {name: Estimate(value, *limits[name]) for name, value in observed.items()}, resampled
        )

    varied = [stratum for stratum in sample.strata if len(stratum) > 1]
    left_out, evidence = [jackknife(metrics, stratum) for stratum in varied], _Evidence.of(sample)
    estimates = {}
    for name, value in observed.items():
        to_share, from_share = _SCALES.get(name, (np.asarray, float))
        share = float(np.clip(to_share(np.array(value)), 0, 1))
        shares = to_share(resampled[name][np.isfinite(resampled[name])])
        influences = [_influence(to_share(values[name])) for values in left_out]
        spread = Spread.of(shares, influences, [len(stratum) for stratum in varied])
        # Resampling shows nothing of how a class varies if it has one unit, or is always right or wrong.
        blind = len(varied) < len(sample.strata) or (name in _CLASS_MEANS and evidence.has_uniform_class)
        ends = [
            *_bca(share, shares, influences),
            *score_limits(share, spread, *evidence.behind(name), blind),
        ]
        low, high = sorted(from_share(end) for end in (max(min(ends), 0.0), min(max(ends), 1.0)))
        estimates[name] = Estimate(min(max(value, low), high), low, high)
    return Estimates(estimates, resampled)


@dataclass(frozen=True)
class _Evidence:
    """Numbers of units. Of several classes, the smallest sets how far a result can be trusted."""

    units: int
    cases: int
    controls: int
    called: int
    has_uniform_class: bool

    @classmethod
    def of(cls, sample: Sample) -> _Evidence:
        weakest = 1 if sample.class_count == 2 else sample.held.sum(axis=0).argmin()
        cases, controls = (
            sample.count_units(rows) for rows in (sample.truth == weakest, sample.truth != weakest)
        )
        called = (
            0
            if sample.decided is None
            else min(sample.count_units(sample.decided == at) for at in sample.scored_classes)
        )
        right = np.asarray(sample.decided == sample.truth)
        uniform = any(len(np.unique(right[sample.truth == at])) == 1 for at in range(sample.class_count))
        return cls(len(sample.held), cases, controls, called, uniform)

    def behind(self, metric: str) -> tuple[Callable[[float], float], float]:
        """A model of the metric's variance, and the number of units that it rests on."""
        if metric == "auroc":
            return auroc_variance(self.cases, self.controls), 2 * min(self.cases, self.controls)
        if metric == "log_loss":  # rare large losses make the data's own variance less sure
            return proportion_variance(self.units), self.units / 4
        both = 4 * self.cases * self.controls / (self.cases + self.controls)
        count = {
            **dict.fromkeys(("average_precision", "f1", "sensitivity"), self.cases),
            **dict.fromkeys(("balanced_accuracy", "f1_macro", "equal_error_rate"), both),
            "sensitivity_at_specificity": min(self.cases, self.controls),
            "specificity": self.controls,
            "precision": self.called,
        }.get(metric, self.units)
        return proportion_variance(count), count


def _influence(left_out: Floats) -> Floats:
    """How far each unit pulls the metric. The squares sum to the stratum's share of the variance."""
    left_out = left_out[np.isfinite(left_out)]
    count = len(left_out)
    return np.asarray((left_out.mean() - left_out) * (count - 1) / count) if count else left_out


def _bca(value: float, draws: Floats, influences: Sequence[Floats]) -> list[float]:
    pulls = np.concatenate([[], *influences])
    squares = (pulls**2).sum()
    acceleration = (pulls**3).sum() / (6 * squares**1.5) if squares > _ROUNDING**2 else 0.0
    below = ((draws < value - _ROUNDING).mean() + (draws <= value + _ROUNDING).mean()) / 2
    bias = ndtri(np.clip(below, 1 / len(draws), 1 - 1 / len(draws)))
    shifted = bias + ndtri(_TAILS)
    return list(np.quantile(draws, ndtr(bias + shifted / (1 - acceleration * shifted))).tolist())
