"""`init`: making a board, adding a task to it, or moving a task to a new version."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dembench.benchmark.running.folds import checked_folds
from dembench.benchmark.sections.breakdowns import breakdowns
from dembench.core.attributes import DEMOGRAPHICS
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike
from dembench.core.labels import Labels, LabelSource, open_labels, read_labels
from dembench.core.release import Release
from dembench.core.settings import check_settings, dotted
from dembench.leaderboards.board import BOARD, ENTRIES, PLAIN_NAME, Board, BoardTask, writing_to
from dembench.leaderboards.github.workflows import write_workflows
from dembench.leaderboards.organising.final_split import final_ids
from dembench.leaderboards.organising.forgetting import forget_others
from dembench.leaderboards.organising.hidden import find_release, group_levels, inputs_digest, labels_digest
from dembench.leaderboards.organising.telling_ids import order_notes, refuse_telling_ids
from dembench.leaderboards.private import Places
from dembench.leaderboards.settings import BoardSettings


def init_board(
    board: PathLike,
    labels: LabelSource | None = None,
    *,
    title: str | None = None,
    task: str | None = None,
    name: str | None = None,
    inputs: PathLike | Release | None = None,
    by: str | Sequence[str] = (),
    final: float | None = None,
    positive: str | None = None,
    independent_rows: bool = False,
    new_version: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Board:
    """Make a board with the task in `labels`. On an existing board, whatever is not given stays as it was.

    `task` is the release's task, and `name` its name on the board. `inputs` is a release to go with a table
    of labels, such as a copy whose test labels are withheld. `final` is the share of the test subjects to
    set aside for a final ranking. `new_version` allows a task that has entries to change.
    """
    root = Path(board)
    is_new = labels is not None and not (root / BOARD).is_file()
    old = Board(root, "Leaderboard", BoardSettings(), ()) if is_new else Board.open(root)
    chosen = dict(dotted(old.settings.model_dump())) | dict(dotted(settings or {}))
    made = replace(old, title=title or old.title, settings=check_settings(BoardSettings, chosen))
    if old.settings.closed and not made.settings.closed and any(each.final for each in old.tasks):
        raise InputError(f"{root} has shown its final results, so it cannot reopen. Start a new board.")
    if labels is None:
        if task or name or inputs or by or final is not None or positive or independent_rows or new_version:
            raise InputError("Only the title and the settings can change without labels. Pass --labels.")
        with writing_to(root):
            return _saved(made)

    source = open_labels(labels)
    is_release = isinstance(source, Release)
    if is_release and inputs is not None:
        raise InputError("--inputs goes with a table of labels. A release is its own inputs.")
    release = source if isinstance(source, Release) else None
    if inputs is not None:
        release = inputs if isinstance(inputs, Release) else Release.open(inputs)
    places = Places(_place(source, root), release and _place(release, root))
    before = _task_to_change(old, name, release.task(task).name if release else None)
    if before:
        task, independent_rows = task or before.release_task, independent_rows or before.independent_rows
        if positive is None and len(before.classes) == 2 and before.positive_named:
            positive = before.classes[1]
        release = release or find_release(old, before)
        places = replace(places, inputs=release and _place(release, root))
    truth = read_labels(
        source,
        positive=positive,
        task=task if is_release or not release else None,
        independent_rows=independent_rows,
    )
    facts = _release_facts(release, task, truth) if release else {}
    name = before.name if before else name or facts.get("release_task", "main")
    if not re.fullmatch(PLAIN_NAME, name) or name.casefold() == "entry.json":
        raise InputError(f"A task cannot be named {name!r}. Give a --name of letters, digits and hyphens.")
    share = (before.final_share if before else 0.0) if final is None else final
    if not 0 <= share < 1:
        raise InputError(f"--final is {share:g}. Give the share of test subjects to set aside, such as 0.5.")
    if not facts.get("restricted"):
        refuse_telling_ids(truth)

    key = old.private.key() or secrets.token_hex(32)
    has_entries = any((root / ENTRIES).glob(f"*/{name}"))
    seen = [
        each
        for each in old.tasks
        if (has_entries if each is before else each.release and each.release == facts.get("release"))
    ]
    groups = ((by,) if isinstance(by, str) else tuple(by)) or (before.by if before else _demographics(truth))
    after = BoardTask(
        name=name,
        version=before.version if before else 1,
        digest=labels_digest(truth, group_levels(truth, groups), key),
        classes=truth.classes,
        positive_named=positive is not None,
        by=groups,
        independent_rows=independent_rows,
        final_share=share,
        final=final_ids(truth, share, key, seen),
        ids=tuple(truth.ids),
        **facts,
    )
    if before and replace(after, positive_named=before.positive_named) != before and has_entries:
        if not new_version:
            raise InputError(
                f"{root} has entries for {name}, and this would change that task. Pass --new-version to "
                "rescore them and delete their rows for recordings that left, or --name to add another task."
            )
        after = replace(after, version=before.version + 1)
    tasks = tuple(after if each is before else each for each in old.tasks) if before else (*old.tasks, after)
    with writing_to(root):
        old.private.prepare()
        old.private.keep_key(key)
        old.private.keep_places(name, places)
        if before and after.version != before.version:
            forget_others(old, after)
        return _saved(replace(made, tasks=tasks, notes=tuple(order_notes(truth))))


def follow_withdrawal(board: Board, task: BoardTask, source: LabelSource) -> Board:
    """Someone who left the release leaves the board too, without anyone having to remember it."""
    if not isinstance(source, Release) or source.manifest.withdrawn <= task.withdrawn or not task.release:
        return board
    tested = {row.id for row in source.task(task.release_task).assignments if row.role == "test"}
    if not tested <= set(task.ids) or board.private.key() is None:
        return board
    return init_board(board.root, source, name=task.name, task=task.release_task, new_version=True)


def _saved(board: Board) -> Board:
    board.save()
    write_workflows(board)
    return board


def _place(source: LabelSource, root: Path) -> str | None:
    if isinstance(source, pd.DataFrame):
        return None
    path = Path(source.root if isinstance(source, Release) else source)
    if path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path} lies inside {root}, which is meant to be shared. Keep it outside.")
    return os.fspath(path.resolve())


def _task_to_change(board: Board, name: str | None, release_task: str | None) -> BoardTask | None:
    """Names that differ only in letter case are one folder on some file systems."""
    wanted = (name or release_task or "main").casefold()
    if name is None and release_task is None and len(board.tasks) == 1:
        return board.tasks[0]
    return next((task for task in board.tasks if task.name.casefold() == wanted), None)


def _demographics(labels: Labels) -> tuple[str, ...]:
    """Those that can be split into groups."""

    def usable(column: str) -> bool:
        try:
            return len(set(breakdowns(labels, column)[column])) > 1
        except InputError:
            return False

    columns = map(str, labels.attributes)
    return tuple(sorted(name for name in columns if name.casefold() in DEMOGRAPHICS and usable(name)))


def _release_facts(release: Release, name: str | None, labels: Labels) -> dict[str, Any]:
    task = release.task(name)
    if task.held_out != "group":
        raise InputError(
            f"Task {task.name} of {release.root} puts the same people on both sides of its splits, so its "
            "results are inflated and cannot be ranked. Choose another with --task."
        )
    folds = checked_folds(release, task)
    tests = Counter(key for fold in folds for key in fold["test"])
    if differing := sorted(set(tests) ^ set(labels.ids)):
        raise InputError(
            f"{labels.name} and the test split of {release.root} do not match: only one of them has "
            f"{examples(differing)}. Give the release that these labels belong to."
        )
    streams = {name for key in tests for name in release.kept[key].streams}
    return {
        "release": release.manifest.name,
        "release_task": task.name,
        "inputs_digest": inputs_digest(release, task),
        "withdrawn": release.manifest.withdrawn,
        "repeats": max(tests.values()),
        "cross_validated": len(folds) > 1,
        # One fitted model has seen some of the people whom a cross-validation tests.
        "streams": tuple(sorted(streams)) if len(folds) == 1 else (),
        "restricted": release.manifest.restricted,
    }
