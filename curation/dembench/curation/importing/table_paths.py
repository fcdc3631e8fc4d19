"""The columns of a table that name files, and the streams that those give."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dembench.core.attributes import is_missing
from dembench.core.classes import name_key
from dembench.core.errors import InputError
from dembench.core.stream import StreamFile
from dembench.core.tables import Table
from dembench.curation.importing.media import ENDINGS, FOLDER_KINDS, media_streams
from dembench.curation.readers.openface import openface_streams
from dembench.curation.readers.opensmile import is_opensmile

_ALL_ENDINGS = tuple(ending for endings in ENDINGS.values() for ending in endings)
_TRIED = 20


def path_columns(table: Table, columns: Sequence[str], root: Path) -> list[str]:
    """Those in which most cells have the ending of a recording, or name a folder of one."""

    beside = {name_key(path.name) for path in root.iterdir()}

    def is_path(cell: str) -> bool:
        if cell.lower().endswith(_ALL_ENDINGS):
            return True
        may_exist = (
            "/" in cell or "\\" in cell or name_key(cell) in beside
        )  # a wide table has many cells to try
        return may_exist and _folder_kind(root / _portable(root, cell)) is not None

    found = []
    for name in columns:
        cells = [cell for cell in islice(dict.fromkeys(table.optional(name)), _TRIED) if not is_missing(cell)]
        if 2 * sum(map(is_path, cells)) > len(cells):
            found.append(name)
    return found


def path_streams(root: Path, cells: Sequence[str], fps: float) -> tuple[dict[str, StreamFile], list[str]]:
    """The streams of one row, and a sentence for each path that gives none."""
    found, faults = {}, []
    for cell in (cell for cell in cells if not is_missing(cell)):
        path = _portable(root, cell)
        try:
            kind = _kind(root / path)
            if kind in found:
                raise InputError(
                    f"is a second {kind} file in its row, so name one column in the setting ignore"
                )
            found[kind] = media_streams(kind, root, path, {"fps": fps})
        except InputError as error:
            faults.append(f"{cell} {error}.")
    return {name: file for kind in ENDINGS for name, file in found.get(kind, {}).items()}, faults


def _portable(root: Path, cell: str) -> str:
    """From the table's folder where it lies within, so that the two can move together."""
    path = Path(os.path.normpath(root / cell.replace("\\", "/")))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _kind(path: Path) -> str:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises where a cell is too long for a name
        raise InputError("is missing")
    if path.suffix.lower() == ".csv":
        with suppress(InputError):
            openface_streams(path)
            return "openface"
        return "opensmile" if is_opensmile(path) else "openface"
    by_ending = (
        kind
        for kind in ENDINGS
        if kind not in (*FOLDER_KINDS, "dicom") and path.name.lower().endswith(ENDINGS[kind])
    )
    if kind := _folder_kind(path) or next(by_ending, None):
        return kind
    raise InputError("is of no kind that dembench reads")


def _folder_kind(path: Path) -> str | None:
    if not os.path.isdir(path):  # noqa: PTH112
        return None
    names = [entry.name.lower() for entry in os.scandir(path)]
    kinds = (kind for kind in ("dicom", *FOLDER_KINDS) if any(name.endswith(ENDINGS[kind]) for name in names))
    return next(kinds, None)
