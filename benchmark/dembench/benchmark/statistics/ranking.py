"""Metrics of the order of the scores, under many weightings of the units at once.

Rows are sorted once. A weighting then costs two running totals and no sorting.
"""

from collections.abc import Callable, Collection

import numpy as np

from dembench.core.arrays import Booleans, Floats, Integers

_ON_THE_CURVE = {"equal_error_rate", "sensitivity_at_specificity"}
RANKED = {"auroc", "average_precision", *_ON_THE_CURVE}
_SCAN_STEPS = 16


class Ranking:
    """Where each positive row stands among the rows of both kinds, from the highest score down."""

    def __init__(
        self, scores: Floats, positive: Booleans, units: Integers, names: Collection[str], specificity: float
    ) -> None:
        self._names, self._specificity = names, specificity
        order = np.argsort(-scores, kind="stable")
        ranks, positive, units = -scores[order], positive[order], units[order]
        self._positives, self._negatives = _Totals(units[positive]), _Totals(units[~positive])
        cases, controls = ranks[positive], ranks[~positive]
        above, down_to = (np.searchsorted(controls, cases, side) for side in ("left", "right"))
        self._tied = not np.array_equal(above, down_to) or bool((cases[1:] == cases[:-1]).any())
        # For each positive row, in the order in which its weight is stored: where the totals beside it are.
        stored = self._positives.stored_rows
        self._false_above = self._negatives.places(above)[stored]
        self._false = self._negatives.places(down_to)[stored]
        self._true = self._positives.places(np.searchsorted(cases, cases, "right"))[stored]
        # The corners of the ROC curve.
        levels = np.append(-np.inf, np.unique(ranks))
        self._corners = (
            self._negatives.places(np.searchsorted(controls, levels, "right")),
            self._positives.places(np.searchsorted(cases, levels, "right")),
        )

    def evaluate(self, counts: np.ndarray, kind: type) -> dict[str, Floats]:
        """`counts` is (units, weightings). Ties count as half."""
        weights = self._positives.weights(counts, kind)
        false_totals = self._negatives.running(self._negatives.weights(counts, kind))
        cases, controls = np.einsum("rw->w", weights).astype(np.float64), false_totals[-1].astype(np.float64)
        false = false_totals.take(self._false, axis=0)
        wrong_pairs = np.einsum("rw,rw->w", weights, false)
        if self._tied:
            above = np.einsum("rw,rw->w", weights, false_totals.take(self._false_above, axis=0))
            wrong_pairs = (wrong_pairs + above) / 2
        values = {"auroc": 1 - wrong_pairs / (cases * controls)}
        if RANKED.intersection(self._names) == {"auroc"}:
            return values

        true_totals = self._positives.running(weights.copy())
        true = true_totals.take(self._true, axis=0) if self._tied else true_totals
        false += true
        precision = np.divide(true, np.maximum(false, 1, out=false), out=false)
        values["average_precision"] = np.einsum("rw,rw->w", weights, precision) / cases
        if _ON_THE_CURVE.intersection(self._names):
            columns = np.arange(counts.shape[1])

            def corner(at: Integers) -> tuple[Floats, Floats]:
                false_rate = false_totals[self._corners[0][at], columns] / controls
                return false_rate, true_totals[self._corners[1][at], columns] / cases

            size = len(self._corners[0]), len(columns)
            values["equal_error_rate"] = _crossing(corner, lambda x, y: x + y - 1, *size)[0]
            allowed = 1 - self._specificity + 1e-9
            values["sensitivity_at_specificity"] = _crossing(corner, lambda x, _: x - allowed, *size)[1]
        return values


def _crossing(
    corner: Callable[[Integers], tuple[Floats, Floats]],
    excess: Callable[[Floats, Floats], Floats],
    corners: int,
    weightings: int,
) -> Floats:
    """Where `excess` passes zero, on the straight lines between the corners of each ROC curve."""
    low, high = np.zeros(weightings, np.intp), np.full(weightings, corners - 1)
    for _ in range(corners.bit_length()):
        middle = (low + high) // 2
        past = excess(*corner(middle)) > 0
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    before, after = np.array(corner(low)), np.array(corner(high))
    return np.asarray(before + (after - before) * excess(*before) / (excess(*before) - excess(*after)))


class _Totals:
    """Running totals of the weights of some rows.

    NumPy's cumsum adds one number at a time. Stored with every 16th row together, the same sums take a few
    additions of whole blocks, which are several times faster. Rows of weight 0 pad the front.
    """

    def __init__(self, units: Integers) -> None:
        self._padding = _SCAN_STEPS - len(units) % _SCAN_STEPS
        order = np.arange(self._padding + len(units)).reshape(-1, _SCAN_STEPS).T.ravel()
        self._place = np.argsort(order)
        self.stored_rows = (order - self._padding).clip(0)
        self._units = units[self.stored_rows]

    def places(self, rows: Integers) -> Integers:
        """Where the total of the first so many rows is."""
        return np.asarray(self._place[rows + self._padding - 1])

    def weights(self, counts: np.ndarray, kind: type) -> Floats:
        weights: Floats = counts.take(self._units, axis=0).astype(kind, copy=False)
        weights[self._place[: self._padding]] = 0
        return weights

    def running(self, weights: Floats) -> Floats:
        """In place."""
        blocks = weights.reshape(_SCAN_STEPS, -1, weights.shape[1])
        for step in range(1, _SCAN_STEPS):
            blocks[step] += blocks[step - 1]
        blocks[:, 1:] += blocks[-1, :-1].cumsum(axis=0)
        return weights
