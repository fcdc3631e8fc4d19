"""AUROC by repeat, or else by fold. Its spread shows how much training varies, and is no interval."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions


@dataclass(frozen=True)
class Folds:
    kind: str  # "repeat" or "fold"
    auroc: tuple[float | None, ...]  # None where one lacks a class
    mean: float | None
    deviation: float | None
    straddling: int  # units that one repeat tested in several folds, and so also trained on


def summarise_folds(predictions: Predictions, labels: Labels) -> Folds | None:
    repeats, folds = (
        np.zeros(len(predictions.ids), int) if each is None else each
        for each in (predictions.repeats, predictions.folds)
    )
    kind, parts = ("repeat", repeats) if np.ptp(repeats) else ("fold", folds)
    if not np.ptp(parts):
        return None
    sample = Sample.of(predictions, labels)
    areas = tuple(
        Metrics(sample.take(parts == at), ("auroc",)).observed().get("auroc") for at in np.unique(parts)
    )
    known = [area for area in areas if area is not None]
    mean, deviation = (
        (float(np.mean(known)), float(np.std(known, ddof=1))) if len(known) > 1 else (None, None)
    )
    tested = pd.Series(folds).groupby([sample.units, repeats]).nunique()
    return Folds(kind, areas, mean, deviation, tested[tested > 1].index.get_level_values(0).nunique())
