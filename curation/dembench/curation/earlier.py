"""What a new version of a release takes over from earlier ones."""

import shutil
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.release import MANIFEST, Manifest, Recording, Release
from dembench.core.stored import read_document
from dembench.core.task import Role
from dembench.curation.clip_list import Clip, ClipList
from dembench.curation.decisions import Decisions
from dembench.curation.marks import footage_mark, subject_mark
from dembench.curation.releasing.pseudonyms import KEY


@dataclass(frozen=True)
class Earlier:
    folders: Sequence[Path]  # the one being written, and then any other
    placed: dict[str, Role]

    @classmethod
    def read(cls, folders: Sequence[Path], *, fresh: bool) -> "Earlier":
        placed: dict[str, Role] = {}
        for manifest in () if fresh else (folder / MANIFEST for folder in folders):
            if manifest.is_file():
                try:
                    placed |= read_document(manifest, Manifest).placed
                except InputError:
                    raise InputError(
                        f"{manifest} is damaged, and it records who was placed in which split. "
                        "Restore it, or pass --set split.fresh=true to split anew."
                    ) from None
        return cls(folders, placed)

    def hand_over_key(self, root: Path) -> None:
        """So that published versions give a person the same pseudonym."""
        for key in (folder / KEY for folder in self.folders[1:]):
            if key.is_file() and not (root / KEY).exists():
                (root / KEY).parent.mkdir(exist_ok=True)
                shutil.copy(key, root / KEY)

    def with_kept_tracks(self, rows: Sequence[Recording]) -> tuple[list[Recording], dict[str, str]]:
        """A clip whose video has gone since the last run keeps its track, which may be all that is left.

        Also returns the checksums of those tracks.
        """
        root = self.folders[0]
        try:
            last = Release.open(root)
        except InputError:
            return list(rows), {}
        before = {(row.source, row.start, row.end): row for row in last.recordings if row.streams}
        gone = {
            row.id: old
            for row in rows
            if not row.streams
            and (old := before.get((row.source, row.start, row.end)))
            and all((root / file.path).is_file() for file in old.streams.values())
        }
        if gone and not any(row.streams for row in rows):
            raise InputError(
                f"None of the videos behind {root} can be read now, such as "
                f"{next(iter(gone.values())).source}, so the release was left as it is. "
                "Put them back, or correct their paths in the clip list."
            )
        files = {file.path for old in gone.values() for file in old.streams.values()}
        return (
            [replace(row, streams=gone[row.id].streams) if row.id in gone else row for row in rows],
            {path: checksum for path, checksum in last.manifest.checksums.items() if path in files},
        )


def without_withdrawn(
    listed: ClipList, decisions: Decisions, withdrawn: Set[str], contents: Mapping[str, str]
) -> tuple[ClipList, Decisions]:
    """Leave out whoever has a withdrawn name, source or video. `contents` are the videos' hashes, by id."""

    def is_withdrawn(clip: Clip) -> bool:
        footage = (clip.source, contents.get(clip.id, ""))
        marks = {subject_mark(clip.subject), *(footage_mark(each, clip.start, clip.end) for each in footage)}
        return not marks.isdisjoint(withdrawn)

    subjects = {clip.subject for clip in listed.clips if is_withdrawn(clip)} if withdrawn else set()
    clips = tuple(clip for clip in listed.clips if clip.subject not in subjects)
    ids = {clip.id for clip in listed.clips if clip.subject in subjects}
    return replace(listed, clips=clips), decisions.without(ids)
