"""The recordings that one ranking rests on: a task's public ones, or its final ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from dembench.core.predictions import Predictions
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.organising.hidden import Hidden


@dataclass(frozen=True, eq=False)
class Split:
    task: BoardTask
    name: Literal["public", "final"]
    hidden: Hidden  # of this split alone

    def own(self, predictions: Predictions) -> Predictions:
        ids = set(self.hidden.labels.ids)
        return predictions.take(np.flatnonzero([key in ids for key in predictions.ids]))


def splits(board: Board, task: BoardTask, hidden: Hidden) -> Iterator[Split]:
    """Nothing is worked out on the final recordings until the board is closed. Then they come first."""
    final = pd.Index(task.ids).isin(task.final)
    if board.settings.closed and final.any():
        yield Split(task, "final", _part(hidden, np.flatnonzero(final)))
    yield Split(task, "public", _part(hidden, np.flatnonzero(~final)))


def _part(hidden: Hidden, rows: np.ndarray) -> Hidden:
    labels = hidden.labels.take(rows)
    units, kept_units = pd.factorize(labels.units)
    subjects, kept_subjects = pd.factorize(labels.subjects)
    renumbered = replace(
        labels,
        units=units,
        unit_names=[labels.unit_names[at] for at in kept_units.tolist()],
        subjects=subjects,
        subject_names=[labels.subject_names[at] for at in kept_subjects.tolist()],
        recording_count=len(rows),
    )
    levels = {name: [each[at] for at in rows] for name, each in hidden.levels.items()}
    return replace(hidden, labels=renumbered, levels=levels)
