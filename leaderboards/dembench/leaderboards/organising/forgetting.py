"""Moving what a board keeps to a task's new version, without the recordings that left."""

import csv
import io
from contextlib import suppress

import pandas as pd

from dembench.core.errors import InputError
from dembench.core.predictions import PREDICTIONS
from dembench.core.stored import refuse_newer_format
from dembench.core.tables import Table
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.entry import ENTRY, entry_folders, file_problems
from dembench.leaderboards.entries.predicted import predictions_table
from dembench.leaderboards.private import PRIVATE
from dembench.leaderboards.sandbox.results import RUNS


def moved_to_version(board: Board, before: BoardTask, task: BoardTask) -> dict[str, str | None]:
    """Each file's new content, by its path within the board. The models' results go."""
    changes: dict[str, str | None] = {f"{PRIVATE}/{RUNS}/{task.name}": None}
    for folder in entry_folders(board):
        path = folder / task.name / PREDICTIONS
        if not file_problems(folder, board) and path.is_file():
            refuse_newer_format(folder / ENTRY)
            with suppress(InputError):  # `check` reports a table that cannot be read
                cells = _meaning_kept(predictions_table(path), before, task)
                text, staying = io.StringIO(), cells[cells["id"].isin(task.ids)]
                csv.writer(text, lineterminator="\n").writerows([list(cells), *staying.to_numpy().tolist()])
                changes[path.relative_to(board.root).as_posix()] = text.getvalue()
    return changes


def _meaning_kept(table: Table, before: BoardTask, task: BoardTask) -> pd.DataFrame:
    """`score` and `probability` speak of the positive class, which may now be the other one."""
    if len(task.classes) != 2 or task.classes != before.classes[::-1]:
        return table.cells
    cells = table.cells.rename(columns={"probability": f"p_{before.classes[1]}"})
    return cells.assign(score=-table.numbers("score")) if "score" in table else cells
