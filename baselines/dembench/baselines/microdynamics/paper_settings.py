"""The settings of `paper microdynamics`."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from dembench.baselines.microdynamics.smoothing import Smoothing
from dembench.baselines.model_settings import by_model
from dembench.benchmark.running.models import find_model
from dembench.core.settings import Settings, check_settings, dotted

MAIN = "microdynamics-rf"
_SHARED = {"window_seconds", "hop_seconds", "smoothing", "baseline_seconds", "prosody"}
_Head = Literal["gbdt", "ada", "lr", "svm", "et", "linear"]
_Sequence = Literal["inceptiontime", "tsmixer", "patchtst", "itransformer", "timesnet"]


class Sweeps(Settings):
    window_seconds: tuple[float, ...] = (2, 4, 6, 8, 10)
    hop_seconds: tuple[float, ...] = (1, 2, 3)
    smoothing: tuple[Smoothing, ...] = ("both", "savgol", "ema")
    pca_variance: tuple[float, ...] = (0.9, 0.95, 0.98, 0.99)


class PaperSettings(Settings):
    heads: tuple[_Head, ...] = get_args(_Head)
    sequences: tuple[_Sequence, ...] = get_args(_Sequence)
    window_seconds: float = 6.0
    hop_seconds: float = 2.0
    smoothing: Smoothing = "both"
    baseline_seconds: float = 15.0
    prosody: bool = False
    sweep: Sweeps = Sweeps()


def checked_settings(
    settings: Mapping[str, Any] | None, seed: int
) -> tuple[PaperSettings, dict[str, dict[str, Any]]]:
    """The paper's own settings and each model's. A bad one, or a missing extra, stops it before any fit."""
    given = dict(dotted(settings or {}))
    own = {key: value for key, value in given.items() if "." not in key or key.startswith("sweep.")}
    chosen = check_settings(PaperSettings, own)
    names = [MAIN, *(f"microdynamics-{head}" for head in chosen.heads), *chosen.sequences]
    each = by_model({key: value for key, value in given.items() if key not in own}, names)
    models = {name: chosen.model_dump(include=_SHARED) | values for name, values in each.items()}
    for name, values in models.items():
        find_model(name, values, seed)
    for setting, values in chosen.sweep:
        for value in values:
            find_model(MAIN, {setting: value}, seed)
    return chosen, models
