"""`compare`: paired tests between models that predicted the same recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dembench.benchmark.evaluation import Evaluation, evaluate
from dembench.benchmark.reporting.comparison import Comparison, Pair
from dembench.benchmark.scoring import checked_draws, task_of
from dembench.benchmark.settings import RESAMPLES, ScoreSettings
from dembench.benchmark.statistics.classical import holm, p_delong, p_mcnemar_by_row, p_mcnemar_clustered
from dembench.benchmark.statistics.estimate import difference
from dembench.benchmark.statistics.permutation import p_swapped
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.labels import LabelSource, open_labels, read_labels
from dembench.core.predictions import PREDICTIONS, Predictions, read_predictions
from dembench.core.settings import check_settings
from dembench.core.tables import TableSource

MAX_MODELS = 50


def compare(
    predictions: Sequence[TableSource] | Mapping[str, TableSource],
    labels: LabelSource,
    resamples: int = RESAMPLES,
    seed: int = 0,
    *,
    positive: str | None = None,
    task: str | None = None,
    independent_rows: bool = False,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> Comparison:
    """Compare every pair of two or more tables or runs. A mapping gives them names."""
    chosen, draws = check_settings(ScoreSettings, settings), checked_draws(resamples, seed, jobs)
    if isinstance(predictions, str | pd.DataFrame | Path) or not 2 <= len(predictions) <= MAX_MODELS:
        raise InputError(f"Give 2 to {MAX_MODELS} tables of predictions to compare.")
    named = (
        predictions
        if isinstance(predictions, Mapping)
        else dict(zip(_names(predictions), predictions, strict=True))
    )
    labels = open_labels(labels)
    task = task or task_of(next(iter(named.values())), labels)
    truth = read_labels(
        labels, positive=positive, task=task, independent_rows=independent_rows, group=chosen.group
    )
    read = _aligned(
        {name: read_predictions(each, truth.ids, truth.classes, repeats=True) for name, each in named.items()}
    )
    models = {name: evaluate(each, truth, chosen, draws) for name, each in read.items()}
    pairs = [_pair(a, b, models[a], models[b]) for a, b in combinations(models, 2)]
    tests = "p_permutation", "p_delong", "p_mcnemar"
    adjusted: dict[str, Any] = {
        f"{test}_holm": holm([getattr(pair, test) for pair in pairs]) for test in tests
    }
    return Comparison(
        models,
        tuple(
            replace(pair, **{name: values[at] for name, values in adjusted.items()})
            for at, pair in enumerate(pairs)
        ),
    )


def _names(sources: Sequence[TableSource]) -> list[str]:
    """A file's or a run's name, or the whole path where those collide."""
    paths = [
        Path(f"model {at + 1}" if isinstance(each, pd.DataFrame) else each) for at, each in enumerate(sources)
    ]
    short = [
        path.resolve().parent.name
        if path.name == PREDICTIONS
        else path.resolve().name
        if path.is_dir()
        else path.stem
        for path in paths
    ]
    for names in (short, list(map(str, paths))):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({at + 1})" for at, path in enumerate(paths)]


def _aligned(models: Mapping[str, Predictions]) -> dict[str, Predictions]:
    """The same rows for all. A model without repeats stands for each of another's."""
    name, longest = max(models.items(), key=lambda item: len(item[1].ids))
    aligned = {}
    for other, each in models.items():
        aligned[other] = each
        if list(each.ids) != list(longest.ids):
            if len(set(each.ids)) < len(each.ids):
                raise InputError(f"{name} and {other} have different repeats. Run both on one task.")
            rows = pd.Index(each.ids).get_indexer(pd.Index(longest.ids))
            aligned[other] = replace(each.take(rows), repeats=longest.repeats)
    return aligned


def _pair(first: str, second: str, a: Evaluation, b: Evaluation) -> Pair:
    differences = {
        name: difference(
            found,
            b.estimates.metrics[name],
            bootstrap_correlation(a.estimates.resampled[name], b.estimates.resampled[name]),
        )
        for name, found in a.estimates.metrics.items()
        if name in b.estimates.metrics and name in a.estimates.resampled
    }
    by_row = [each.sample.with_units(each.sample.recordings) for each in (a, b)]
    decide = a.sample.decided is not None and b.sample.decided is not None
    once = len(by_row[0].held) == len(a.sample)  # with repeats, rows are not even different recordings
    corrected, exact = p_mcnemar_by_row(*by_row) if decide and once else (None, None)
    auroc = differences["auroc"]
    return Pair(
        a=first,
        b=second,
        difference=auroc.value,
        low=auroc.low,
        high=auroc.high,
        p_permutation=p_swapped(a.sample, b.sample, a.permutations),
        p_delong=p_delong(a.sample, b.sample),
        p_mcnemar=p_mcnemar_clustered(a.sample, b.sample) if decide else None,
        p_delong_by_row=p_delong(*by_row),
        p_mcnemar_by_row=corrected,
        p_mcnemar_exact_by_row=exact,
        differences=differences,
    )


def bootstrap_correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    return (
        float(np.corrcoef(a[both], b[both])[0, 1])
        if both.any() and min(a[both].std(), b[both].std()) > 1e-9
        else 0.0
    )
