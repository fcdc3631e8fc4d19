"""The RBF support vector machine that scikit-learn's SVC fits, quicker on subsets of the same points.

Like SVC it moves two weights at a time, chosen by second-order gain (Fan, Chen and Lin 2005), and stops at
the same tolerance. Unlike SVC it keeps its kernel values and its solution from one fit to the next.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.linalg.blas import saxpy

from dembench.core.arrays import Booleans, Floats, Integers

_TOLERANCE = 1e-3
_KERNEL_BYTES = 2**30
_ROWS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Svm:
    vectors: Floats
    weights: Floats  # of each vector, with its class's sign
    bias: float
    gamma: float

    def decision(self, points: Floats) -> Floats:
        """Above 0 for the positive class."""
        rows, columns = _factors(points, self.vectors, self.gamma)
        blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return np.concatenate([cv2.exp(block @ columns) @ self.weights for block in blocks]) + self.bias


class SvmSolver:
    def __init__(self, points: Floats, positive: Booleans, gamma: float) -> None:
        self._points, self._gamma, self._signs = points, gamma, np.where(positive, 1.0, -1.0)
        rows, columns = _factors(points, points, gamma)
        self._row = lru_cache(_KERNEL_BYTES // (4 * len(points)))(
            lambda at: cv2.exp(rows[at : at + 1] @ columns)[0]
        )
        self._start: tuple[Floats, Floats] = np.zeros(len(points)), self._signs

    def fit(self, costs: Floats) -> tuple[Svm, Floats]:
        """The machine, and its decision at every point. `costs` is C for each, and 0 leaves a point out.

        Later fits start from the first one's solution.
        """
        low, high = np.minimum(self._signs * costs, 0), np.maximum(self._signs * costs, 0)
        weights = _balanced(self._start[0].clip(low, high))
        errors = self._start[1] - self._weighted(weights - self._start[0])  # sign less decision, before bias
        while True:
            can_rise, can_fall = weights < high, weights > low
            most, least = errors[can_rise].max(), errors[can_fall].min()
            if most - least < _TOLERANCE:
                break
            # Only points that are out of order with some other one need to move.
            chosen = np.flatnonzero((can_rise & (errors > least)) | (can_fall & (errors < most)))
            enough = max((most - least) / 4, 0.8 * _TOLERANCE)
            before = weights.copy()
            weights[chosen] = self._improved(chosen, errors, weights, low, high, enough)
            errors -= self._weighted(weights - before)
        if not self._start[0].any():
            self._start = weights, errors
        free, used = can_rise & can_fall, weights != 0
        bias = float(errors[free].mean() if free.any() else (most + least) / 2)
        return Svm(self._points[used], weights[used], bias, self._gamma), self._signs - errors + bias

    def _weighted(self, weights: Floats) -> Floats:
        """The weighted sum of the kernel's rows. Short runs of it are summed in single precision."""
        total, used = np.zeros(len(weights)), np.flatnonzero(weights)
        for first in range(0, len(used), _ROWS_AT_ONCE):
            part, run = np.zeros(len(weights), np.float32), used[first : first + _ROWS_AT_ONCE]
            for at, weight in zip(run.tolist(), weights[run].tolist(), strict=True):
                part = saxpy(self._row(at), part, len(part), weight)  # type: ignore[call-arg]
            total += part
        return total

    def _improved(
        self, chosen: Integers, errors: Floats, weights: Floats, low: Floats, high: Floats, enough: float
    ) -> list[float]:
        """The chosen points' weights, moved until no pair's errors are out of order by `enough`."""
        errors = errors[chosen].astype(np.float32)
        at_top = np.where(weights < high, 0, -np.inf)[chosen].astype(np.float32)
        at_bottom = np.where(weights > low, 0, np.inf)[chosen].astype(np.float32)
        now: list[float] = weights[chosen].tolist()
        lows, highs, places, count = low[chosen].tolist(), high[chosen].tolist(), chosen.tolist(), len(chosen)
        while True:
            rising = errors + at_top
            up = int(rising.argmax())
            drops, near = rising[up] - (errors + at_bottom), self._row(places[up]).take(chosen)
            distances = np.maximum(1 - near, 1e-6)
            down = int((drops / np.sqrt(distances)).argmax())
            if drops[down] < enough and drops.max() < enough:
                return now
            room_up, room_down = highs[up] - now[up], now[down] - lows[down]
            step = min(drops.item(down) / (2 * distances.item(down)), room_up, room_down)
            now[up], now[down], at_bottom[up], at_top[down] = now[up] + step, now[down] - step, 0, 0
            if step == room_up:
                now[up], at_top[up] = highs[up], -np.inf
            if step == room_down:
                now[down], at_bottom[down] = lows[down], np.inf
            # SciPy takes these by position, though its stubs do not say so.
            errors = saxpy(near, errors, count, -step)  # type: ignore[call-arg]
            errors = saxpy(self._row(places[down]).take(chosen), errors, count, step)  # type: ignore[call-arg]


def _factors(rows: Floats, columns: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Two matrices whose product is minus gamma times the squared distances."""
    row_squares, column_squares = (-gamma * np.square(each).sum(axis=1) for each in (rows, columns))
    return (
        np.column_stack([2 * gamma * rows, row_squares, np.ones(len(rows))]).astype(np.float32, "C"),
        np.vstack([columns.T, np.ones(len(columns)), column_squares]).astype(np.float32, "C"),
    )


def _balanced(weights: Floats) -> Floats:
    """With the heavier class's first weights taken away, so that all sum to 0."""
    heavier = np.sign(weights.sum())
    sizes = (heavier * weights).clip(0)
    return np.asarray(weights - heavier * (abs(weights.sum()) - (sizes.cumsum() - sizes)).clip(0, sizes))
