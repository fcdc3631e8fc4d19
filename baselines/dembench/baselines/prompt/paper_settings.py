"""The settings of `paper prompt`, and the runs that they ask for."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from dembench.baselines.model_settings import by_model
from dembench.benchmark.running.models import find_model
from dembench.core.errors import InputError
from dembench.core.settings import Settings, check_settings, dotted

_Model = Literal["mesh-lstm", "hog-lstm", "au-svm"]
_Values = Annotated[tuple[int, ...], Field(min_length=1)]


class PaperSettings(Settings):
    """The last value of each list is the main one."""

    models: Annotated[tuple[_Model, ...], Field(min_length=1)] = get_args(_Model)
    mesh_components: _Values = (0, 16)
    hog_frames: _Values = (1, 8, 1024)
    au_frames: _Values = (0, 512, 1024)
    au_units: _Values = (11, 17)


def planned_runs(settings: Mapping[str, Any] | None, seed: int) -> dict[str, list[dict[str, Any]]]:
    """Each model's runs. A bad setting, or a missing extra, stops it before any fit."""
    given = dict(dotted(settings or {}))
    chosen = check_settings(PaperSettings, {key: value for key, value in given.items() if "." not in key})
    varied = {
        "mesh-lstm": [{"components": count} for count in chosen.mesh_components],
        "hog-lstm": [{"frames": count} for count in chosen.hog_frames],
        "au-svm": [
            {"frames": frames, "units": units} for frames in chosen.au_frames for units in chosen.au_units
        ],
    }
    runs = {}
    for name, own in by_model(
        {key: value for key, value in given.items() if "." in key}, chosen.models
    ).items():
        if setting := min(own.keys() & varied[name][0].keys(), default=None):
            listed = f"{name.partition('-')[0]}_{setting}"
            raise InputError(
                f"The experiments vary '{name}.{setting}'. "
                f"Give its values as in --set '{listed}=[{own[setting]}]'."
            )
        runs[name] = [run | own for run in varied[name]]
        for run in runs[name]:
            find_model(name, run, seed)
    return runs
