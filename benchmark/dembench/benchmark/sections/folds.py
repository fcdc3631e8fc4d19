"""AUROC by repeat, or else by fold. Its spread shows how much training varies, and is no interval."""

from dataclasses import dataclass

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.core.predictions import Predictions


@dataclass(frozen=True)
class Folds:
    kind: str  # "repeat" or "fold"
    auroc: tuple[float | None, ...]  # None where one lacks a class
    mean: float | None
    deviation: float | None


def summarise_folds(sample: Sample, predictions: Predictions) -> Folds | None:
    for kind, parts in (("repeat", predictions.repeats), ("fold", predictions.folds)):
        if parts is not None and len(numbers := np.unique(parts)) > 1:
            areas = tuple(
                Metrics(sample.take(parts == at), ("auroc",)).observed().get("auroc") for at in numbers
            )
            known = [area for area in areas if area is not None]
            return Folds(
                kind,
                areas,
                *((float(np.mean(known)), float(np.std(known, ddof=1))) if len(known) > 1 else (None, None)),
            )
    return None
