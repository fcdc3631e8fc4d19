"""Predictions joined to their labels: the arrays that every statistic is worked out from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dembench.core.arrays import Booleans, Floats, Integers
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions
from dembench.core.strata import rarest_held


@dataclass(frozen=True, eq=False)
class Sample:
    """A recording has a row for each repeat. They share its unit, so no one is counted twice."""

    truth: Integers
    units: Integers  # what is resampled, numbered from 0 without gaps
    scores: Floats  # (rows, classes)
    are_probabilities: bool
    decided: Integers | None
    recordings: Integers  # each row's place in the labels
    stratified: bool = True  # whether resampling keeps each label's number of units

    @classmethod
    def of(cls, predictions: Predictions, labels: Labels) -> Sample:
        rows = np.arange(len(labels.ids))
        if len(predictions.ids) != len(rows):
            rows = pd.Index(labels.ids).get_indexer(pd.Index(predictions.ids))
        scores, decided = predictions.scores, predictions.decisions()
        return cls(
            labels.truth[rows], labels.units[rows], scores, predictions.are_probabilities, decided, rows
        )

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def class_count(self) -> int:
        return int(self.scores.shape[1])

    @property
    def scored_classes(self) -> list[int]:
        """Of two classes the positive one is scored. Of more, each is, against the rest."""
        return [1] if self.class_count == 2 else list(range(self.class_count))

    @cached_property
    def held(self) -> Booleans:
        """(units, classes): whether a unit has a row of a class."""
        held = np.zeros((self.units.max() + 1, self.class_count), dtype=bool)
        held[self.units, self.truth] = True
        return held

    @cached_property
    def strata(self) -> list[Integers]:
        """The units of each label."""
        if not self.stratified:
            return [np.arange(len(self.held))]
        stratum = rarest_held(self.held)
        return [members for at in range(self.class_count) if len(members := np.flatnonzero(stratum == at))]

    def by_unit(self, values: np.ndarray) -> Floats:
        return np.asarray(np.bincount(self.units, values, len(self.held)), np.float64)

    def correlation(self, residuals: Floats, rows: Booleans) -> float:
        """Between the residuals of two of these rows of one unit, from 0 to 1."""
        sizes, sums, squares = (self.by_unit(each) for each in (rows, residuals * rows, residuals**2 * rows))
        # Each unit counts once, and its pairs of rows against its own spread.
        several = sizes > 1
        together = ((sums**2 - squares)[several] / (sizes * (sizes - 1))[several]).sum()
        spread = (squares[several] / sizes[several]).sum()
        return float(np.clip(together / spread, 0, 1)) if spread > 1e-12 else 1.0

    def expected_squares(self, residuals: Floats, rows: Booleans) -> Floats:
        """The variance of each unit's sum over these rows, which grows faster than its size."""
        sizes = self.by_unit(rows)
        return np.asarray(
            np.mean(residuals[rows] ** 2) * sizes * (1 + self.correlation(residuals, rows) * (sizes - 1))
        )

    def count_units(self, rows: Booleans) -> int:
        return int(np.count_nonzero(self.by_unit(rows)))

    def take(self, rows: Booleans | Integers) -> Sample:
        decided = None if self.decided is None else self.decided[rows]
        taken = Sample(
            self.truth[rows],
            self.units[rows],
            self.scores[rows],
            self.are_probabilities,
            decided,
            self.recordings[rows],
        )
        return taken.with_units(taken.units)

    def with_units(self, units: Integers) -> Sample:
        return replace(self, units=np.unique(units, return_inverse=True)[1])

    def confidence(self) -> tuple[Floats, Booleans]:
        """The positive class's probability or, of more classes, the likeliest's; and whether it was so."""
        if self.class_count == 2:
            return self.scores[:, 1], self.truth == 1
        return self.scores.max(axis=1), self.scores.argmax(axis=1) == self.truth
