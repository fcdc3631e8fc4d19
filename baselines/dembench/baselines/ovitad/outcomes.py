"""How a model did on slices and on whole scans, as confusion matrices and the paper's metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from sklearn.metrics import confusion_matrix

from dembench.baselines.ovitad.slice_model import SliceModel
from dembench.baselines.trials import Trial
from dembench.core.arrays import Floats, Integers
from dembench.core.model import Case
from dembench.core.task import Role

type Level = Literal["slice", "subject"]
LEVELS: tuple[Level, ...] = ("slice", "subject")
type Confusions = dict[Level, Integers]  # rows are the true classes


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of one model on one task."""

    model: str
    trial: Trial
    confusions: dict[Role, list[Confusions]]  # for validation and test, in each split that has one

    def pooled(self, level: Level) -> Integers:
        return np.asarray(np.sum([each[level] for each in self.confusions["test"]], axis=0))


def fitted_model(trial: Trial, split: int) -> SliceModel:
    return cast(SliceModel, trial.model(split))


def labelled_cases(trial: Trial, ids: Sequence[str]) -> tuple[list[Case], Integers]:
    release, task = trial.study.release, trial.task
    rows = [release.kept[key] for key in ids]
    labels = [task.class_index(row.label) for row in rows]
    return [release.case(row) for row in rows], np.array(labels, np.intp)


def outcome_of(name: str, trial: Trial) -> Outcome:
    confusions: dict[Role, list[Confusions]] = {"validation": [], "test": []}
    classes = trial.task.classes
    for split, fold in enumerate(trial.folds):
        model = fitted_model(trial, split)
        for role, voted in zip(confusions, (trial.validation[split], fold.predictions(classes)), strict=True):
            if voted is None:
                continue
            cases, labels = labelled_cases(trial, voted.ids)
            slices = model.slices(cases).labelled(labels)
            confusions[role].append(
                {
                    "slice": confusion(slices.labels, model.slice_probabilities(slices)),
                    "subject": confusion(labels, np.eye(len(classes))[voted.decided]),
                }
            )
    return Outcome(name, trial, confusions)


def confusion(labels: Integers, probabilities: Floats) -> Integers:
    classes = range(probabilities.shape[1])
    return np.asarray(confusion_matrix(labels, probabilities.argmax(axis=1), labels=classes))


def metrics(counts: Integers) -> dict[str, float]:
    """A class that is never predicted has a precision of 0, as in scikit-learn's classification report."""
    right, true, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    found = {"count": int(true.sum()), "accuracy": float(right.sum() / true.sum())}
    for name, total in ("precision", predicted), ("recall", true), ("f1", (true + predicted) / 2):
        each = right / np.where(total > 0, total, 1)
        found[f"{name}_weighted"] = float(np.average(each, weights=true))
        found[f"{name}_macro"] = float(each[true + predicted > 0].mean())
    return found
