"""Settings of a paper's experiments that belong to one of its models, as in `hog-lstm.epochs`."""

from collections.abc import Iterable, Mapping
from typing import Any

from dembench.core.errors import InputError


def by_model(given: Mapping[str, Any], names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each model's own, from keys that all start with a model's name."""
    found: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in given.items():
        name, _, setting = key.partition(".")
        if name not in found:
            raise InputError(f"Setting '{key}' names no model of this run. They are: {', '.join(found)}.")
        found[name][setting] = value
    return found
