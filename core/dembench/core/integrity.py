"""Whether the files behind a release's streams are still those that it was made from.

A release's own files have checksums. Imported ones can be terabytes, so they are known by their sizes.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from dembench.core.errors import CheckFailed, InputError, examples
from dembench.core.release import Recording, Release
from dembench.core.stream import MOVED
from dembench.core.task import Task


def own_files(rows: Iterable[Recording]) -> set[str]:
    """The paths of the streams that lie in the release itself."""
    return {file.path for row in rows for file in row.streams.values() if file.path and not file.external}


def size_of(path: Path) -> int | None:
    """A file's bytes, a folder's number of visible files, or None if there is neither."""
    if path.is_dir():
        return sum(entry.name[0] != "." and not entry.is_dir() for entry in os.scandir(path))
    return path.stat().st_size if path.is_file() else None


def changed_data(folder: Path, rows: Iterable[Recording]) -> list[str]:
    """The imported files and folders that are missing from `folder`, or have another size."""
    sizes = {file.path: file.size for row in rows for file in row.streams.values() if file.external}
    return sorted(name for name, size in sizes.items() if size is None or size_of(folder / name) != size)


def refuse_learnt_leak(release: Release, task: Task) -> None:
    """What shaped everyone's streams must come from people who are only ever trained on."""
    if not release.manifest.learnt_from:
        return
    groups = {row.id: row.group for row in release.recordings}
    held_out = {groups[row.id] for row in task.assignments if row.role != "train"}
    if bad := [key for key in release.manifest.learnt_from if key not in groups or groups[key] in held_out]:
        named = examples(dict.fromkeys(key if key in groups else "someone who has left" for key in bad))
        raise CheckFailed(
            f"The study template of {release.root} was built from {named}, and task {task.name} may only use "
            "one from people whom it trains on. Run `dembench preprocess` again."
        )


def refuse_changed_streams(release: Release) -> None:
    rows = release.kept.values()
    if damaged := release.damaged(sorted(own_files(rows))):
        fix = "Run `dembench preprocess` again." if release.data else release.remake
        raise CheckFailed(f"In {release.root}, {examples(damaged)} is missing or has changed. {fix}")
    if release.data and (changed := changed_data(release.data, rows)):
        if not release.data.is_dir():
            raise InputError(f"{release.data}, which {release.root} wraps, is missing. {MOVED}")
        raise CheckFailed(
            f"In {release.data}, {examples(changed)} is missing or has changed. {release.remake} {MOVED}"
        )
