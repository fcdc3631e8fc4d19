"""Writes that either complete or leave the old file as it was."""

import hashlib
import json
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from dembench.core.disk import disk_is_full
from dembench.core.errors import InputError

type PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_writer(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block ends without an error.

    Only a file that is checked on reading, and can be made again, need not be `durable` in a power cut.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write instead.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, file = _partial_for(path)
    try:
        with file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
            if os.name == "nt":  # it renames no open file, so neither one that another writer has taken over
                file.close()
            partial.replace(path)
    except BaseException as error:
        _remove_abandoned(partial, ours=True)
        if isinstance(error, OSError) and disk_is_full(error):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _partial_for(path: Path) -> tuple[Path, BinaryIO]:
    """A new file, locked while it is open. It replaces any that a killed writer of `path` left."""
    stem = text_sha256(ascii((socket.gethostname(), path.name)))[:16]  # locks may not reach other machines
    number = 0
    while True:
        partial = path.with_name(f".{stem}-{number}{PARTIAL_SUFFIX}")
        _remove_abandoned(partial)
        with suppress(FileExistsError):
            file = partial.open("x+b")
            if _claim(partial, file) is not False:
                return partial, file
            file.close()
        number += 1


def _remove_abandoned(partial: Path, *, ours: bool = False) -> None:
    with suppress(OSError), partial.open("r+b") as file:
        if (claimed := _claim(partial, file)) or (ours and claimed is None):
            if os.name == "nt":
                file.close()
            partial.unlink()


def _claim(partial: Path, file: BinaryIO) -> bool | None:
    """Whether `file` is now locked and still has that name. None on a file system without locks."""
    try:
        locked = lock_descriptor(file.fileno(), blocking=False)
        return locked and os.path.samestat(os.fstat(file.fileno()), partial.lstat())
    except FileNotFoundError:
        return False
    except OSError:
        return None


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_writer(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def to_json(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def to_json_lines(rows: Iterable[object]) -> str:
    """Each row is a dict or a dataclass."""
    return "".join(json.dumps(row, default=vars, ensure_ascii=False, allow_nan=False) + "\n" for row in rows)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8 "
            "(in a spreadsheet program, choose 'CSV UTF-8')."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
