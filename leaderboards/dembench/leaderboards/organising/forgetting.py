"""Taking recordings that left a task out of everything that a board keeps."""

import csv
import io
import shutil
from contextlib import suppress

from dembench.core.errors import InputError
from dembench.core.files import write_text
from dembench.core.predictions import PREDICTIONS
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.entry import entry_folders, file_problems
from dembench.leaderboards.entries.predicted import predictions_table
from dembench.leaderboards.sandbox.results import RUNS


def forget_others(board: Board, task: BoardTask) -> None:
    for folder in entry_folders(board):
        path = folder / task.name / PREDICTIONS
        if not file_problems(folder, board) and path.is_file():
            with suppress(InputError):  # `check` reports a table that cannot be read
                cells = predictions_table(path).cells
                text, staying = io.StringIO(), cells[cells["id"].isin(task.ids)]
                csv.writer(text, lineterminator="\n").writerows([list(cells), *staying.to_numpy().tolist()])
                write_text(path, text.getvalue())
    if board.private.path(RUNS, task.name).is_dir():
        shutil.rmtree(board.private.path(RUNS, task.name))
