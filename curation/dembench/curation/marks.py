"""Hashes by which a later version of a release knows a person or a clip again, without their names."""

import json
from collections.abc import Iterable
from pathlib import Path

from dembench.core.classes import name_key
from dembench.core.files import read_text, text_sha256, write_text
from dembench.core.release import Recording

WITHDRAWN = "withdrawn.txt"
_HEADING = "# People and clips that were withdrawn. While this file is here, dembench leaves them out.\n"


def subject_mark(subject: str) -> str:
    return _mark("subject", name_key(subject))


def footage_mark(footage: str, start: float | None, end: float | None) -> str:
    """`footage` is a row's source, or the hash of a video."""
    return _mark("footage", footage.replace("\\", "/"), start or None, end)


def row_marks(row: Recording) -> list[str]:
    """A row is known again by either, so renaming a subject or a file moves no one."""
    return [
        subject_mark(row.subject),
        *([footage_mark(row.source, row.start, row.end)] if row.source else []),
    ]


def ledger_beside(clip_list: Path) -> Path:
    return clip_list.with_name(f"{clip_list.stem}.{WITHDRAWN}")


def read_withdrawn(*ledgers: Path) -> set[str]:
    lines = (line.strip() for path in ledgers if path.is_file() for line in read_text(path).splitlines())
    return {line for line in lines if line and not line.startswith("#")}


def add_withdrawn(ledger: Path, marks: Iterable[str]) -> None:
    if (every := (known := read_withdrawn(ledger)) | set(marks)) != known:
        write_text(ledger, _HEADING + "".join(f"{mark}\n" for mark in sorted(every)))


def _mark(*parts: object) -> str:
    return text_sha256(json.dumps(parts))[:24]
