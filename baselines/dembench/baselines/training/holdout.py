"""A validation set for a fold that has none."""

from dataclasses import replace

import numpy as np

from dembench.core.arrays import Booleans
from dembench.core.model import LabelledCases


def held_out(train: LabelledCases, share: float, seed: int) -> tuple[LabelledCases, LabelledCases]:
    """What is left of `train`, and whole groups that make up about `share` of each class.

    At least half of each class is left. If some class can spare no group, nothing is held out.
    """
    names, group_of = np.unique(train.groups, return_inverse=True)
    counts = np.zeros((len(names), len(train.classes)), int)
    np.add.at(counts, (group_of, train.labels), 1)
    totals, taken, chosen = counts.sum(axis=0), np.zeros(len(train.classes), int), np.zeros(len(names), bool)
    for group in np.random.default_rng(seed).permutation(len(names)):
        needed = counts[group][taken < share * totals].any()
        if needed and (2 * (taken + counts[group]) <= totals).all():
            chosen[group] = True
            taken += counts[group]
    held = chosen[group_of] & taken.all()
    return _part(train, ~held), _part(train, held)


def _part(whole: LabelledCases, chosen: Booleans) -> LabelledCases:
    rows = np.flatnonzero(chosen).tolist()
    cases, groups = [whole.cases[at] for at in rows], [whole.groups[at] for at in rows]
    return replace(whole, cases=cases, labels=whole.labels[rows], groups=groups)
