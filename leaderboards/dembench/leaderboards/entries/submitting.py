"""`submit`: adding predictions, a run or a model to a board."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

import pandas as pd

from dembench.benchmark.running.saving import PROVENANCE
from dembench.core.committing import finish_commit
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike, write_text
from dembench.core.predictions import PREDICTIONS
from dembench.core.stored import read_document, write_document
from dembench.core.tables import TableSource
from dembench.leaderboards.board import ENTRIES, Board, BoardTask
from dembench.leaderboards.entries.admitting import install, review, staging
from dembench.leaderboards.entries.checking import compare_labels, read_entry
from dembench.leaderboards.entries.entry import (
    ENTRY,
    MODEL,
    ONNX,
    Entry,
    Listed,
    Submission,
    copy_files,
    folder_name,
    listing,
    listing_problems,
    text_problems,
)
from dembench.leaderboards.entries.predicted import task_predictions
from dembench.leaderboards.organising.hidden import Sources

_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".skops")


@dataclass(frozen=True)
class _Run:
    """What an entry keeps of a run's record."""

    model: str
    seed: int
    task: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)


def submit(
    board: PathLike,
    source: TableSource,
    name: str,
    *,
    task: str | None = None,
    team: str | None = None,
    authors: str | None = None,
    description: str | None = None,
    code: str | None = None,
    training_data: str | None = None,
    command: str | None = None,
    streams: Sequence[str] = (),
    labels: Sources = None,
    replace: bool = False,
) -> Path:
    """Check `source`, add it to the entry `name`, and return the entry's folder.

    `source` is a table of predictions, a run's folder, an .onnx file or, with `command`, a model's file or
    folder. Text that is not given stays as it was. No labels are needed; any that are given are compared with
    the board.
    """
    opened, name = Board.open(board), " ".join(name.split())
    path = None if isinstance(source, pd.DataFrame) else Path(source)
    is_model = path is not None and (command is not None or path.suffix.lower() == ".onnx")
    if path and not is_model and path.suffix.lower() in _PICKLES:
        raise InputError(f"{path} is a pickle, which a board never loads. Submit ONNX, or pass --command.")
    if path and not is_model and path.suffix.lower() == ".py":
        raise InputError(f"{path} is a script. Say how it is run, as in --command 'python {path.name}'.")
    if not is_model and (streams or command is not None):
        raise InputError("--stream is for a model. Submit an .onnx file, or a folder with --command.")
    if path and not is_model:
        finish_commit(path)
    is_run = path is not None and not is_model and (path / PROVENANCE).is_file()
    run = read_document(path / PROVENANCE, _Run) if path and is_run else None
    chosen = _task(opened, task, run)
    compare_labels(opened, labels if isinstance(labels, Mapping | None) else {chosen.name: labels})

    texts = {
        "team": team,
        "authors": authors,
        "description": description,
        "code": code,
        "training_data": training_data,
    }
    given: dict[str, Any] = {key: " ".join(text.split()) for key, text in texts.items() if text is not None}
    with staging(opened, folder_name(name)) as staged:
        held = opened.root / ENTRIES / staged.name
        found = read_entry(held, opened)
        old = found.entry
        if held.exists() and old is None:  # replacing it would lose its text and its other tasks
            raise InputError(
                f"The entry in {held} cannot be read. {' '.join(found.every_problem)} "
                "Mend that folder or delete it, and submit again."
            )
        if old and chosen.name in old.tasks and not replace:
            raise InputError(
                f"{opened.root} already has an entry named {name}. Pick another name, or pass --replace."
            )
        entry = changed(old or Entry(name, name, {}), name=name, **given)
        for other in entry.tasks.keys() - {chosen.name}:
            if (held / other).is_dir():
                copy_files({file: held / other / file.path for file in listing(held / other)}, staged / other)
        if path and is_model:
            submission = _model(command, streams)
            problems = _copy_model(path, staged / chosen.name / MODEL, opened, submission)
        else:
            record = {key: value for key, value in asdict(run).items() if key != "task"} if run else {}
            submission = Submission("predictions", run=record)
            table = path / PREDICTIONS if path and path.is_dir() else source
            predictions, problems = task_predictions(table, chosen)
            if predictions:  # only what is scored is kept, so a column of labels is left behind
                write_text(staged / chosen.name / PREDICTIONS, predictions.to_csv())
        entry = changed(entry, tasks=entry.tasks | {chosen.name: submission})
        if not (problems := [*text_problems(entry), *problems]):
            write_document(staged / ENTRY, asdict(entry))
            problems = review(opened, staged).every_problem
        if problems:
            raise InputError(f"The entry was not added. {' '.join(problems)}")
        return install(opened, staged)


def _task(board: Board, name: str | None, run: _Run | None) -> BoardTask:
    ran = run and run.task.get("name")
    tasks = [board.task(name)] if name else list(board.tasks)
    fitting = [task for task in tasks if not ran or task.release_task in (None, ran)]
    if not fitting:
        wanted = examples(task.release_task for task in tasks)
        raise InputError(f"The run is of the task {ran}, and the board ranks {wanted}. Run with that --task.")
    if len(fitting) > 1:
        raise InputError(f"Say which task this is for, with --task: {examples(t.name for t in fitting)}.")
    return fitting[0]


def _model(command: str | None, streams: Sequence[str]) -> Submission:
    try:
        words = tuple(shlex.split(command or ""))
    except ValueError as error:
        raise InputError(f"--command cannot be split into words: {error}.") from None
    return Submission("onnx" if command is None else "command", 1, words, tuple(dict.fromkeys(streams)))


def _copy_model(source: Path, target: Path, board: Board, submission: Submission) -> list[str]:
    """Returns what is wrong, in which case nothing is copied. Hidden files and bytecode are left out."""
    if source.is_file():
        name = ONNX if submission.kind == "onnx" else source.name
        files = {Listed(name, source.stat().st_size, True): source}
    elif source.is_dir():
        files = {
            file: source / file.path
            for file in listing(source)
            if not any(part[0] == "." or part == "__pycache__" for part in file.path.split("/"))
        }
    else:
        return [f"{source} does not exist. Check the path."]
    if problems := list(listing_problems(list(files), board)):
        return problems
    copy_files(files, target)
    return []
