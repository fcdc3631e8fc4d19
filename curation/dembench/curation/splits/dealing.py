"""Dealing groups to the splits: each class's share first, and then swaps that even out everything else."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from dembench.core.arrays import Floats, Integers
from dembench.core.files import text_sha256
from dembench.core.release import Recording
from dembench.core.strata import rarest_held
from dembench.core.task import ROLES, Role
from dembench.curation.splits.features import group_features

_ROUNDS = 300
_TRIED_AT_ONCE = 64


type Shares = Mapping[Role, float]


def nearest_counts(shares: Shares, groups: int) -> dict[Role, int]:
    return {role: math.floor(share * groups + 0.5) for role, share in shares.items()}


def floored_counts(shares: Shares, groups: int) -> dict[Role, int]:
    """Training and validation round down, and the test takes the rest."""
    train, validation = (
        math.floor(share * groups + 1e-9) for share in (1 - sum(shares.values()), shares["validation"])
    )
    return {"test": groups - train - validation, "validation": validation}


def deal(
    rows: Sequence[Recording],
    fixed: Mapping[str, Role],
    shares: Shares,
    balance: Sequence[str],
    seed: int,
    counts: Callable[[Shares, int], Mapping[Role, int]] = nearest_counts,
) -> dict[str, Role]:
    """Give each group a role. The `fixed` ones keep theirs, and training takes what `shares` leaves."""
    groups = shuffled({row.group for row in rows}, seed)
    roles = {group: fixed[group] for group in groups if group in fixed}
    strata = label_strata(rows, groups)
    for stratum in strata:
        queue = [group for group in stratum if group not in fixed]
        held = Counter(fixed[group] for group in stratum if group in fixed)
        # Each role gets at least one group, as long as training keeps one.
        for role, share in shares.items():
            wanted = max(1, counts(shares, len(stratum))[role]) - held[role] if share else 0
            roles |= {queue.pop(): role for _ in range(min(wanted, len(queue) - (not held["train"])))}
        roles |= dict.fromkeys(queue, "train")
    if all(group in fixed for group in groups):
        return roles

    number = {group: at for at, group in enumerate(groups)}
    free = [np.array([number[group] for group in stratum if group not in fixed], int) for stratum in strata]
    placed = np.array([ROLES.index(roles[group]) for group in groups])
    targets = np.array([shares.get(role, 0) for role in ROLES])
    targets[0] = 1 - targets.sum()
    _even_out(placed, group_features(rows, number, balance), targets, free, np.random.default_rng(seed))
    return {group: ROLES[role] for group, role in zip(groups, placed.tolist(), strict=True)}


def shuffled(names: Iterable[str], seed: int) -> list[str]:
    """In an order that depends on neither the given one nor the other names."""
    return sorted(names, key=lambda name: text_sha256(f"{seed} {name}"))


def label_strata(rows: Sequence[Recording], groups: Sequence[str]) -> list[list[str]]:
    """Groups by label, in the order given."""
    if not rows:
        return []
    number = {group: at for at, group in enumerate(groups)}
    labels, label_of = np.unique([row.label for row in rows], return_inverse=True)
    held = np.zeros((len(groups), len(labels)), bool)
    held[[number[row.group] for row in rows], label_of] = True
    strata: dict[int, list[str]] = defaultdict(list)
    for group, label in zip(groups, rarest_held(held).tolist(), strict=True):
        strata[label].append(group)
    return list(strata.values())


def _even_out(
    placed: Integers, counts: Floats, targets: Floats, free: Sequence[Integers], random: np.random.Generator
) -> None:
    """Swap groups of one class between splits while that lowers the chi-squared of the counts."""
    scaled = counts / np.sqrt(counts.sum(axis=0))
    excess = np.array([scaled[placed == role].sum(axis=0) for role in range(len(ROLES))])
    excess -= np.outer(targets, scaled.sum(axis=0))
    for _ in range(_ROUNDS):
        swapped = False
        for members in free:
            for here, there in combinations(np.flatnonzero(targets), 2):
                ours, theirs = (
                    random.permutation(members[placed[members] == role])[:_TRIED_AT_ONCE]
                    for role in (here, there)
                )
                if not (len(ours) and len(theirs)):
                    continue
                leaving, coming = scaled[ours], scaled[theirs]
                pull = excess[here] / targets[here] - excess[there] / targets[there]
                gaps = (leaving**2).sum(axis=1)[:, None] + (coming**2).sum(axis=1) - 2 * leaving @ coming.T
                costs = 2 * (coming @ pull - (leaving @ pull)[:, None])
                # Rounded, so that the order of a machine's additions cannot break a tie.
                costs = (costs + gaps * (1 / targets[here] + 1 / targets[there])).round(8)
                out, into = divmod(int(costs.argmin()), len(theirs))
                if costs[out, into] < 0:
                    placed[ours[out]], placed[theirs[into]], swapped = there, here, True
                    excess[here] += coming[into] - leaving[out]
                    excess[there] -= coming[into] - leaving[out]
        if not swapped:
            return
