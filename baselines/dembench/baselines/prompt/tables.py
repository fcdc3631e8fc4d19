"""The tables of `paper prompt`, numbered as the paper's are."""

from collections.abc import Mapping, Sequence

import numpy as np

from dembench.baselines.trials import Trial
from dembench.benchmark.reporting.tables import Table, shown
from dembench.benchmark.statistics.metrics import TITLES

_OPTIMISTIC = {
    "best_threshold_accuracy": "Best-threshold accuracy",
    "best_threshold_recall": "Its recall",
    "best_threshold_precision": "Its precision",
    "equal_error_accuracy": "Equal-error accuracy",
}


def results(title: str, trials: Mapping[str, Trial]) -> Table:
    binary = all(len(trial.task.classes) == 2 for trial in trials.values())
    metrics = ("auroc", "accuracy", *(("sensitivity", "precision", "f1") if binary else ("f1_macro",)))
    rows = [
        [name, *(shown(trial.report.metrics.get(each)) for each in metrics)] for name, trial in trials.items()
    ]
    return Table(title, ["Model", *(TITLES[each] for each in metrics)], rows)


def explained_variance(trial: Trial) -> Table:
    shares = np.mean([each["explained_variance"] for each in trial.descriptions], axis=0).tolist()
    return Table(
        "Table 1. Variance of the training frames' mesh that the first components explain",
        ["Components", "Cumulative share"],
        [[str(count), shown(share)] for count, share in enumerate(shares, start=1)],
    )


def thresholds(unit: str, figures: Mapping[str, Mapping[str, float | None]]) -> Table:
    return Table(
        f"Table 3, by {unit}. The optimistic figures choose the threshold on the test votes",
        ["Model", "Accuracy", *(f"{title} (optimistic)" for title in _OPTIMISTIC.values())],
        [[name, *(shown(each[key]) for key in ("accuracy", *_OPTIMISTIC))] for name, each in figures.items()],
    )


def chosen_units(trials: Mapping[str, Trial], units: Sequence[str]) -> Table:
    def share(trial: Trial, unit: str) -> str:
        return f"{np.mean([unit in each['units'] for each in trial.descriptions]):.0%}"

    rows = [[unit, *(share(trial, unit) for trial in trials.values())] for unit in units]
    return Table("Share of training folds that chose each action unit", ["Unit", *trials], rows)


def sizes(trials: Mapping[str, Trial]) -> Table:
    def size(trial: Trial) -> list[str]:
        kind = "parameters" if "parameters" in trial.descriptions[0] else "support_vectors"
        return [f"{np.median([each[kind] for each in trial.descriptions]):,.0f}", kind.replace("_", " ")]

    rows = [[name, *size(trial)] for name, trial in trials.items()]
    return Table("Table 6. Model sizes, as the median over folds", ["Model", "Size", "Counted in"], rows)
