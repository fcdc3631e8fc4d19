"""Settings from a TOML file and KEY=VALUE pairs, checked against what a job accepts."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from dembench.core.errors import InputError, suggestion
from dembench.core.files import read_text


class Settings(BaseModel):
    """Base of every group of settings."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


S = TypeVar("S", bound=Settings)
T = TypeVar("T")


def gather_settings(config: Path | None, pairs: Iterable[str]) -> dict[str, Any]:
    """Merge a file and the pairs that override it into one mapping with dotted keys."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values.update(dotted(tomllib.loads(read_text(config))))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{config} is not valid TOML: {error}.") from None
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set {pair} has no value. Write it as KEY=VALUE.")
        text = value.strip()
        values[key.strip()] = as_value(text) if text.startswith(("[", "{")) else text
    return values


def as_value(text: str) -> Any:
    """The TOML value that `text` spells, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def check_settings(shape: type[S], values: Mapping[str, Any] | None) -> S:
    """Build `shape` from nested or dotted keys."""
    tables = {name for name, field in shape.model_fields.items() if isinstance(field.default, dict)}
    given = (
        key for key, _ in dotted(values or {}) if key.partition(".")[0] not in tables
    )  # those take any key
    refuse_unknown(given, list(_keys(shape)))
    return convert(TypeAdapter(shape), nested(values))


def refuse_unknown(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            raise InputError(f"Unknown setting '{key}'. {suggestion(key, known)}")


def nested(values: Mapping[str, Any] | None) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in dotted(values or {}):
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch := branch.setdefault(section, {}), dict):
                raise InputError(f"Settings '{section}' and '{key}' clash. Give one of them.")
        branch[name] = value
    return tree


def convert(kind: TypeAdapter[T], tree: Mapping[str, object]) -> T:
    try:
        return kind.validate_python(tree)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        why = first["msg"].removeprefix("Value error, ")
        given = "" if isinstance(first["input"], dict) else f" cannot be {first['input']!r}"
        raise InputError(f"Setting '{key}'{given}: {why}.") from None


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and all(isinstance(inner, str) for inner in value):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _keys(shape: type[Settings]) -> Iterator[str]:
    for name, field in shape.model_fields.items():
        if isinstance(field.default, Settings):
            yield from (f"{name}.{key}" for key in _keys(type(field.default)))
        else:
            yield name
