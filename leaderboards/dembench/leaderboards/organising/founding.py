"""`init`: making a board, adding a task to it, or moving a task to a new version."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dembench.core.committing import Changes, commit, finish_commit
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.labels import LabelSource, open_labels
from dembench.core.release import Release
from dembench.core.settings import check_settings, dotted
from dembench.leaderboards.board import BOARD, ENTRIES, Board, BoardTask, writing_to
from dembench.leaderboards.entries.checking import quota_problems, read_entry
from dembench.leaderboards.entries.entry import entry_folders
from dembench.leaderboards.github.workflows import workflow_files
from dembench.leaderboards.organising.defining import UNNAMED, Asked, define_task
from dembench.leaderboards.organising.forgetting import moved_to_version
from dembench.leaderboards.organising.hidden import find_release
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
    finish_commit(root)
    is_new = labels is not None and not (root / BOARD).is_file()
    old = Board(root, "Leaderboard", BoardSettings(), ()) if is_new else Board.open(root)
    chosen = dict(dotted(old.settings.model_dump())) | dict(dotted(settings or {}))
    made = replace(old, title=title or old.title, settings=check_settings(BoardSettings, chosen))
    if old.settings.closed and not made.settings.closed and any(each.final for each in old.tasks):
        raise InputError(f"{root} has shown its final results, so it cannot reopen. Start a new board.")
    if title and not title.isprintable():
        raise InputError("The title must be one line of printable text. Give another --title.")
    if made.settings.quota < old.settings.quota:
        _refuse_exceeded_quota(made)
    if labels is None:
        if task or name or inputs or by or final is not None or positive or independent_rows or new_version:
            raise InputError("Only the title and the settings can change without labels. Pass --labels.")
        with writing_to(old):
            return _saved(made, {})

    source = open_labels(labels)
    release = _release(source, inputs)
    before = _task_to_change(old, name, release.task(task).name if release else None)
    release = release or (find_release(old, before) if before else None)
    places = Places(_place(source, root), _place(release, root))
    key = old.private.key() or secrets.token_hex(32)
    has_entries = before is not None and _has_entries(old, before)
    asked = Asked(name, task, (by,) if isinstance(by, str) else tuple(by), final, positive, independent_rows)
    others = [each for each in old.tasks if each is not before]
    if old.private.key() is None and (others or has_entries) and not new_version:
        raise InputError(
            f"{root} has no key in its private folder. Work in the folder that `init` made or, if the key is "
            "lost, run `init` for each task with --new-version."
        )
    after, notes = define_task(
        source, release, asked.or_as(before), key, others, before if has_entries else None
    )
    if before and before.ids and has_entries and set(before.ids).isdisjoint(after.ids):
        raise InputError(
            f"These labels share no id with {before.name}, so a new version would delete every prediction in "
            f"{root}. Pass --name to add them as another task, or delete the entries first."
        )
    if before and has_entries and after.version != before.version and not new_version:
        raise InputError(
            f"{root} has entries for {before.name}, and this would change that task. Pass --new-version to "
            "rescore them and delete their rows for recordings that left, or --name to add another task."
        )
    tasks = tuple(after if each is before else each for each in old.tasks) if before else (*old.tasks, after)
    with writing_to(old):
        if before and not has_entries and _has_entries(old, before):
            raise InputError(f"An entry has just been added to {root}. Run this command again.")
        moved = moved_to_version(old, before, after) if before and has_entries and new_version else {}
        old.private.prepare()
        old.private.keep_key(key)
        changes = {**moved, **old.private.places_file(after.name, places)}
        return _saved(replace(made, tasks=tasks, notes=tuple(notes)), changes)


def follow_withdrawal(board: Board, task: BoardTask, source: LabelSource) -> Board:
    """Someone who left the release leaves the board too, without anyone having to remember it."""
    if not isinstance(source, Release) or source.manifest.withdrawn <= task.withdrawn or not task.release:
        return board
    tested = {row.id for row in source.task(task.release_task).assignments if row.role == "test"}
    if not tested <= set(task.ids) or board.private.key() is None:
        return board
    return init_board(board.root, source, name=task.name, task=task.release_task, new_version=True)


def _refuse_exceeded_quota(board: Board) -> None:
    """No entry of a team that is over its quota is ranked."""
    entries = [entry for folder in entry_folders(board) if (entry := read_entry(folder, board).entry)]
    for entry in entries:
        for task in entry.tasks:
            if over := quota_problems(board, entries, entry.team, task):
                raise InputError(
                    f"That quota would unrank entries that are on the board. {over[0]} "
                    "Keep it higher, or delete those entries first."
                )


def _has_entries(board: Board, task: BoardTask) -> bool:
    return any((board.root / ENTRIES).glob(f"*/{task.name}"))


def _saved(board: Board, others: Changes) -> Board:
    board.keep_restricted_out_of_git()
    commit(board.root, {**others, **workflow_files(board), **board.files()})
    return board


def _release(source: LabelSource, inputs: PathLike | Release | None) -> Release | None:
    if not isinstance(source, Release):
        return inputs if isinstance(inputs, Release | None) else Release.open(inputs)
    if inputs is not None:
        raise InputError("--inputs goes with a table of labels. A release is its own inputs.")
    return source


def _place(source: LabelSource | None, root: Path) -> str | None:
    if isinstance(source, pd.DataFrame | None):
        return None
    path = Path(source.root if isinstance(source, Release) else source)
    if path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path} lies inside {root}, which is meant to be shared. Keep it outside.")
    return os.fspath(path.resolve())


def _task_to_change(board: Board, name: str | None, release_task: str | None) -> BoardTask | None:
    """Names that differ only in letter case are one folder on some file systems."""
    wanted = (name or release_task or UNNAMED).casefold()
    if name is None and release_task is None and len(board.tasks) == 1:
        return board.tasks[0]
    return next((task for task in board.tasks if task.name.casefold() == wanted), None)
