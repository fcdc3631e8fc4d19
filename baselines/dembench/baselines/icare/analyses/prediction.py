"""Precision, recall and F1 by class and by fold, and McNemar's test against chance."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from dembench.baselines.section import Section
from dembench.baselines.trials import Trial
from dembench.benchmark.reporting.tables import NOT_ESTIMABLE, Table, shown, shown_p
from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.classical import p_mcnemar_by_row, p_mcnemar_clustered
from dembench.core.arrays import Floats, Integers
from dembench.core.labels import task_labels

_MEASURES = "Precision", "Recall", "F1"


def class_scores(truth: Integers, decided: Integers, classes: int) -> Floats:
    """(classes + 1, 3): each class's precision, recall and F1, and last their unweighted means.

    They are NaN for a class that does not occur. A class that is never decided on has a precision of 0.
    """
    *scores, support = precision_recall_fscore_support(
        truth, decided, labels=range(classes), average=None, zero_division=0
    )
    by_class = np.where(support[:, None] > 0, np.column_stack(scores), np.nan)
    return np.vstack([by_class, by_class.mean(axis=0)])


def mcnemar(model: Sample, chance: Sample) -> dict[str, Any]:
    right, lucky = model.decided == model.truth, chance.decided == chance.truth
    wins, losses = int(np.sum(right & ~lucky)), int(np.sum(lucky & ~right))
    once = len(set(model.recordings)) == len(model)  # with repeats, rows are not even different recordings
    return {
        "model_alone_right": wins,
        "chance_alone_right": losses,
        "chi_squared": max(0, abs(wins - losses) - 1) ** 2 / max(1, wins + losses) if once else None,
        "p_by_activation": p_mcnemar_by_row(model, chance)[0] if once else None,
        "p_by_person": p_mcnemar_clustered(model, chance),
    }


def prediction_section(trial: Trial) -> Section:
    study, task = trial.study, trial.task
    labels, names = task_labels(study.release, task), [*task.classes, "Unweighted mean"]
    truth = dict(zip(labels.ids, labels.truth, strict=True))
    by_fold = np.array(
        [
            class_scores(
                np.array([truth[key] for key in fold.ids]), np.array(fold.decided), len(task.classes)
            )
            for fold in trial.folds
        ]
    )
    model = Sample.of(trial.test, labels)
    assert model.decided is not None
    pooled = class_scores(model.truth, model.decided, len(task.classes))
    shuffled = np.random.default_rng(study.seed).permutation(model.decided)
    tests = {
        "Always the commonest class": mcnemar(
            model, Sample.of(study.trial("chance", task=task).test, labels)
        ),
        "The model's decisions, shuffled": mcnemar(model, replace(model, decided=shuffled)),
    }

    shared = task.held_out != "group"
    where = f"{task.name} (people on both sides)" if shared else task.name
    by_class = [
        (name, *map(_spread, by_fold[:, at].T), " / ".join(_cells(pooled[at])))
        for at, name in enumerate(names)
    ]
    folds = [
        (str(number), str(len(fold.ids)), *_cells(scores[-1]))
        for number, (fold, scores) in enumerate(zip(trial.folds, by_fold, strict=True))
    ]
    against = [
        (name, *map(shown, [*test.values()][:3]), *map(shown_p, [*test.values()][3:]))
        for name, test in tests.items()
    ]
    header = (
        "Chance",
        "Model alone right",
        "Chance alone right",
        "Chi-squared",
        "p by activation",
        "p by person",
    )
    metrics = {name: trial.report.metrics[name] for name in ("auroc", "balanced_accuracy", "f1_macro")}
    warning = " The same people are on both sides of its folds, so this says nothing of new people." * shared
    lacking = int(np.isnan(by_fold[:, -1, 0]).sum())
    return Section(
        summary=[
            f"On task {task.name}, unweighted recall is {metrics['balanced_accuracy']}, unweighted F1 "
            f"{metrics['f1_macro']} and AUROC {metrics['auroc']}.{warning}"
        ],
        tables=[
            Table(f"Mean (SD) over folds: {where}", ("Class", *_MEASURES, "All folds pooled"), by_class),
            Table(f"Unweighted means by fold: {where}", ("Fold", "Activations", *_MEASURES), folds),
            Table(f"McNemar's test against chance: {where}", header, against),
        ],
        data={
            task.name: {
                "people_on_both_sides": shared,
                "metrics": {name: asdict(estimate) for name, estimate in metrics.items()},
                "pooled": _named(names, pooled),
                "folds": [_named(names, scores) for scores in by_fold],
                "mcnemar": dict(zip(("commonest_class", "shuffled"), tests.values(), strict=True)),
            }
        },
        notes=[f"In {task.name}, {lacking} test folds lack a class, and have no unweighted means."]
        * bool(lacking),
    )


def _known(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _cells(values: Floats) -> list[str]:
    return [shown(value) for value in _known(values)]


def _named(names: Sequence[str], scores: Floats) -> dict[str, dict[str, float | None]]:
    keys = [measure.lower() for measure in _MEASURES]
    return {name: dict(zip(keys, _known(row), strict=True)) for name, row in zip(names, scores, strict=True)}


def _spread(values: Floats) -> str:
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return shown(float(known[0])) if len(known) else NOT_ESTIMABLE
    return f"{known.mean():.3f} ({known.std(ddof=1):.3f})"
