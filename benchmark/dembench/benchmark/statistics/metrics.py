"""Every metric under many weightings of the units at once. A resample is a count for each unit."""

from collections.abc import Collection
from itertools import accumulate, pairwise

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.ranking import RANKED, Ranking
from dembench.core.arrays import Floats

TITLES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "f1_macro": "Macro F1",
    "f1_weighted": "Weighted F1",
    "equal_error_rate": "Equal error rate",
    "sensitivity_at_specificity": "Sensitivity at fixed specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "selection_rate": "Selection rate",
    "calibration": "Predicted less observed",
}
LOWER_IS_BETTER = ("brier", "log_loss", "equal_error_rate")
REPORTED = tuple(name for name in TITLES if name not in ("ppv", "npv", "selection_rate", "calibration"))
HEADLINE = ("auroc", "average_precision", "brier", "f1", "accuracy")
_SMALLEST_PROBABILITY = np.finfo(np.float64).eps  # as in scikit-learn
# Single precision counts exactly to 16 million, and rounds far less than so large a resample varies.
_SINGLE_PRECISION_ROWS = range(2_000, 8_000_000)


class Metrics:
    """Called with counts (units, weightings), it gives each of `names` that the predictions allow.

    A value that a weighting leaves undefined is NaN.
    """

    def __init__(self, sample: Sample, names: Collection[str], specificity: float = 0.9) -> None:
        self.sample, self._names = sample, names
        ranked = RANKED & set(names) and sample.held.any(axis=0).all()
        self._rankings = [
            Ranking(sample.scores[:, at], sample.truth == at, sample.units, names, specificity)
            for at in (sample.scored_classes if ranked else ())
        ]
        # The other metrics are ratios of sums over rows, so each unit's sums are taken first.
        terms = _terms(sample) if set(names) - RANKED else {}
        bounds = pairwise(accumulate(map(len, terms.values()), initial=0))
        self._slices = {name: slice(*pair) for name, pair in zip(terms, bounds, strict=True)}
        by_unit = np.array([sample.by_unit(row) for rows in terms.values() for row in rows])
        self._by_unit = {np.float64: by_unit, np.float32: by_unit.astype(np.float32)}

    def __call__(self, counts: np.ndarray, *, exact: bool = True) -> dict[str, Floats]:
        kind = np.float32 if not exact and len(self.sample) in _SINGLE_PRECISION_ROWS else np.float64
        with np.errstate(invalid="ignore", divide="ignore"):
            ranked, values = [ranking.evaluate(counts, kind) for ranking in self._rankings], {}
            if self._slices:
                sums = (self._by_unit[kind] @ counts.astype(kind, copy=False)).astype(np.float64)
                values = _from_sums({name: sums[rows] for name, rows in self._slices.items()}, self.sample)
        values |= {
            name: np.mean([each[name] for each in ranked], axis=0) for name in (ranked[0] if ranked else ())
        }
        return {name: values[name] for name in self._names if name in values}

    def observed(self) -> dict[str, float]:
        """Those that the sample itself defines."""
        values = self(np.ones((len(self.sample.held), 1), np.uint8))
        return {name: float(value[0]) for name, value in values.items() if np.isfinite(value[0])}


def _terms(sample: Sample) -> dict[str, np.ndarray]:
    """Each is (some, rows)."""
    truth = np.arange(sample.class_count)[:, None] == sample.truth
    terms = {"true": truth}
    if sample.are_probabilities:
        scored = sample.scored_classes
        given = sample.scores[np.arange(len(sample)), sample.truth] / sample.scores.sum(axis=1)
        predicted, happened = sample.confidence()
        terms["losses"] = np.array(
            [
                ((sample.scores.T[scored] - truth[scored]) ** 2).mean(axis=0),
                -np.log(given.clip(_SMALLEST_PROBABILITY)),
                predicted - happened,
            ]
        )
    if sample.decided is not None:
        terms["called"] = np.arange(sample.class_count)[:, None] == sample.decided
        terms["hits"] = truth & terms["called"]
    return terms


def _from_sums(sums: dict[str, Floats], sample: Sample) -> dict[str, Floats]:
    true, scored = sums["true"], sample.scored_classes
    rows, values = true.sum(axis=0), {}
    if "losses" in sums:
        values["brier"], values["log_loss"], values["calibration"] = sums["losses"] / rows
    if "called" in sums:
        called, hits = sums["called"], sums["hits"]
        recall, f1 = hits / true, 2 * hits / (true + called)
        values |= {
            "accuracy": hits.sum(axis=0) / rows,
            "balanced_accuracy": recall.mean(axis=0),
            "sensitivity": recall[scored].mean(axis=0),
            "specificity": (1 - (called - hits) / (rows - true))[scored].mean(axis=0),
            "precision": (hits / called)[scored].mean(axis=0),
            "f1": f1[scored].mean(axis=0),
            "f1_macro": f1.mean(axis=0),
            "f1_weighted": (f1 * true).sum(axis=0) / rows,
        }
        if sample.class_count == 2:
            values["selection_rate"] = called[1] / rows
    return values
