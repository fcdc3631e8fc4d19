"""Predictions joined to their labels: the arrays that every statistic is worked out from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dembench.core.arrays import Booleans, Floats, Integers
from dembench.core.errors import InputError
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions

_MOST_EVENED_ROWS = 2_000_000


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
    def of(cls, predictions: Predictions, labels: Labels) -> "Sample":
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
        """The units of each label. One with several labels counts under the rarest of them."""
        if not self.stratified:
            return [np.arange(len(self.held))]
        stratum = np.where(self.held, self.held.sum(axis=0), np.inf).argmin(axis=1)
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

    def take(self, rows: Booleans | Integers) -> "Sample":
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

    def with_units(self, units: Integers) -> "Sample":
        return replace(self, units=np.unique(units, return_inverse=True)[1])

    def confidence(self) -> tuple[Floats, Booleans]:
        """The positive class's probability or, of more classes, the likeliest's; and whether it was so."""
        if self.class_count == 2:
            return self.scores[:, 1], self.truth == 1
        return self.scores.max(axis=1), self.scores.argmax(axis=1) == self.truth


def by_subject(predictions: Predictions, labels: Labels) -> tuple[Predictions, Labels]:
    """Mean scores, and the model's commonest decision, for each subject. Ties go to the higher mean score.

    A subject whose label changes has a row for each label.
    """
    _, first, merged = np.unique(labels.subjects * len(labels.classes) + labels.truth, True, True)
    of_row = merged[Sample.of(predictions, labels).recordings]
    repeats = np.zeros(len(of_row), int) if predictions.repeats is None else predictions.repeats
    _, leading, cell = np.unique(of_row * (repeats.max() + 1) + repeats, True, True)

    def means(values: np.ndarray) -> Floats:
        return (
            np.column_stack([np.bincount(cell, column) for column in values.T]) / np.bincount(cell)[:, None]
        )

    scores, decided = means(predictions.scores), None
    if predictions.decided is not None:
        votes = means(predictions.decided[:, None] == np.arange(len(labels.classes)))
        decided = np.where(votes == votes.max(axis=1, keepdims=True), scores, -np.inf).argmax(axis=1)
    subjects = labels.take(first)
    ids = [subjects.ids[at] for at in of_row[leading].tolist()]
    kept = predictions.take(leading)
    return replace(kept, ids=ids, scores=scores, decided=decided), subjects


def with_even_repeats(predictions: Predictions) -> Predictions:
    """Repeated holdouts test some recordings more often. The others go round again, to weigh the same."""
    if predictions.repeats is None:
        return predictions
    counts = np.bincount(pd.factorize(pd.Index(predictions.ids))[0])
    if len(counts) * counts.max() > max(_MOST_EVENED_ROWS, counts.sum()):
        raise InputError(
            f"One id is in {counts.max()} repeats, and most are in far fewer. Score those repeats apart."
        )
    firsts = counts.cumsum() - counts
    return predictions.take((firsts[:, None] + np.arange(counts.max()) % counts[:, None]).ravel())
