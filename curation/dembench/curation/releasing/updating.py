"""Steps that come after an import, such as `preprocess`: they add streams, measurements and exclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dembench.core.files import sha256
from dembench.core.integrity import own_files
from dembench.core.release import Manifest, Recording, Release
from dembench.core.stream import StreamFile
from dembench.curation.releasing.cohort_review import pictures_folder as pictures_folder
from dembench.curation.releasing.writing import write_curated


def update_release(
    release: Release,
    rows: Sequence[Recording],
    *,
    settings: Mapping[str, Any] | None = None,
    learnt_from: Sequence[str] = (),
) -> Release:
    """Write the release with these rows, for a caller who holds its folder.

    A row that is now excluded is set aside in every task, and one that no longer is gets its old place back.
    """
    old, kept = release.manifest, {row.id for row in rows if not row.excluded}
    tasks = [release.task(name, checked=False).using(kept) for name in old.tasks]
    first = {
        row.id: row.role
        for task in reversed(tasks)
        for row in task.assignments
        if row.repeat == row.fold == 0
    }
    rows = [replace(row, split=first.get(row.id, row.split) if row.id in kept else None) for row in rows]
    manifest = replace(
        old,
        settings=old.settings | dict(settings or {}),
        checksums={name: sha256(release.root / name) for name in own_files(rows)},
        audit=old.audit if kept == release.kept.keys() else "",
        learnt_from=tuple(learnt_from),
    )
    return write_curated(release.root, manifest, rows, tasks, release.ties, None)


def with_later_steps(
    rows: Sequence[Recording], last: Release | None
) -> tuple[list[Recording], Manifest | None]:
    """Newly imported rows, with what later steps had made of those whose files are unchanged.

    Also returns the manifest that describes it, if there is any such thing.
    """
    if last is None or not own_files(last.recordings):
        return list(rows), None
    set_aside = {row.id for name in last.manifest.tasks for row in last.task(name, checked=False).set_aside}
    before, result = {row.id: row for row in last.recordings}, []
    for row in rows:
        old = before.get(row.id)
        if (
            old
            and row.streams
            and all(_same(old.streams.get(name), file) for name, file in row.streams.items())
        ):
            # Also where it is excluded now, since the next import may want it back.
            row = replace(row, streams=old.streams | row.streams, measured=old.measured | row.measured)
            if row.id in set_aside and not row.excluded:
                row = replace(
                    row,
                    split=None,
                    excluded=old.excluded,
                    explanations=old.explanations,
                    evidence=old.evidence,
                )
        result.append(row)
    return result, last.manifest


def _same(old: StreamFile | None, new: StreamFile) -> bool:
    """A folder that several scans share grows without any of them changing."""
    return old is not None and (replace(old, size=new.size) if "pattern" in new.options else old) == new
