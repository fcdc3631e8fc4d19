"""What scoring needs and a board must not hold: the labels, people's groups and the reference models."""

import hmac
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from dembench.benchmark.running.folds import checked_folds, fit_fold, pooled
from dembench.benchmark.running.models import find_model
from dembench.benchmark.sections.breakdowns import breakdowns
from dembench.core.errors import InputError, examples
from dembench.core.files import text_sha256
from dembench.core.labels import Labels, LabelSource, open_labels, read_labels
from dembench.core.predictions import Predictions
from dembench.core.release import Release
from dembench.core.task import Task
from dembench.leaderboards.board import Board, BoardTask

# One source for every task, or a source by task.
type Sources = LabelSource | Mapping[str, LabelSource] | None

NEW_VERSION = "If it is a new version, run `dembench leaderboard init` on it with --new-version."
_SHORTCUT_DECIMALS = 6  # keeps the secret small


@dataclass(frozen=True, eq=False)
class Hidden:
    labels: Labels
    levels: dict[str, list[str]]  # for each attribute, a level for each recording
    shortcut: Predictions | None  # None where there is no release to fit it on
    key: str | None  # None on a clone, where the labels cannot be compared with their digest


def labels_digest(labels: Labels, levels: Mapping[str, list[str]], key: str) -> str:
    numbers = [each.tolist() for each in (labels.truth, labels.units, labels.subjects)]
    content = json.dumps([labels.ids, labels.classes, numbers, labels.synthetic, levels], sort_keys=True)
    return hmac.new(key.encode(), content.encode(), "sha256").hexdigest()


def inputs_digest(release: Release, task: Task) -> str:
    """It changes with the split, and with what a model would be given. No label goes into it."""
    tested = sorted({row.id for row in task.assignments if row.role == "test"})
    sums = release.manifest.checksums
    streams = [
        [row.spans, {name: [asdict(file), sums.get(file.path)] for name, file in row.streams.items()}]
        for row in map(release.kept.__getitem__, tested)
    ]
    return text_sha256(json.dumps([sorted(task.assignments), streams], sort_keys=True))


def group_levels(labels: Labels, by: tuple[str, ...]) -> dict[str, list[str]]:
    return {name: levels for wanted in by for name, levels in breakdowns(labels, wanted).items()}


def given_for(sources: Sources, board: Board, task: BoardTask) -> LabelSource | None:
    if not isinstance(sources, Mapping):
        return sources
    return {board.task(name).name: source for name, source in sources.items()}.get(task.name)


def find_labels(board: Board, task: BoardTask, sources: Sources) -> LabelSource:
    """Those that were given, or else those that `init` saw on this machine."""
    source = given_for(sources, board, task)
    if source is None:
        seen = board.private.places().get(task.name)
        if not (seen and seen.labels and Path(seen.labels).exists()):
            place = f"at {seen.labels} any more" if seen and seen.labels else "known on this machine"
            raise InputError(
                f"{board.root} holds no labels, and those of {task.name} are not {place}. Pass --labels. "
                "If `withdraw` deleted them, run `publish` again, and then `init` with --new-version."
            )
        source = seen.labels
    return open_labels(source)


def find_release(board: Board, task: BoardTask) -> Release | None:
    seen = board.private.places().get(task.name)
    return Release.open(seen.inputs) if seen and seen.inputs and Path(seen.inputs).exists() else None


def release_task(release: Release, task: BoardTask) -> Task:
    """The release's own task, if it is the version that the board has."""
    found = release.task(task.release_task)
    if task.inputs_digest and inputs_digest(release, found) != task.inputs_digest:
        raise InputError(f"{release.root} has another split or other streams than {task.name}. {NEW_VERSION}")
    return replace(found, classes=task.classes)


def read_hidden(board: Board, task: BoardTask, source: LabelSource) -> Hidden:
    """The labels in `source`, checked against the board."""
    if not task.ids:
        raise InputError(
            f"Task {task.name} is restricted, so its ids are only in the private folder of the organiser's "
            "board. Work there."
        )
    labels = read_labels(
        source,
        positive=task.classes[1] if len(task.classes) == 2 else None,
        task=task.release_task if isinstance(source, Release) else None,
        independent_rows=task.independent_rows,
    )
    differing = sorted(set(labels.ids) ^ set(task.ids)) or sorted(set(labels.classes) ^ set(task.classes))
    if differing:
        raise InputError(
            f"{labels.name} does not match the task {task.name} of {board.root}: only one of them has "
            f"{examples(differing)}. {NEW_VERSION}"
        )
    levels, key = group_levels(labels, task.by), board.private.key()
    if key and labels_digest(labels, levels, key) != task.digest:
        raise InputError(
            f"{labels.name} has other labels, subjects or attributes than the task {task.name} of "
            f"{board.root} was made with. {NEW_VERSION}"
        )
    release = source if isinstance(source, Release) else find_release(board, task)
    return Hidden(labels, levels, _shortcut(release, release_task(release, task)) if release else None, key)


def _shortcut(release: Release, task: Task) -> Predictions:
    recipe = find_model("shortcut", None, 0)
    found = pooled(
        task, [fit_fold(recipe, release, task, fold).test for fold in checked_folds(release, task)]
    )
    return replace(found, scores=np.round(found.scores, _SHORTCUT_DECIMALS), folds=None)
