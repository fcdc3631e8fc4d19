"""Finding a model by name, and building it from settings."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from dembench.core.errors import InputError, suggestion
from dembench.core.extras import needing_extras
from dembench.core.files import sha256
from dembench.core.model import Model
from dembench.core.settings import as_value, convert, nested, refuse_unknown

_ENTRY_POINTS = "dembench.models"
_ADAPTERS = "dembench.adapters"
_SEEDS = "seed", "random_state"
_FROM_THE_RUN = "jobs", "progress", "workspace"  # they change no result, so they are no settings
_CONVERSION = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def available_models() -> list[str]:
    """The names of the built-in models and of those that other installed packages register."""
    return sorted(entry_points(group=_ENTRY_POINTS).names)


@dataclass(frozen=True)
class Recipe:
    name: str
    make: Callable[..., Model]  # a fresh one for each fold
    settings: dict[str, Any]
    code: str | None  # SHA-256 of the file that defines the class
    takes: tuple[str, ...] = ()  # of `jobs`, `progress` and `workspace`

    def given(self, **offered: object) -> Recipe:
        """The same, with those of `jobs`, `progress` and `workspace` that the model takes."""
        return replace(self, make=partial(self.make, **{k: v for k, v in offered.items() if k in self.takes}))


def find_model(
    model: object, settings: Mapping[str, Any] | None, seed: int, streams: Collection[str] = ()
) -> Recipe:
    """A class's settings are its constructor's parameters. `seed` or `random_state` gets the seed.

    `streams` are the release's, and decide what a scikit-learn estimator is fitted on.
    """
    found, given = _named(model) if isinstance(model, str) else model, nested(settings)
    kind = found if isinstance(found, type) else type(found)
    name = model if isinstance(model, str) else kind.__name__
    if set(_SEEDS) & given.keys():
        raise InputError("The seed belongs to the run, not to the model's settings. Give it as --seed.")
    if _is_estimator(kind):
        return _adapted(name, found, given, seed, "features" if "features" in streams else "landmarks")
    if not issubclass(kind, Model) or not _fits_on_two_sets(kind):
        raise InputError(
            f"{name} is not a class with fit(train, validation) and predict_proba(cases), "
            "nor a scikit-learn estimator."
        )
    return _recipe(name, found, given, seed)


def _is_estimator(kind: Any) -> bool:
    """A model of ours may borrow `get_params` too, and shows itself by what `fit` takes."""
    fit = getattr(kind, "fit", None)
    return hasattr(kind, "get_params") and callable(fit) and "validation" not in _signature(fit).parameters


def _fits_on_two_sets(kind: Any) -> bool:
    own = ["self"] * inspect.isfunction(inspect.getattr_static(kind, "fit"))
    try:
        _signature(kind.fit).bind(*own, "train", "validation")
    except TypeError:
        return False
    return True


def _recipe(name: str, found: Any, given: Mapping[str, Any], seed: int) -> Recipe:
    if isinstance(found, type):
        values = _values(name, found, given, seed)
        return Recipe(name, partial(found, **values), values, _source_hash(found), _takes(found))
    if given:
        raise InputError(
            f"{name} is built already, so it takes no settings. Pass its class, or build it anew."
        )
    values = {key: getattr(found, key) for key in _parameters(type(found)) if hasattr(found, key)}
    return Recipe(name, partial(deepcopy, found), values, _source_hash(type(found)))


def _adapted(name: str, found: Any, given: Mapping[str, Any], seed: int, stream: str) -> Recipe:
    """An estimator needs a table of features, and which suit a release is for the baselines to say."""
    if not isinstance(given.get("features", {}), dict):
        raise InputError("features has settings of its own. Give them as in features.window_seconds=4.")
    # Many of scikit-learn's parameters default to a word and take a number too.
    own = {key: as_value(each) if isinstance(each, str) else each for key, each in given.items()}
    adapter = entry_points(group=_ADAPTERS)[stream].load()
    features = _values(name, adapter, {**own.pop("features", {}), "estimator": None}, seed)
    del features["estimator"]
    bare = _recipe(name, found, own, seed)
    return replace(
        bare,
        make=lambda **offered: adapter(estimator=bare.make(), **features, **offered),
        takes=_takes(adapter),
        settings=bare.settings | {"features": features},
    )


def _values(name: str, kind: type, given: Mapping[str, Any], seed: int) -> dict[str, Any]:
    parameters = _parameters(kind)
    refuse_unknown(given, parameters)
    values = {}
    for key, parameter in parameters.items():
        if key in given:
            values[key] = _converted(parameter, given[key])
        else:
            values[key] = seed if key in _SEEDS else parameter.default
        if values[key] is parameter.empty:
            raise InputError(f"{name} has no default for '{key}'. Give it as --set {key}=VALUE.")
    return values


def _source_hash(kind: type) -> str | None:
    try:
        return sha256(Path(inspect.getfile(kind)))
    except OSError, TypeError:  # it was defined in a notebook
        return None


def _signature(function: Any) -> inspect.Signature:
    """With annotations as text, since they may use names that are imported for type checkers only."""
    return inspect.signature(function, annotation_format=Format.STRING)


def _parameters(model_class: type) -> dict[str, inspect.Parameter]:
    try:
        signature = inspect.signature(model_class, eval_str=True)
    except NameError:  # the annotations then stay text
        signature = _signature(model_class)
    named = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return {
        key: parameter
        for key, parameter in signature.parameters.items()
        if parameter.kind in named and key not in _FROM_THE_RUN
    }


def _takes(model_class: type) -> tuple[str, ...]:
    return tuple(key for key in _signature(model_class).parameters if key in _FROM_THE_RUN)


def _converted(parameter: inspect.Parameter, value: object) -> object:
    """`--set` gives text. The annotation says what it should become, and without one its spelling does."""
    if parameter.annotation not in (parameter.empty, Any) and not isinstance(parameter.annotation, str):
        annotation = parameter.annotation
        kind: TypeAdapter[dict[str, object]] = TypeAdapter(dict[str, annotation], config=_CONVERSION)  # type: ignore[valid-type]
        return convert(kind, {parameter.name: value})[parameter.name]
    if isinstance(value, dict):
        return {key: _converted(parameter, inner) for key, inner in value.items()}
    return as_value(value) if isinstance(value, str) and not isinstance(parameter.default, str) else value


def search_working_folder() -> None:
    """A console script does not search the working folder, where a user's own model usually lies."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _named(name: str) -> object:
    module, _, member = name.partition(":")
    if module.endswith(".py") or (
        not member and Path(f"{name}.py").is_file() and name not in available_models()
    ):
        stem = Path(module).name.removesuffix(".py")
        raise InputError(
            f"Model {name} names a file. In its folder, name its class: "
            f"--model {stem}:{member or 'ClassName'}"
        )
    if ":" in name:
        search_working_folder()
        try:
            return resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Model {name} cannot be loaded: {error}. Write it as module:Class.") from None
    if name not in available_models():
        raise InputError(
            f"Unknown model '{name}'. {suggestion(name, available_models())} Your own is module:Class."
        )
    with needing_extras(name):
        return entry_points(group=_ENTRY_POINTS)[name].load()
