"""Replacing several files of a folder as one step, which a kill or a full disk cannot leave half done.

The new files are written to a scratch folder, and then a journal says where each belongs. Until the journal
is there the old files are untouched. Once it is, whoever opens the folder next carries it out.
"""

import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from dembench.core.errors import InputError
from dembench.core.files import write_bytes
from dembench.core.stored import read_document, write_document

WORK_FOLDER = ".dembench"
_SCRATCH, _JOURNAL, _LOCK = (f"{WORK_FOLDER}/{name}" for name in ("scratch", "commit.json", "commit.lock"))

# What a name is to hold: this content, this file or folder from within `.dembench`, or with None nothing.
type Changes = Mapping[str, str | bytes | Path | None]


@dataclass(frozen=True)
class _Journal:
    sources: dict[str, str | None]  # by target; both are paths within the folder


def scratch_folder(folder: Path) -> Path:
    """A new, empty folder to prepare a commit in. `output_folder` deletes it."""
    (made := folder / _SCRATCH / secrets.token_hex(4)).mkdir(parents=True)
    return made


def clear_scratch(folder: Path) -> None:
    if not (folder / _JOURNAL).exists():
        shutil.rmtree(folder / _SCRATCH, ignore_errors=True)


def commit(folder: Path, changes: Changes) -> None:
    """Make all of the changes or none, for a caller who holds `folder`.

    Every old file goes before any new one comes, so not even another program sees two versions side by side.
    The last name is the first to go and the last to come, so it should be the one that lists the others.
    """
    scratch, sources = scratch_folder(folder), dict[str, str | None]()
    for number, (name, content) in enumerate(changes.items()):
        target = _inside(folder, name)
        if isinstance(content, str | bytes):
            if target.is_dir():
                raise InputError(f"{target} is a folder, where dembench writes a file. Move it away.")
            write_bytes(scratch / str(number), content.encode() if isinstance(content, str) else content)
            content = scratch / str(number)
        sources[name] = None
        if content:
            sources[name] = source = content.absolute().relative_to(folder.absolute()).as_posix()
            _inside(folder, source)
            target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        write_document(folder / _JOURNAL, {"sources": sources})
        _carry_out(folder, sources)
    shutil.rmtree(scratch)


def finish_commit(folder: Path) -> None:
    """Call this before reading a folder. It completes a commit that was cut short, or waits for its end."""
    if (folder / _JOURNAL).exists():
        with FileLock(_inside(folder, _LOCK)):
            if (folder / _JOURNAL).exists():
                _carry_out(folder, read_document(folder / _JOURNAL, _Journal).sources)


def _carry_out(folder: Path, sources: Mapping[str, str | None]) -> None:
    """It needs no free space, and can be cut short any number of times."""
    waiting = {name: at for name, at in sources.items() if at and (folder / at).exists()}
    if len(waiting) == sum(map(bool, sources.values())):  # else the old files have all gone already
        for name in reversed(list(sources)):
            old = _inside(folder, name)
            if old.is_dir() and not old.is_symlink():  # moved at once, where deleting goes file by file
                old.replace(_inside(folder, f"{_SCRATCH}/{secrets.token_hex(8)}"))
            else:
                old.unlink(missing_ok=True)
    for name, source in waiting.items():
        _inside(folder, source).replace(_inside(folder, name))
    (folder / _JOURNAL).unlink()


def _inside(folder: Path, name: str) -> Path:
    """A folder may come from someone else, and opening it must change nothing beyond it."""
    path = folder / name
    if Path(name).name in ("", "..") or not path.parent.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} lies outside {folder}. Replace any link on the way with a real folder.")
    return path
