"""One fold of a task: fitting a model on it, and checking what the model predicts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dembench.benchmark.running.models import Recipe
from dembench.core.disk import disk_is_full
from dembench.core.errors import InputError, examples
from dembench.core.integrity import refuse_learnt_leak
from dembench.core.model import Case, LabelledCases, Model
from dembench.core.predictions import Predictions
from dembench.core.release import Release
from dembench.core.task import ROLES, Role, Task, refuse_leakage

type Fold = dict[Role, list[str]]


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    test: Predictions
    validation: Predictions | None
    description: dict[str, Any]


def checked_folds(release: Release, task: Task) -> list[Fold]:
    """Files can be edited after curation, so the split is checked again before every run."""
    kept, folds, place = release.kept, task.folds(), f"Task {task.name} of {release.root}"
    for fold in folds:
        rows = [(kept[key], role) for role in ROLES for key in fold[role]]
        units = ((unit, row.subject, role) for row, role in rows for unit in row.units(task.held_out))
        refuse_leakage(units, place, release.remake)
        if lacking := set(task.classes) - {task.label_map[kept[key].label] for key in fold["train"]}:
            raise InputError(
                f"{place} has no training recording of {examples(sorted(lacking))}. Add subjects."
            )
    refuse_learnt_leak(release, task)
    tests = Counter((row.repeat, row.id) for row in task.assignments if row.role == "test")
    if twice := [key for (_, key), count in tests.items() if count > 1]:
        raise InputError(
            f"{place} tests {examples(twice)} more than once in a repeat, which counts people twice."
        )
    return folds


def fit_fold(
    recipe: Recipe, release: Release, task: Task, fold: Fold, *, with_validation: bool = False
) -> Fitted:
    kept = release.kept
    counts = Counter(task.label_map[kept[key].label] for key in task.trained)
    shares = np.array([counts[name] for name in task.classes]) / len(task.trained)

    streams = [tuple(kept[key].streams) for key in sorted(task.used)]

    def labelled(role: Role) -> LabelledCases:
        rows = [kept[key] for key in fold[role]]
        labels = np.array([task.class_index(row.label) for row in rows], dtype=np.intp)
        return LabelledCases(cases[role], labels, [row.group for row in rows], task.classes, shares, streams)

    try:
        model = recipe.make()
        facts = tuple(getattr(model, "facts", ()))
        cases = {role: [release.case(kept[key], facts) for key in ids] for role, ids in fold.items()}
        model.fit(labelled("train"), labelled("validation"))
        tuning = (
            _predict(recipe.name, model, cases["validation"], task)
            if with_validation and fold["validation"]
            else None
        )
        test = _predict(recipe.name, model, cases["test"], task)
    except OSError as error:
        if disk_is_full(error):
            raise
        raise RuntimeError(f"{recipe.name} failed") from error  # its author needs the traceback
    described = model.describe() if hasattr(model, "describe") else {}
    if not isinstance(described, dict) or not isinstance(described.get("notes", []), list | tuple):
        raise InputError(
            f"{recipe.name}.describe must return a dict, in which any notes are a list of sentences."
        )
    return Fitted(model, test, tuning, described | ({"facts": facts} if facts else {}))


def _predict(name: str, model: Model, cases: Sequence[Case], task: Task) -> Predictions:
    ids, shape = [case.id for case in cases], (len(cases), len(task.classes))
    scores = np.asarray(model.predict_proba(cases), dtype=np.float64)
    if scores.shape != shape:
        raise InputError(
            f"{name}.predict_proba returned shape {scores.shape}. Expected (cases, classes), {shape}."
        )
    proper = (scores >= 0).all(axis=1) & np.isclose(scores.sum(axis=1), 1, atol=1e-4)
    if not proper.all():
        bad = examples(key for key, good in zip(ids, proper, strict=True) if not good)
        raise InputError(
            f"{name}.predict_proba must return probabilities that sum to 1, and did not for {bad}."
        )
    decided = None
    if hasattr(model, "predict"):
        decided = np.asarray(model.predict(cases))
        if decided.shape != shape[:1] or not np.isin(decided, range(shape[1])).all():
            raise InputError(
                f"{name}.predict must return one class index, from 0 to {shape[1] - 1}, for each case."
            )
        decided = decided.astype(np.intp)
    return Predictions(ids, task.classes, scores.clip(max=1), True, decided)


def pooled(task: Task, parts: Sequence[Predictions]) -> Predictions:
    """Every fold's predictions, in the order of their ids and repeats."""
    ids = [key for part in parts for key in part.ids]
    numbers = np.repeat(
        sorted({(row.repeat, row.fold) for row in task.assignments}),
        [len(part.ids) for part in parts],
        axis=0,
    )
    decisions = [part.decided for part in parts if part.decided is not None]
    scores = np.concatenate([part.scores for part in parts])
    joined = Predictions(ids, task.classes, scores, True, np.concatenate(decisions) if decisions else None)
    if len(parts) > 1:
        joined = replace(joined, repeats=numbers[:, 0], folds=numbers[:, 1])
    return joined.take(np.array(sorted(range(len(ids)), key=ids.__getitem__)))
