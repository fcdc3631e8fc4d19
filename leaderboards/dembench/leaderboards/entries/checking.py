"""`check`: everything that is wrong with a board's entries, found without labels."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dembench.core.classes import name_key
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.files import PathLike
from dembench.core.pages import render
from dembench.core.predictions import PREDICTIONS, Predictions
from dembench.core.stored import read_document
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.entry import (
    ENTRY,
    MODEL,
    ONNX,
    Entry,
    Submission,
    entry_folders,
    file_problems,
    folder_name,
    listing,
    text_problems,
)
from dembench.leaderboards.entries.predicted import task_predictions
from dembench.leaderboards.organising.hidden import Sources, find_labels, given_for, read_hidden

type Reader = Callable[[Path, BoardTask], tuple[Predictions | None, list[str]]]


@dataclass(eq=False)
class Inspected:
    folder: Path
    entry: Entry | None = None
    problems: list[str] = field(default_factory=list)  # with the whole entry
    task_problems: dict[str, list[str]] = field(default_factory=dict)
    predictions: dict[str, Predictions] = field(default_factory=dict)

    @property
    def every_problem(self) -> list[str]:
        """With paths from the entry's own folder, wherever that lies."""
        found = [*self.problems, *(each for task in self.task_problems.values() for each in task)]
        return [problem.replace(f"{self.folder}{os.sep}", "") for problem in found]

    def is_valid_for(self, task: str) -> bool:
        entered = self.entry is not None and task in self.entry.tasks
        return entered and not self.problems and not self.task_problems[task]


@dataclass(frozen=True)
class Check:
    entries: dict[str, list[str]]  # the problems of each, by its folder

    @property
    def passed(self) -> bool:
        return not any(self.entries.values())

    def to_markdown(self) -> str:
        return render("dembench.leaderboards", "check.md", check=self)


def check(board: PathLike, *, labels: Sources = None) -> Check:
    """No labels are needed. Any that are given are compared with the board."""
    opened = Board.open(board)
    compare_labels(opened, labels)
    return Check({found.folder.name: found.every_problem for found in inspect_all(opened)})


def compare_labels(board: Board, labels: Sources) -> None:
    for task in board.tasks:
        if given_for(labels, board, task) is not None:
            read_hidden(board, task, find_labels(board, task, labels))


def inspect_all(board: Board, read: Reader = task_predictions) -> list[Inspected]:
    found = [inspect(folder, board, read) for folder in entry_folders(board)]
    entries = [each.entry for each in found if each.entry]
    for each in found:
        if each.entry:
            for task, problems in each.task_problems.items():
                problems += quota_problems(board, entries, each.entry.team, task)
    return found


def read_entry(folder: Path, board: Board) -> Inspected:
    """Only the entry's files and its own document are looked at."""
    found = Inspected(folder, problems=file_problems(folder, board))
    if not found.problems:
        try:
            found.entry = read_document(folder / ENTRY, Entry)
        except InputError as error:
            found.problems.append(str(error))
    return found


def inspect(folder: Path, board: Board, read: Reader = task_predictions) -> Inspected:
    found = read_entry(folder, board)
    if (entry := found.entry) is None:
        return found
    found.problems += text_problems(entry)
    if folder.name != folder_name(entry.name):
        found.problems.append(f"An entry of its name belongs in the folder {folder_name(entry.name)}.")
    if not entry.tasks:
        found.problems.append("It is for no task. Submit it again.")
    if strays := [file.path for file in listing(folder) if not _belongs(file.path, entry)]:
        found.problems.append(f"{examples(strays)} is no part of the entry. Remove it.")
    tasks = {task.name: task for task in board.tasks}
    for name, submission in entry.tasks.items():
        problems = [] if submission.attempts >= 1 else ["Its attempts must be 1 or more."]
        if name not in tasks:
            problems.append(f"The board has no task '{name}'. {suggestion(name, tasks)}")
        elif submission.kind != "predictions":
            problems += _model_problems(folder / name / MODEL, submission, tasks[name])
        elif tasks[name].ids or (folder / name).exists():  # a clone has none for a restricted task
            predictions, faults = read(folder / name / PREDICTIONS, tasks[name])
            problems += faults
            found.predictions |= {name: predictions} if predictions else {}
        found.task_problems[name] = problems
    return found


def quota_problems(board: Board, entries: Iterable[Entry], team: str, task: str) -> list[str]:
    used = sum(
        max(1, entry.tasks[task].attempts)
        for entry in entries
        if task in entry.tasks and name_key(entry.team) == name_key(team)
    )
    over = f"That makes {used} submissions to {task} by {team}, and a team may make {board.settings.quota}."
    return [over] if used > board.settings.quota else []


def _belongs(path: str, entry: Entry) -> bool:
    task, _, rest = path.partition("/")
    if task not in entry.tasks:
        return path == ENTRY
    return rest == PREDICTIONS if entry.tasks[task].kind == "predictions" else rest.startswith(f"{MODEL}/")


def _model_problems(folder: Path, submission: Submission, task: BoardTask) -> Iterator[str]:
    if not task.streams:
        why = "is cross-validated" if task.cross_validated else "has no release to take inputs from"
        yield f"Task {task.name} {why}, so it takes no models. Submit predictions."
        return
    if not submission.streams:
        yield f"Name what the model reads, with --stream. The choices are: {examples(task.streams, 20)}."
    for stream in submission.streams:
        if stream not in task.streams:
            yield f"Task {task.name} has no stream '{stream}'. {suggestion(stream, task.streams)}"
    if submission.kind == "onnx" and not (folder / ONNX).is_file():
        yield f"{folder / ONNX} is missing."
    if submission.kind == "command" and not (
        submission.command and "".join(submission.command).isprintable()
    ):
        yield "Its command must be one line of printable text, such as: python predict.py"
    if not folder.is_dir():
        yield f"{folder} is missing. A model needs at least one file."
