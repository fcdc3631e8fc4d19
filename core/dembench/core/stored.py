"""JSON documents that dembench writes now and reads in later versions."""

import json
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dembench.core.errors import InputError
from dembench.core.files import read_text, text_sha256, to_json, write_text

FORMAT_VERSION = 1
_CHECKSUM = "note_sha256"


# Building one takes longer than reading a small document.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def write_document(path: Path, content: dict[str, Any]) -> None:
    write_text(path, document_text(content))


def document_text(content: dict[str, Any]) -> str:
    return to_json({"format_version": FORMAT_VERSION, **content})


def read_document[T](path: Path, shape: type[T]) -> T:
    text = read_text(path)
    if supported_version(path, text) is None:
        raise _damaged(str(path), "it is not a JSON object with a format_version")
    document: T = parse(text, _adapter(shape), str(path))
    return document


def write_note(path: Path, content: dict[str, Any]) -> None:
    write_text(path, note_text(content))


def note_text(content: dict[str, Any]) -> str:
    """A note is a document that only saves work, and has a checksum."""
    return document_text({_CHECKSUM: text_sha256(json.dumps(content)), **content})


def read_note[T](path: Path, shape: type[T]) -> T | None:
    """None if it is missing or damaged, so that the work is done again."""
    try:
        note, content = read_document(path, shape), json.loads(read_text(path))
    except InputError:
        return None
    del content["format_version"]
    stated = content.pop(_CHECKSUM, None)  # the first notes had none
    return note if stated in (None, text_sha256(json.dumps(content))) else None


def refuse_newer_format(path: Path) -> None:
    """A damaged document may be written over, but not one that a later dembench wrote."""
    if path.is_file():
        supported_version(path, path.read_bytes())


def supported_version(path: Path | str, content: str | bytes) -> object:
    """The document's format version, or None if it states none. A newer one than ours is an error."""
    try:
        found = json.loads(content)["format_version"]
        newer = found > FORMAT_VERSION
    except ValueError, LookupError, TypeError, RecursionError:
        return None
    if newer:
        raise InputError(
            f"{path} has format {found}, and this dembench reads up to format {FORMAT_VERSION}. "
            "Upgrade dembench."
        )
    return found


def parse[T](text: str, shape: TypeAdapter[T], place: str) -> T:
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(place, f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from None


def versions(*packages: str) -> dict[str, str]:
    """The versions of dembench and of the packages that shaped a result."""
    return {name: version(name) for name in ("dembench", *packages)}


def _damaged(place: str, why: str) -> InputError:
    return InputError(f"{place} is damaged: {why}. Restore it, or rerun the command that wrote it.")


def plain_json(record: dict[str, Any]) -> dict[str, Any]:
    """A model's settings and description can hold anything, and must not cost it a finished run."""
    text = json.dumps(
        record,
        skipkeys=True,
        default=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value),
    )
    return dict(json.loads(text, parse_constant=str))
