"""`leaderboard run`: running the entries that are models. It reads no label."""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dembench.core.committing import scratch_folder
from dembench.core.errors import InputError
from dembench.core.extras import needing_extras
from dembench.core.files import PathLike, write_text
from dembench.core.integrity import refuse_changed_streams
from dembench.core.predictions import Predictions
from dembench.core.progress import progress_bar
from dembench.core.release import Release
from dembench.leaderboards.board import Board, BoardTask, writing_to
from dembench.leaderboards.entries.checking import inspect_all
from dembench.leaderboards.entries.entry import MODEL, Submission, copy_files, listing
from dembench.leaderboards.entries.predicted import task_predictions
from dembench.leaderboards.organising.hidden import find_release, given_for, release_task
from dembench.leaderboards.sandbox.confining import confined, refuse_unless_confined
from dembench.leaderboards.sandbox.inputs import Inputs, open_to_all
from dembench.leaderboards.sandbox.results import Result
from dembench.leaderboards.settings import Limits

_DRIVER = Path(__file__).with_name("onnx_driver.py")


@dataclass(frozen=True)
class ModelRun:
    entry: str
    task: str
    failure: str | None
    log: Path  # what the model said. It saw the test data, so this is not for the public.


def run_models(
    board: PathLike,
    *,
    inputs: PathLike | Release | Mapping[str, PathLike | Release] | None = None,
    again: bool = False,
    progress: bool = False,
) -> list[ModelRun]:
    """Run each valid model that has no result yet or, with `again`, each one. `inputs` is the release."""
    opened, runs = Board.open(board), []
    with writing_to(opened):
        entries = inspect_all(opened)
        for task in opened.tasks:
            models = [
                (
                    found.entry.name,
                    found.folder,
                    submission,
                    Result.of(opened, task, found.folder, submission),
                )
                for found in entries
                if found.entry
                and found.is_valid_for(task.name)
                and (submission := found.entry.tasks[task.name]).kind != "predictions"
            ]
            waiting = [model for model in models if again or model[-1].record() is None]
            if not waiting:
                continue
            release = _release(opened, task, given_for(inputs, opened, task))
            _refuse_unless_ready(opened, release, any(each.kind == "onnx" for _, _, each, _ in waiting))
            opened.private.prepare()
            with (
                TemporaryDirectory(dir=scratch_folder(opened.root).absolute()) as place,
                progress_bar("Running", len(waiting), show=progress) as advance,
            ):
                handed = Inputs(Path(place, "inputs"), release, task)
                for name, folder, submission, result in waiting:
                    predictions, failure, log = _run(
                        folder / task.name / MODEL, submission, task, handed, opened.settings.sandbox, place
                    )
                    write_text(path := opened.private.path("logs", task.name, f"{folder.name}.txt"), log)
                    result.keep(predictions, failure)
                    runs.append(ModelRun(name, task.name, failure, path))
                    advance()
    return runs


def _release(board: Board, task: BoardTask, given: object) -> Release:
    release = Release.open(given) if isinstance(given, str | Path) else given or find_release(board, task)
    if not isinstance(release, Release):
        raise InputError(f"The release of {task.name} is not where {board.root} last saw it. Pass --inputs.")
    release_task(release, task)
    refuse_changed_streams(release)
    return release


def _refuse_unless_ready(board: Board, release: Release, needs_onnx: bool) -> None:
    """What is wrong with this machine must not count against an entry."""
    labels = [Path(seen.labels) for seen in board.private.places().values() if seen.labels]
    refuse_unless_confined([board.root, release.root, release.data or release.root, *labels])
    if needs_onnx and find_spec("onnxruntime") is None:
        with needing_extras("An ONNX model"):
            raise ModuleNotFoundError(name="onnxruntime")


def _run(
    model: Path, submission: Submission, task: BoardTask, inputs: Inputs, limits: Limits, scratch: str
) -> tuple[Predictions | None, str | None, str]:
    """The predictions or the failure, and the log."""
    with TemporaryDirectory(dir=scratch) as place:
        copy_files({file: model / file.path for file in listing(model)}, copy := Path(place, MODEL))
        driver = Path(shutil.copyfile(_DRIVER, Path(place, _DRIVER.name)))
        driver.chmod(0o644)
        open_to_all(copy)
        mounts = inputs.mounts(submission.streams) | {"/model": copy, "/driver.py": driver}
        command = (sys.executable, "-I", "/driver.py") if submission.kind == "onnx" else submission.command
        outcome = confined(command, mounts, limits, "/model")
        if outcome.failure:
            return None, outcome.failure, outcome.log
        (output := Path(place, "output.csv")).write_bytes(outcome.output)
        found, problems = task_predictions(output, replace(task, ids=tuple(inputs.ids)))
    if found is None:
        return None, "Its output is not valid predictions.", "\n".join([outcome.log, *problems, ""])
    named = replace(found, ids=[inputs.ids[case] for case in found.ids], repeats=None, folds=None)
    return named.take(np.argsort(named.ids)), None, outcome.log
