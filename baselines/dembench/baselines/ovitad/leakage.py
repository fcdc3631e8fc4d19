"""What a split by scan or by slice would have reported.

These splits exist only here, as arrays. They are never a task, and give counts but no predictions.
"""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from dembench.baselines.ovitad.outcomes import (
    LEVELS,
    Confusions,
    Outcome,
    confusion,
    fitted_model,
    labelled_cases,
)
from dembench.baselines.ovitad.slice_model import scan_probabilities
from dembench.baselines.trials import Trial
from dembench.core.arrays import Integers
from dembench.core.cache import Arrays, cache_file, cached
from dembench.core.folders import WORK_FOLDER
from dembench.core.task import ROLES

type Unit = Literal["person", "scan", "slice"]
_TRAIN, _TEST = ROLES.index("train"), ROLES.index("test")


@dataclass(frozen=True, eq=False)
class Leak:
    """A model's test results, in each repeat, when the split keeps only this unit together."""

    unit: Unit
    confusions: list[Confusions]
    familiar: float  # the share of test slices whose person was trained on


def leaks(outcome: Outcome) -> list[Leak]:
    """The task's own split, and then the two leaky ones."""
    trial, found = outcome.trial, [Leak("person", outcome.confusions["test"], 0.0)]
    units: tuple[Unit, ...] = ("scan", "slice")
    for unit in units:
        repeats = []
        for split, fold in enumerate(trial.folds):
            key = unit, split, trial.task.digest, trial.settings, fold.model_checksum
            path = cache_file(trial.study.out / WORK_FOLDER, "leakage", key)
            repeats.append(cached(path, partial(_counts, trial, split, unit, path.with_suffix(""))))
        # Split by slice, a scan keeps a tenth of its votes, and their result compares with nothing.
        levels = LEVELS if unit == "scan" else LEVELS[:1]
        confusions = [{level: at[level] for level in levels} for at in repeats]
        found.append(Leak(unit, confusions, float(np.mean([at["familiar"] for at in repeats]))))
    return found


def shuffled(roles: Integers, labels: Integers, random: np.random.Generator) -> Integers:
    """The same number of each role in each class, dealt with no regard to people."""
    dealt = roles.copy()
    for label in np.unique(labels):
        dealt[labels == label] = random.permutation(roles[labels == label])
    return dealt


def _counts(trial: Trial, split: int, unit: Unit, workspace: Path) -> Arrays:
    fold, model = trial.task.folds()[split], fitted_model(trial, split)
    ids = [key for role in ROLES for key in fold[role]]
    cases, labels = labelled_cases(trial, ids)
    examples = model.slices(cases)
    slices, owners = examples.labelled(labels), examples.owners
    roles: Integers = np.repeat(np.arange(len(ROLES)), [len(fold[role]) for role in ROLES])
    random = np.random.default_rng([trial.study.seed, split])
    if unit == "scan":
        usable, places = np.unique(owners, return_inverse=True)
        roles = shuffled(roles[usable], labels[usable], random)[places]
    else:
        roles = shuffled(roles[owners], slices.labels, random)
    train, validation, test = (slices.take(np.flatnonzero(roles == at)) for at in range(len(ROLES)))
    probabilities = model.retrained(train, validation or None, test, workspace)
    shutil.rmtree(workspace, ignore_errors=True)

    tested, voters = np.unique(owners[roles == _TEST], return_inverse=True)
    people = np.unique([trial.study.release.kept[key].group for key in ids], return_inverse=True)[1][owners]
    return {
        "slice": confusion(test.labels, probabilities),
        "subject": confusion(labels[tested], scan_probabilities(probabilities, voters, len(tested))),
        "familiar": np.asarray(np.isin(people[roles == _TEST], people[roles == _TRAIN]).mean()),
    }
