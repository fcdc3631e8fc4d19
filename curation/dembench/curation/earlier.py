"""What a new version of a release takes over from earlier ones."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.files import read_text
from dembench.core.integrity import own_files
from dembench.core.release import MANIFEST, Manifest, Recording, Release, Tie
from dembench.core.stored import read_document, refuse_newer_format
from dembench.core.task import Role
from dembench.curation.releasing.pseudonyms import KEY, keep_key
from dembench.curation.releasing.writing import stream_checksums

_SEEN_IN_VIDEO = ("copy", "duplicate", "face")


@dataclass(frozen=True)
class Earlier:
    folders: Sequence[Path]  # the one being written, and then any other
    placed: dict[str, Role]
    releases: Sequence[Release]  # those in the folders that can be opened
    fresh: bool

    @classmethod
    def read(cls, folders: Sequence[Path], *, fresh: bool) -> Earlier:
        placed: dict[str, Role] = {}
        for manifest in () if fresh else (folder / MANIFEST for folder in folders):
            if manifest.is_file():
                refuse_newer_format(manifest)
                try:
                    placed |= read_document(manifest, Manifest).placed
                except InputError:
                    raise InputError(
                        f"{manifest} is damaged, and it records who was placed in which split. "
                        "Restore it, or pass --set split.fresh=true to split anew."
                    ) from None
        releases = []
        for folder in folders:
            with suppress(InputError):
                releases.append(Release.open(folder))
        return cls(folders, placed, releases, fresh)

    def hand_over_key(self, root: Path) -> None:
        """So that published versions give a person the same pseudonym."""
        for key in (folder / KEY for folder in self.folders[1:]):
            if key.is_file() and not (root / KEY).exists():
                keep_key(root, read_text(key))

    @property
    def last(self) -> Release | None:
        return next((release for release in self.releases if release.root == self.folders[0]), None)

    @property
    def subjects(self) -> set[str]:
        return {row.subject for release in self.releases for row in release.recordings}

    def lasting_ties(self, ids: Container[str], contents: Mapping[str, str]) -> Iterator[Tie]:
        """What was seen in two videos holds until one changes, even where it cannot be seen again."""
        for release in () if self.fresh else self.releases:
            rows = (row for row in release.recordings if row.id in ids)
            same = {row.id for row in rows if row.content in (None, contents.get(row.id, row.content))}
            with suppress(InputError):
                yield from (
                    tie for tie in release.ties if tie.kind in _SEEN_IN_VIDEO and {tie.a, tie.b} <= same
                )

    def audit_of(self, rows: Sequence[Recording]) -> str:
        """The last verdict holds for as long as the rows do."""
        return self.last.manifest.audit if self.last and list(self.last.recordings) == list(rows) else ""

    def with_kept_tracks(self, rows: Sequence[Recording]) -> tuple[list[Recording], dict[str, str]]:
        """A clip whose video has gone since the last run keeps its track, which may be all that is left.

        Also returns the checksums of those tracks.
        """
        root, last = self.folders[0], self.last
        if last is None:
            return list(rows), {}
        before = {(row.source, row.start, row.end): row for row in last.recordings if row.streams}
        gone = {
            row.id: old
            for row in rows
            if not row.streams
            and (old := before.get((row.source, row.start, row.end)))
            and all((root / name).is_file() for name in own_files([old]))
        }
        if gone and not any(row.streams for row in rows):
            raise InputError(
                f"None of the videos behind {root} can be read now, such as "
                f"{next(iter(gone.values())).source}, so the release was left as it is. "
                "Put them back, or correct their paths in the clip list."
            )
        return (
            [
                replace(row, streams=gone[row.id].streams, content=gone[row.id].content)
                if row.id in gone
                else row
                for row in rows
            ],
            stream_checksums(last.manifest, list(gone.values())),
        )
