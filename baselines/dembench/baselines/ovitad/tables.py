"""The tables of `paper ovitad`."""

from collections.abc import Sequence

import numpy as np

from dembench.baselines.ovitad.leakage import Leak
from dembench.baselines.ovitad.outcomes import LEVELS, Confusions, Level, Outcome, metrics
from dembench.benchmark.reporting.tables import Table, shown

_TITLES: dict[Level, str] = {"slice": "Slice level", "subject": "Subject level, a vote for each scan"}
_COLUMNS = {
    "accuracy": "Accuracy",
    "precision_weighted": "Precision",
    "recall_weighted": "Recall",
    "f1_weighted": "F1",
    "f1_macro": "Macro F1",
}


def over_repeats(repeats: Sequence[Confusions], level: Level, metric: str = "accuracy") -> list[float]:
    return [metrics(each[level])[metric] for each in repeats if level in each]


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else "")


def largest_share(outcome: Outcome) -> float:
    """The accuracy of always naming the commonest class of the test scans."""
    true = outcome.pooled("subject").sum(axis=1)
    return float(true.max() / true.sum())


def headline_table(outcomes: Sequence[Outcome]) -> Table:
    rows = [
        [
            each.trial.task.name,
            each.model,
            *(shown(each.trial.report.metrics.get(name)) for name in ("auroc", "accuracy")),
            shown(largest_share(each)),
        ]
        for each in outcomes
    ]
    return Table(
        "Test scans of all repeats, with 95% intervals",
        ["Task", "Model", "AUROC", "Accuracy", "Largest class"],
        rows,
    )


def level_table(outcomes: Sequence[Outcome], level: Level) -> Table:
    rows = [
        [
            each.trial.task.name,
            each.model,
            role,
            *(spread(over_repeats(repeats, level, at)) for at in _COLUMNS),
        ]
        for each in outcomes
        for role, repeats in each.confusions.items()
        if repeats
    ]
    return Table(
        f"{_TITLES[level]}: mean ± SD over repeats", ["Task", "Model", "Set", *_COLUMNS.values()], rows
    )


def size_table(outcomes: Sequence[Outcome]) -> Table:
    rows = [
        [
            each.model,
            str(each.trial.descriptions[0]["image_size"]),
            *(f"{each.trial.descriptions[0][name]:,}" for name in ("layer_parameters", "parameters")),
        ]
        for each in outcomes
    ]
    header = ["Model", "Image size", "Parameters of layers", "All parameters"]
    return Table(f"Networks for {outcomes[0].trial.task.name}", header, rows)


def inflation(leak: Leak, honest: Leak, level: Level) -> float:
    return float(
        np.mean(over_repeats(leak.confusions, level)) - np.mean(over_repeats(honest.confusions, level))
    )


def leakage_table(leaks: Sequence[Leak], outcome: Outcome) -> Table:
    rows = []
    for leak in leaks:
        rows.append([leak.unit, f"{leak.familiar:.0%}"])
        for level in LEVELS:
            values = over_repeats(leak.confusions, level)
            gain = f"{inflation(leak, leaks[0], level):+z.3f}" if values and leak is not leaks[0] else ""
            rows[-1] += [spread(values) if values else "no whole scans", gain]
    header = ["Split by", "Person trained on", "Slice accuracy", "Inflation", "Subject accuracy", "Inflation"]
    return Table(
        f"Leaky splits, not for reporting: {outcome.model} on {outcome.trial.task.name}", header, rows
    )
