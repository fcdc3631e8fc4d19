"""ROC and precision-recall curves with their bands, histograms and the threshold sweep, as points to draw."""

from dataclasses import dataclass, replace

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.estimate import wilson
from dembench.benchmark.statistics.resampling import Draws, resample
from dembench.core.arrays import Floats

_GRID = np.linspace(0, 1, 101)
_BAND_RESAMPLES = 400
_BINS = 20


@dataclass(frozen=True, eq=False)
class Curves:
    name: str  # of the class that is told from the rest
    prevalence: float
    roc: Floats  # (points, 2): false positive rate, sensitivity
    precision_recall: Floats  # (points, 2): sensitivity, precision; in the steps that average precision sums
    roc_band: Floats  # (points, 3): x, and the 95% limits at it
    precision_band: Floats

    @classmethod
    def of(cls, name: str, sample: Sample, at: int, draws: Draws) -> Curves:
        positive, level = sample.truth == at, np.unique(-sample.scores[:, at], return_inverse=True)[1]

        def totals(weights: np.ndarray) -> tuple[Floats, Floats]:
            true, false = (np.bincount(level, weights * rows).cumsum() for rows in (positive, ~positive))
            return true, false

        def on_grid(weights: np.ndarray) -> Floats:
            true, false = totals(weights)
            if not (true[-1] and false[-1]):
                return np.full((2, len(_GRID)), np.nan)
            sensitivity = (
                np.interp(_GRID * false[-1] + 1e-9, np.append(0, false), np.append(0, true)) / true[-1]
            )
            reached = np.searchsorted(true, np.maximum(_GRID * true[-1] - 1e-9, 1e-9))
            return np.array([sensitivity, true[reached] / (true[reached] + false[reached])])

        def resampled(random: np.random.Generator, size: int) -> dict[str, Floats]:
            return {
                "": np.stack(
                    [on_grid(counts[sample.units]) for counts in resample(sample, random, size).T], axis=-1
                )
            }

        drawn = replace(draws, count=_BAND_RESAMPLES).each_batch(len(sample), resampled)[""]
        drawn = np.concatenate(
            [drawn[..., np.isfinite(drawn[0, 0])], (own := on_grid(np.ones(len(sample))))[..., None]], axis=-1
        )
        low, high = np.quantile(drawn, [0.025, 0.975], axis=-1)
        # Where the curve is perfect, no resample differs.
        floor, ceiling = wilson(own, sample.count_units(positive))
        low, high = np.minimum(low, floor), np.maximum(high, ceiling)
        low[0, -1] = 1

        true, false = totals(np.ones(len(sample)))
        recall = np.append(0, true / true[-1])
        roc = np.column_stack([np.append(0, false / false[-1]), recall])
        steps = np.column_stack([recall.repeat(2)[1:-1], (true / (true + false)).repeat(2)])
        roc_band, precision_band = (
            np.column_stack([_GRID, *limits]) for limits in zip(low, high, strict=True)
        )
        return cls(name, float(positive.mean()), _thinned(roc), _thinned(steps), roc_band, precision_band)


@dataclass(frozen=True, eq=False)
class Sweep:
    """How the scores of two classes lie, and what each threshold would give."""

    edges: Floats
    shares: Floats  # (classes, bins): of each class's rows
    thresholds: Floats
    rates: dict[str, Floats]  # by metric, at each threshold

    @classmethod
    def of(cls, sample: Sample) -> Sweep:
        scores = sample.scores[:, 1]
        low, high = (0, 1) if sample.are_probabilities else (float(scores.min()), float(scores.max()))
        pad = max(1, abs(low)) / 2 if high - low <= 1e-9 * abs(low) else 0
        edges, thresholds = (np.linspace(low - pad, high + pad, count) for count in (_BINS + 1, len(_GRID)))
        classes = [np.sort(scores[sample.truth == at]) for at in (0, 1)]
        shares = np.array([np.histogram(each, edges)[0] / len(each) for each in classes])
        false, true = (len(each) - np.searchsorted(each, thresholds) for each in classes)
        rates: dict[str, Floats] = {
            "sensitivity": true / len(classes[1]),
            "specificity": 1 - false / len(classes[0]),
            "f1": 2 * true / (true + false + len(classes[1])),
        }
        return cls(edges, shares, thresholds, rates)


def _thinned(points: Floats) -> Floats:
    """Drop points that a plot could not tell apart, so a page stays small for any number of rows."""
    rounded = points.round(3)
    return np.asarray(rounded[np.append(True, np.diff(rounded, axis=0).any(axis=1))])
