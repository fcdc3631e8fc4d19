"""Hashes by which a later version of a release knows a person or a clip again, without their names."""

import json
import re
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from pathlib import Path

from dembench.core.classes import name_key
from dembench.core.files import read_text, text_sha256, write_text
from dembench.core.release import Recording
from dembench.curation.clip_list import UNNAMED
from dembench.curation.download.links import stored_link
from dembench.curation.identity.groups import loose_spelling

WITHDRAWN = "withdrawn.txt"
_BLANK = "(not shown, as it may name someone who withdrew)"
_WORDS_IN_A_NAME = 4
_HEADING = "# People and clips that were withdrawn. While this file is here, dembench leaves them out.\n"


def subject_mark(subject: str) -> str:
    return _mark("subject", name_key(subject))


def spelling_mark(subject: str) -> str:
    return _mark("spelling", loose_spelling(subject))


def footage_marks(
    source: str | None, content: str | None, start: float | None, end: float | None
) -> set[str]:
    """By link and by hash. Never by path, since another video can take a file's name."""
    names = (source if stored_link(source) else None, content)
    return {_mark("footage", name, start or None, end) for name in names if name}


def row_marks(row: Recording) -> set[str]:
    """A row is known again by any of these, so renaming a subject or a file moves no one."""
    by_name = () if row.subject.startswith(UNNAMED) else (subject_mark(row.subject),)
    by_key = (_mark("person", row.person),) if row.person else ()
    return {*by_name, *by_key, *footage_marks(row.source, row.content, row.start, row.end)}


def without_mentions(listed: Mapping[str, list[str]], withdrawn: Set[str]) -> dict[str, list[str]]:
    """Lists of paths and rows, with a blank in place of each that may name someone who was withdrawn."""

    def may_name(text: str) -> bool:
        words = list(re.finditer(r"[^\W_]+", text))
        runs = (
            text[a.start() : b.end()] for at, a in enumerate(words) for b in words[at : at + _WORDS_IN_A_NAME]
        )
        return any(spelling_mark(run) in withdrawn for run in runs)

    return {
        why: [_BLANK if withdrawn and may_name(text) else text for text in texts]
        for why, texts in listed.items()
    }


def ledger_beside(clip_list: Path) -> Path:
    return clip_list.with_name(f"{clip_list.stem}.{WITHDRAWN}")


def read_withdrawn(*ledgers: Path) -> set[str]:
    lines = (line.strip() for path in ledgers if path.is_file() for line in read_text(path).splitlines())
    return {line for line in lines if line and not line.startswith("#")}


def add_withdrawn(ledger: Path, marks: Iterable[str]) -> None:
    if (every := (known := read_withdrawn(ledger)) | set(marks)) != known:
        write_text(ledger, _HEADING + "".join(f"{mark}\n" for mark in sorted(every)))


@lru_cache(2**16, typed=True)
def _mark(*parts: object) -> str:
    return text_sha256(json.dumps(parts))[:24]
