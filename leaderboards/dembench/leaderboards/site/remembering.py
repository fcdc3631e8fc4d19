"""Predictions that an earlier build has read and found valid. Reading them anew is most of a rebuild."""

import json
from pathlib import Path

import numpy as np

from dembench.core.cache import Arrays, cache_file, cached
from dembench.core.files import sha256, text_sha256
from dembench.core.predictions import Predictions
from dembench.core.stored import versions
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.predicted import task_predictions

TABLES = "tables"
_OPTIONAL = ("decided", "repeats", "folds")


class _Invalid(Exception):
    pass


class Remembered:
    """Stands in for `task_predictions`, by the content of the file and of the task."""

    def __init__(self, board: Board) -> None:
        self._folder, version = board.private.path(), versions()
        self._keys = {task.name: text_sha256(json.dumps([version, vars(task)])) for task in board.tasks}
        self.used: set[Path] = set()

    def __call__(self, path: Path, task: BoardTask) -> tuple[Predictions | None, list[str]]:
        if not path.is_file():
            return task_predictions(path, task)
        self.used.add(file := cache_file(self._folder, TABLES, (self._keys[task.name], sha256(path))))
        try:
            kept = cached(file, lambda: _read(path, task))
        except _Invalid as invalid:
            return None, list(invalid.args)
        ids, scores, are_probabilities = kept["ids"].tolist(), kept["scores"], bool(kept["are_probabilities"])
        decided, repeats, folds = map(kept.get, _OPTIONAL)
        return Predictions(ids, task.classes, scores, are_probabilities, decided, repeats, folds), []


def _read(path: Path, task: BoardTask) -> Arrays:
    found, problems = task_predictions(path, task)
    if found is None:
        raise _Invalid(*problems)
    return {name: np.asarray(value) for name, value in vars(found).items() if value is not None}
