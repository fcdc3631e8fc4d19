"""The maintainer's list of clips."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd

from dembench.core.attributes import commonest_spellings
from dembench.core.classes import name_key
from dembench.core.errors import InputError
from dembench.core.files import text_sha256
from dembench.core.labels import (
    ID_NAMES,
    LABEL_NAMES,
    SUBJECT_NAMES,
    is_synthetic,
    read_label_column,
)
from dembench.core.limits import MAX_RECORDINGS, refuse_over
from dembench.core.tables import Table, read_table
from dembench.core.task import Role
from dembench.curation.columns import read_seconds, read_splits
from dembench.curation.download.links import Link, is_url, parse_link
from dembench.curation.video.endings import VIDEO_ENDINGS

_COLUMNS = {
    "source": (
        "path",
        "file",
        "filename",
        "file_name",
        "file_path",
        "video",
        "url",
        "link",
        "video_id",
        "youtube_id",
        "video_url",
        "youtube_url",
    ),
    "label": LABEL_NAMES,
    "id": ID_NAMES,
    "subject": SUBJECT_NAMES,
    "channel": ("channel_id",),
    "start": ("start_time", "start_seconds"),
    "end": ("end_time", "end_seconds"),
    "split": ("partition",),
    "synthetic": (),
}
UNNAMED = "unnamed "  # and the id: the subject of a row that names none
# "NA" is left out, since it may be someone's initials.
_NO_NAME = ("", "n/a", "#n/a", "?", "-", ".", "unknown")


@dataclass(frozen=True)
class Clip:
    id: str
    source: str
    path: Path | None  # either this or a link
    link: Link | None
    label: str
    subject: str
    named: bool  # if not, `subject` stands in for a name
    channel: str | None
    start: float | None
    end: float | None
    split: Role | None
    attributes: dict[str, str]

    @property
    def is_whole(self) -> bool:
        return not self.start and self.end is None


@dataclass(frozen=True)
class ClipList:
    name: str
    clips: tuple[Clip, ...]  # sorted by id, so that row order changes nothing
    synthetic: bool

    @property
    def has_split(self) -> bool:
        return any(clip.split for clip in self.clips)


def read_clip_list(path: Path) -> ClipList:
    if path.is_dir() or path.suffix.lower() in VIDEO_ENDINGS:
        raise InputError(
            f"{path} is not a clip list. List the videos in a table such as clips.csv, with the columns "
            "source, label and subject, and name that."
        )
    table = read_table(path, "clips", _COLUMNS, required=("source", "label"))
    refuse_over(path, len(table.cells), MAX_RECORDINGS, "recordings")
    sources = table.filled("source").tolist()
    places = [_place(path.parent, source) for source in sources]
    sources = [
        place.url if isinstance(place, Link) else text for place, text in zip(places, sources, strict=True)
    ]
    starts, ends = read_seconds(table, "start"), read_seconds(table, "end")
    backwards = [end is not None and end <= (start or 0) for start, end in zip(starts, ends, strict=True)]
    table.refuse(np.array(backwards), "end", "is not after start", "Give both in seconds or as h:mm:ss.")
    ids = table.unique("id").tolist() if "id" in table else _ids_from_sources(table, places, starts, ends)

    names = table.optional("subject")
    spellings = commonest_spellings([name for name in names if name.casefold() not in _NO_NAME], name_key)
    labels, splits = read_label_column(table).tolist(), read_splits(table)
    others = table.cells.drop(columns=list(_COLUMNS), errors="ignore")
    attributes = {str(column): others[column].tolist() for column in sorted(others.columns)}
    channels = table.given("channel")
    clips = (
        Clip(
            id=ids[row],
            source=sources[row],
            path=place if isinstance(place, Path) else None,
            link=place if isinstance(place, Link) else None,
            label=labels[row],
            subject=spellings.get(names[row], UNNAMED + ids[row]),
            named=names[row] in spellings,
            channel=channels[row] or None,
            start=starts[row],
            end=ends[row],
            split=splits[row],
            attributes={column: cells[row] for column, cells in attributes.items() if cells[row]},
        )
        for row, place in enumerate(places)
    )
    return ClipList(str(path), tuple(sorted(clips, key=lambda clip: clip.id)), is_synthetic(table))


def _place(folder: Path, source: str) -> Path | Link:
    """A file wins over a YouTube id with its name."""
    if source.lower().startswith("file:"):
        with suppress(ValueError, OSError):  # it is then a file that is missing
            if "\0" not in (name := url2pathname(urlsplit(source).path)):
                return Path(name)
    link = parse_link(source)
    if link and is_url(source):
        return link
    local = _local_path(folder, source)
    return link if link and not os.path.lexists(local) else local


def _local_path(folder: Path, source: str) -> Path:
    # Lists made on Windows use backslashes. Path.expanduser would fail on a file named like "~draft.mp4".
    return (folder / os.path.expanduser(source.replace("\\", "/"))).absolute()  # noqa: PTH111


def _ids_from_sources(
    table: Table, places: list[Path | Link], starts: list[float | None], ends: list[float | None]
) -> list[str]:
    """The file's name without its ending, or the YouTube id, and then any span.

    Where names collide a hash tells them apart, because their folders are often named after the labels.
    """
    sources = [
        place.url if isinstance(place, Link) else source.replace("\\", "/")
        for place, source in zip(places, table.cells["source"], strict=True)
    ]
    stems = {source: _stem(place) or source for source, place in zip(sources, places, strict=True)}
    users = Counter(stems.values())
    ids = [
        (stems[source] if users[stems[source]] == 1 else f"{stems[source]}-{text_sha256(source)[:8]}")
        + (f"@{start or 0:g}-{f'{end:g}' if end else 'end'}" if start or end else "")
        for source, start, end in zip(sources, starts, ends, strict=True)
    ]
    table.refuse(pd.Series(ids).duplicated(keep=False), "source", "is repeated", "List each clip once.")
    return ids


def _stem(place: Path | Link) -> str:
    if isinstance(place, Path):
        return place.stem
    return place.youtube_id or PurePosixPath(unquote(urlsplit(place.url).path)).stem or place.host
