"""Settings from a TOML file and KEY=VALUE pairs, checked against what a job accepts."""

import math
import re
import reprlib
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from dembench.core.errors import InputError, suggestion
from dembench.core.files import read_text
from dembench.core.limits import refuse_large_file, refuse_over

MAX_BYTES = 2**20
MAX_LEVELS = 20
_DEEP_KEY = re.compile(rf"^[\[ \t]*+(?:[\w\"' \t-]++\.){{{MAX_LEVELS}}}", re.MULTILINE)
_FLATTER = "Write keys such as gate.min_seconds."
_SHORT = reprlib.Repr()
_SHORT.maxstring = 200


class Settings(BaseModel):
    """Base of every group of settings."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def gather_settings(config: Path | None, pairs: Iterable[str]) -> dict[str, Any]:
    """Merge a file and the pairs that override it into one mapping with dotted keys."""
    values: dict[str, Any] = {}
    if config is not None:
        refuse_large_file(config, MAX_BYTES, "settings")
        try:
            values.update(dotted(_toml(read_text(config), str(config))))
        except ValueError as error:
            raise InputError(f"{config} is not valid TOML: {str(error)[:200]}.") from None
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
        return _toml(f"value = {text}", "A setting")["value"]
    except ValueError:
        return text


def _toml(text: str, place: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):  # tomllib's time and memory grow with the square of a key's parts
        refuse_over(place, math.inf, MAX_LEVELS, "levels of nesting", _FLATTER)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def check_settings[S: Settings](shape: type[S], values: Mapping[str, Any] | None) -> S:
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
            raise InputError(f"Unknown setting '{key[:200]}'. {suggestion(key, known)}")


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


def convert[T](kind: TypeAdapter[T], tree: Mapping[str, object]) -> T:
    try:
        return kind.validate_python(tree)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        why = first["msg"].removeprefix("Value error, ")
        given = "" if isinstance(first["input"], dict) else f" cannot be {_SHORT.repr(first['input'])}"
        raise InputError(f"Setting '{key}'{given}: {why}.") from None


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        refuse_over(
            f"Setting '{(prefix + key)[:60]}'",
            (prefix + key).count("."),
            MAX_LEVELS,
            "levels of nesting",
            _FLATTER,
        )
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
