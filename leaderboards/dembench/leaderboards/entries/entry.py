"""What an entry's folder holds, and the rules for its files and its text."""

import json
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from dembench.core.classes import name_key
from dembench.core.errors import examples
from dembench.core.files import atomic_writer, sha256, text_sha256
from dembench.leaderboards.board import ENTRIES, PLAIN_NAME, Board, PlainName

ENTRY, MODEL, ONNX = "entry.json", "model", "model.onnx"
MEGABYTE = 2**20
_MOST_FILES, _MOST_LEVELS, _MOST_ENTRY_BYTES = 200, 8, 2**16
_LONGEST = {"name": 80, "team": 80, "authors": 300, "description": 2000, "code": 300, "training_data": 500}


@dataclass(frozen=True)
class Submission:
    """An entry's part in one task."""

    kind: Literal["predictions", "onnx", "command"]
    attempts: int = 1  # how much of its team's quota it has used
    command: tuple[str, ...] = ()
    streams: tuple[PlainName, ...] = ()
    run: dict[str, Any] = field(default_factory=dict)  # the model, settings and seed, if a run was submitted


@dataclass(frozen=True)
class Entry:
    name: str
    team: str
    tasks: dict[PlainName, Submission]
    authors: str = ""
    description: str = ""
    code: str = ""
    training_data: str = ""


@dataclass(frozen=True)
class Listed:
    """A file of an entry, on disk or in a commit."""

    path: str  # within the entry's folder
    size: int
    regular: bool


def entry_folders(board: Board) -> list[Path]:
    return sorted((board.root / ENTRIES).glob("[!.]*"))


def folder_name(name: str) -> str:
    """Safe on every file system, and different for names that differ by more than letter case."""
    readable = "-".join(re.findall(r"[a-z0-9]+", name.casefold()))[:40] or "entry"
    return f"{readable}-{text_sha256(ascii(name_key(name)))[:8]}"


def text_problems(entry: Entry) -> Iterator[str]:
    for what, longest in _LONGEST.items():
        text, least = getattr(entry, what), int(what in ("name", "team"))
        if not least <= len(text.strip()) <= len(text) <= longest or not text.isprintable():
            yield f"Its {what.replace('_', ' ')} must be {least} to {longest} printable characters."
    if entry.code and not re.fullmatch(r"https://[^\s/@]+(/\S*)?", entry.code):
        yield "Its code link must start with https://, and hold no space or password."


def listing(folder: Path) -> Iterator[Listed]:
    """Links are listed, and never followed."""
    for place, folders, files in os.walk(folder):
        for path in (Path(place, name) for name in sorted(folders + files)):
            found = path.lstat()
            if not stat.S_ISDIR(found.st_mode):
                yield Listed(path.relative_to(folder).as_posix(), found.st_size, stat.S_ISREG(found.st_mode))


def file_problems(folder: Path, board: Board) -> list[str]:
    """Nothing in an entry's folder may be opened unless there are none."""
    if folder.is_symlink() or not folder.is_dir():
        return ["It is a link or a file, and must be a folder. Make it with `dembench leaderboard submit`."]
    return list(listing_problems(list(listing(folder)), board))


def listing_problems(files: list[Listed], board: Board) -> Iterator[str]:
    def is_plain(path: str) -> bool:
        return all(re.fullmatch(PLAIN_NAME, part) for part in path.split("/"))

    if links := [file.path for file in files if not file.regular]:
        yield f"{examples(map(repr, links))} is a link or no ordinary file. Put the file itself there."
    if odd := [file.path for file in files if not is_plain(file.path)]:
        yield (
            f"{examples(repr(path[:80]) for path in odd)} has a name that is not allowed. Use letters, "
            "digits and _.+-, with no dot at the start."
        )
    if len(files) > _MOST_FILES or any(len(PurePosixPath(file.path).parts) > _MOST_LEVELS for file in files):
        yield f"It has over {_MOST_FILES} files or {_MOST_LEVELS} levels of folders. Pack them in an archive."
    size, most = sum(file.size for file in files) / MEGABYTE, board.settings.entry_megabytes
    if size > most:
        yield f"Its files take {size:.1f} MB, and this board allows {most}."
    if any(file.path == ENTRY and file.size > _MOST_ENTRY_BYTES for file in files):
        yield f"Its {ENTRY} is over {_MOST_ENTRY_BYTES:,} bytes."


def content_digest(folder: Path, task: str, submission: Submission) -> str:
    """It changes with anything that can change the entry's result on a task."""
    files = {file.path: sha256(folder / task / file.path) for file in listing(folder / task) if file.regular}
    return text_sha256(
        json.dumps([submission.kind, submission.command, submission.streams, files], sort_keys=True)
    )


def copy_files(files: Mapping[Listed, Path], target: Path) -> None:
    for file, path in files.items():
        with path.open("rb") as original, atomic_writer(target / file.path) as copy:
            shutil.copyfileobj(original, copy)
