"""Predictions as they are scored: merged by subject if that is asked for, and with even repeats."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dembench.benchmark.sample import Sample
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions

_MOST_EVENED_ROWS = 2_000_000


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
    if len(counts) * counts.max() > max(_MOST_EVENED_ROWS, int(counts.sum())):
        raise InputError(
            f"One id is in {counts.max()} repeats, and most are in far fewer. Score those repeats apart."
        )
    firsts = counts.cumsum() - counts
    return predictions.take((firsts[:, None] + np.arange(counts.max()) % counts[:, None]).ravel())
