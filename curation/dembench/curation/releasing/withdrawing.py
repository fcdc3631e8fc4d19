"""`withdraw`: removing a person from a release, and keeping them out of later versions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dembench.core.cache import forget_others
from dembench.core.classes import name_key
from dembench.core.committing import commit
from dembench.core.errors import InputError, suggestion
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.integrity import own_files
from dembench.core.release import STREAMS, Recording, Release
from dembench.curation.download.links import stored_link
from dembench.curation.download.store import Downloads
from dembench.curation.identity.groups import group_subjects
from dembench.curation.local import Local
from dembench.curation.marks import (
    WITHDRAWN,
    add_withdrawn,
    ledger_beside,
    read_withdrawn,
    row_marks,
    spelling_mark,
    subject_mark,
    without_mentions,
)
from dembench.curation.measuring import remove_unused
from dembench.curation.releasing.pseudonyms import PRIVATE_TABLES, UPLOAD
from dembench.curation.releasing.writing import RELEASE_NAMES, stream_checksums, tasks_on, write_curated

_CERTAINLY_THE_SAME = ("copy", "duplicate", "same")


@dataclass(frozen=True)
class Withdrawal:
    release: Release
    subjects: tuple[str, ...]  # those named, and the other names under which they appear
    recordings: tuple[str, ...]
    related: tuple[str, ...]  # subjects who were in their groups, and stay
    without_video: tuple[str, ...]  # others' recordings whose download also showed them, and was deleted
    ledgers: tuple[Path, ...]  # the files that keep them out


def withdraw(release: PathLike, subjects: str | Sequence[str]) -> Withdrawal:
    """Remove these subjects, each named as a subject or by the id of a recording.

    The order of the steps lets a run that was killed be finished by running it again.
    """
    root = Release.open(release).root
    with output_folder(root, "release", RELEASE_NAMES):
        opened, local = Release.open(root), Local.read(root)
        if opened.manifest.published is not None:
            raise InputError(
                f"{root} is a published copy. Withdraw from its original, and publish that again."
            )
        ledgers = [root / WITHDRAWN]
        if local.clip_list and Path(local.clip_list).is_file():
            ledgers.append(ledger_beside(Path(local.clip_list)))
        marks = _marks(opened, [subjects] if isinstance(subjects, str) else subjects)
        gone = _their_rows(opened, marks)
        for row in gone:
            marks |= {subject_mark(row.subject), spelling_mark(row.subject), *row_marks(row)}
        ids = {row.id for row in gone}
        rows = [row for row in opened.recordings if row.id not in ids]
        ties = [tie for tie in opened.ties if tie.a not in ids and tie.b not in ids]
        tasks = tasks_on(opened, {row.id: row.id for row in rows})

        add_withdrawn(ledgers[0], marks)
        with suppress(OSError):  # a read-only list must not keep them in the release; it is reported below
            add_withdrawn(ledgers[-1], marks)
        _remove_files(root, rows, gone)
        local = replace(
            local,
            decisions=local.decisions.without(ids),
            videos={key: path for key, path in local.videos.items() if key not in ids},
        )
        local.write(root)
        # Groups stay as they are, but none may be named after someone who left.
        names = {row.group: row.subject for row in sorted(rows, key=lambda row: row.subject, reverse=True)}
        origin = opened.manifest.origin
        manifest = replace(
            opened.manifest,
            checksums=stream_checksums(opened.manifest, rows),
            audit="" if gone else opened.manifest.audit,
            withdrawn=opened.manifest.withdrawn + len(gone),
            placed={
                mark: role
                for mark, role in opened.manifest.placed.items()
                if mark.partition("/")[0] not in marks
            },
            origin=origin and replace(origin, unmatched=without_mentions(origin.unmatched, marks)),
            learnt_from=tuple("" if key in ids else key for key in opened.manifest.learnt_from),
        )
        renamed = [replace(row, group=names[row.group]) for row in rows]
        written = write_curated(root, manifest, renamed, tasks, ties, local.decisions)
        for ledger in ledgers[1:]:
            add_withdrawn(ledger, marks)
    groups = {row.group for row in gone}
    links = {row.source for row in gone if stored_link(row.source)}
    shared = [row.id for row in rows if row.source in links]
    related = sorted({row.subject for row in rows if row.group in groups})
    return Withdrawal(
        written,
        tuple(sorted({row.subject for row in gone})),
        tuple(sorted(ids)),
        tuple(related),
        tuple(shared),
        tuple(ledgers),
    )


def _marks(release: Release, names: Sequence[str]) -> set[str]:
    """The marks of those who are named, and of all who were withdrawn before."""
    marks = read_withdrawn(release.root / WITHDRAWN)
    subjects = {name_key(row.subject) for row in release.recordings}
    by_id = {row.id: row.subject for row in release.recordings}
    for name in names:
        mark = subject_mark(name if name_key(name) in subjects else by_id.get(name, name))
        if not (
            name_key(name) in subjects or name in by_id or mark in marks or mark in release.manifest.placed
        ):
            hint = suggestion(name, set(by_id.values()))
            raise InputError(f"{release.root} has no subject or recording '{name}'. {hint}")
        marks.add(mark)
    return marks


def _their_rows(release: Release, marks: set[str]) -> list[Recording]:
    """Also those under another name that are copies, or that the maintainer found to be the same person."""
    subjects = {row.id: row.subject for row in release.recordings}
    ties = (t for t in release.ties if t.kind in _CERTAINLY_THE_SAME and {t.a, t.b} <= subjects.keys())
    person = group_subjects(subjects, ties)
    leaving = {person[row.subject] for row in release.recordings if subject_mark(row.subject) in marks}
    return [row for row in release.recordings if person[row.subject] in leaving]


def _remove_files(root: Path, staying: Sequence[Recording], gone: Sequence[Recording]) -> None:
    used = own_files(staying)
    remove_unused(root, used)
    for path in (root / STREAMS).glob("scan-*"):
        if path.relative_to(root).as_posix() not in used:
            path.unlink()
    forget_others(root, (row.id for row in staying), shared=True)
    # A download that no row uses any more may show them too.
    theirs = {stored_link(row.source) for row in gone}
    Downloads(root).keep_only(
        link for row in staying if (link := stored_link(row.source)) and link not in theirs
    )
    commit(root, dict.fromkeys((*PRIVATE_TABLES, UPLOAD)))
