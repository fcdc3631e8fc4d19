"""`diff`: what changed between two versions of a release."""

from dataclasses import dataclass
from typing import Any

from dembench.core.files import PathLike, text_sha256
from dembench.core.release import Recording, Release
from dembench.core.settings import dotted
from dembench.curation.marks import row_marks

_FIELDS = ("subject", "group", "label", "split", "excluded", "source", "start", "end", "spans", "attributes")


@dataclass(frozen=True)
class Difference:
    added: tuple[str, ...]  # recording ids
    removed: tuple[str, ...]
    changed: dict[str, dict[str, tuple[Any, Any]]]  # by id and field: the old value and the new
    moved: dict[str, tuple[str, str]]  # by subject: the old split and the new
    settings: dict[str, tuple[Any, Any]]


def diff_releases(old: PathLike | Release, new: PathLike | Release) -> Difference:
    first, second = Release.open(old), Release.open(new)
    before, after = ({row.id: row for row in release.recordings} for release in (first, second))
    both = sorted(before.keys() & after.keys())
    changes = {key: _changes(_facts(first, before[key]), _facts(second, after[key])) for key in both}
    # A subject is followed by name, and by each video in case the name has changed.
    splits = {mark: row.split for row in first.recordings if row.split for mark in row_marks(row)}
    moved: dict[str, tuple[str, str]] = {
        row.subject: (was, row.split)
        for row in second.recordings
        for was in map(splits.get, sorted(row_marks(row)))
        if was and row.split and was != row.split
    }
    return Difference(
        added=tuple(sorted(after.keys() - before.keys())),
        removed=tuple(sorted(before.keys() - after.keys())),
        changed={key: fields for key, fields in changes.items() if fields},
        moved=moved,
        settings=_changes(dict(dotted(first.manifest.settings)), dict(dotted(second.manifest.settings))),
    )


def _facts(release: Release, row: Recording) -> dict[str, Any]:
    streams = sorted(
        {
            release.manifest.checksums.get(file.path, "")[:12] or text_sha256(repr(file))[:12]
            for file in row.streams.values()
        }
    )
    return {name: getattr(row, name) for name in _FIELDS} | {"streams": streams}


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    pairs = {name: (before.get(name), after.get(name)) for name in before | after}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
