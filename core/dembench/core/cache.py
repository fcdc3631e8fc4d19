"""Arrays that were worked out from a recording, kept by its content and the settings."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dembench.core.files import atomic_writer, text_sha256
from dembench.core.folders import WORK_FOLDER
from dembench.core.npz import mapped_array

type Arrays = Mapping[str, NDArray[Any]]

CACHE = f"{WORK_FOLDER}/derived"  # in a release
_BY_RECORDING = "recordings"
_MAPPED_BYTES = 2**22


def recording_cache(root: Path, recording: str) -> Path:
    return root / CACHE / _BY_RECORDING / _folder_name(recording)


def _folder_name(recording: str) -> str:
    return text_sha256(recording)[:24]


def forget_others(root: Path, recordings: Iterable[str], *, shared: bool) -> None:
    """Delete what was worked out from any other recording and, with `shared`, from several at once."""
    found = {path.name: path for path in (root / CACHE / _BY_RECORDING).glob("*")}
    for key in recordings if found else ():
        found.pop(_folder_name(key), None)
    others = [path for path in (root / CACHE).glob("*") if shared and path.name != _BY_RECORDING]
    for path in [*found.values(), *others]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def cache_file(folder: Path, name: str, key: object) -> Path:
    """`key` is anything that JSON can hold, dataclasses included."""
    return folder / name / f"{text_sha256(json.dumps(key, sort_keys=True, default=vars))[:32]}.npz"


def file_stamp(path: Path) -> tuple[int, int]:
    """What changes when a file is written, or a folder's list of files is. It reads no content."""
    found = path.stat()
    return 0 if path.is_dir() else found.st_size, found.st_mtime_ns


def cached(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` returned before, with large arrays memory-mapped. A damaged file is made again."""
    with suppress(OSError, ValueError):
        if is_whole(path):
            return _load(path)
    arrays = compute()
    with suppress(OSError):  # a release may be read-only or its disk full, and the result is no less right
        with atomic_writer(path, durable=False) as file:
            np.savez(file, allow_pickle=False, **arrays)
        if path.stat().st_size > _MAPPED_BYTES:
            return _load(path)
    return {name: np.array(each) for name, each in arrays.items()}


def is_whole(archive: Path) -> bool:
    """Whether an .npz file is there and passes its checksums, which reading by memory map would skip."""
    try:
        return _passes_checksums(archive, file_stamp(archive))
    except Exception:  # zipfile fails on a damaged header in many ways
        return False


@lru_cache(2**16)
def _passes_checksums(archive: Path, stamp: object) -> bool:
    with zipfile.ZipFile(archive) as opened:
        # We neither compress nor comment, so either is a damaged length, which `testzip` may not notice.
        odd = any(each.comment or each.compress_size != each.file_size for each in opened.infolist())
        return not odd and opened.testzip() is None


def _load(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as arrays:
        sizes = {member.filename.removesuffix(".npy"): member.file_size for member in arrays.zip.infolist()}
        return {
            name: mapped_array(path, name) if size > _MAPPED_BYTES else arrays[name]
            for name, size in sizes.items()
        }
