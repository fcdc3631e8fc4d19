"""Cross-validation, in which everyone is tested once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dembench.core.release import Recording
from dembench.core.task import Assignment, HeldOut, Role
from dembench.curation.splits.dealing import label_strata, shuffled


def k_folds(rows: Sequence[Recording], most: int, seed: int, held_out: HeldOut = "group") -> list[Assignment]:
    """Each fold validates on what the next one tests. With under three units there are no folds."""
    units = [replace(row, group=row.units(held_out)[-1]) for row in rows]
    sizes = Counter(row.group for row in units)
    if (count := min(most, len(sizes))) < 3:
        return []
    strata = label_strata(units, shuffled(sizes, seed))
    queue = [unit for stratum in strata for unit in sorted(stratum, key=lambda unit: -sizes[unit])]
    tested_in: dict[str, int] = {}
    loads = [0] * count
    for first in range(0, len(queue), count):  # one unit to each fold, the largest to the emptiest
        emptiest = sorted(range(count), key=loads.__getitem__)
        for unit, fold in zip(queue[first : first + count], emptiest, strict=False):
            tested_in[unit] = fold
            loads[fold] += sizes[unit]
    roles: dict[int, Role] = {0: "test", 1: "validation"}
    return [
        Assignment(0, fold, row.id, roles.get((tested_in[row.group] - fold) % count, "train"))
        for fold in range(count)
        for row in units
    ]


def leave_one_out(rows: Sequence[Recording]) -> list[Assignment]:
    """A fold for each group, with no validation set."""
    return [
        Assignment(0, fold, row.id, "test" if row.group == group else "train")
        for fold, group in enumerate(sorted({row.group for row in rows}))
        for row in rows
    ]
