"""An entry's predictions, read with every fault found at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from dembench.core.arrays import Booleans
from dembench.core.errors import InputError
from dembench.core.predictions import (
    COLUMNS,
    Predictions,
    read_decisions,
    read_numbering,
    read_predictions,
    read_scores,
    row_places,
)
from dembench.core.tables import Table, TableSource, read_table
from dembench.leaderboards.board import BoardTask


@dataclass(frozen=True, eq=False)
class _Patient(Table):
    """A table that notes what it would refuse, and reads on."""

    problems: list[str] = field(default_factory=list)

    def refuse(self, bad: Booleans | pd.Series[bool], column: str, problem: str, fix: str) -> None:
        self.attempt(partial(super().refuse, bad, column, problem, fix))

    def attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except InputError as error:
            self.problems.append(str(error))


def predictions_table(source: TableSource) -> Table:
    return read_table(source, "predictions", COLUMNS, required=("id",))


def task_predictions(source: TableSource, task: BoardTask) -> tuple[Predictions | None, list[str]]:
    """The predictions, or else what is wrong with them."""
    if not task.ids:
        return None, [
            f"Task {task.name} is restricted, so predictions for it may not be put in git. "
            "Send them to the organiser, or submit a model."
        ]
    try:
        found = read_predictions(source, task.ids, task.classes, repeats=task.repeats > 1)
    except InputError as error:
        return None, _every_problem(source, task) or [str(error)]
    most = pd.Series(found.ids).value_counts().max() if task.repeats > 1 else 1
    if most not in (1, task.repeats):
        return None, [f"The predictions have {most} repeats, and {task.name} has {task.repeats}. Run on it."]
    return found, []


def _every_problem(source: TableSource, task: BoardTask) -> list[str]:
    try:
        table = _Patient(**vars(predictions_table(source)))
    except InputError:
        return []
    repeat = read_numbering(table, "repeat") if task.repeats > 1 and "repeat" in table else None
    table.attempt(lambda: row_places(table, task.ids, repeat))
    if len(table.problems) > 1 and "It also has" in table.problems[-2]:
        table.problems.pop()  # the missing ids were named beside the unknown ones
    with np.errstate(all="ignore"):
        table.attempt(lambda: read_scores(table, task.classes))
        if "prediction" in table:
            table.attempt(lambda: read_decisions(table, task.classes))
    return table.problems
