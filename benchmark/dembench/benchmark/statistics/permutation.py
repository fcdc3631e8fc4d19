"""Permutation tests of AUROC that move whole units. Each counts the observed value, so p is never 0."""

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Floats

_ROUNDING = 1e-9


def p_value(observed: float, permuted: Floats) -> float:
    return float((1 + (permuted >= observed - _ROUNDING).sum()) / (1 + len(permuted)))


def midranks(values: Floats) -> Floats:
    return placements(values, values) * len(values)


def placements(values: Floats, among: Floats) -> Floats:
    """The share of `among` that each value beats, with ties as half."""
    ordered = np.sort(among)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (
        2 * len(among)
    )


def p_swapped(a: Sample, b: Sample, draws: Draws) -> float:
    """Two-sided, for two models' AUROC, by swapping their results on whole units.

    Ranks are swapped and not scores, so the models' scales do not matter. The difference in AUROC is then a
    sum with one term for each unit, whose sign is all that a swap changes.
    """
    terms = np.zeros(len(a))
    for at in a.scored_classes:
        positive, ranks = a.truth == at, np.array([midranks(each.scores[:, at]) for each in (a, b)])
        for rows, sign in ((positive, 1), (~positive, -1)):
            first, second = placements(ranks[:, rows], ranks[:, ~rows].ravel())
            terms[rows] += sign * (first - second) / rows.sum()
    by_unit = a.by_unit(terms)
    swapped = draws.each_batch(
        len(by_unit), lambda random, size: {"": random_signs(random, size, len(by_unit)) @ by_unit}
    )
    return p_value(abs(float(by_unit.sum())), np.abs(swapped[""]))


def p_chance(sample: Sample, draws: Draws) -> float:
    """One-sided, for AUROC against chance, by shuffling the labels among whole units.

    A unit with several labels passes on its share of each, and how they line up with its own scores gets a
    random sign. Each result is divided by its standard error, since one label's units may have more rows.
    """
    every, total = np.ones(len(sample), bool), len(sample)
    sizes, classes = sample.by_unit(every), []
    for at in sample.scored_classes:
        ranks, positive = midranks(sample.scores[:, at]) - total / 2, sample.truth == at
        shares = sample.by_unit(positive) / sizes
        within = sample.by_unit(ranks * (positive - shares[sample.units]))
        classes.append((shares, sample.by_unit(ranks), within, sample.expected_squares(ranks, every)))

    def excess(orders: np.ndarray, signs: Floats) -> Floats:
        """AUROC less a half, in standard errors, summed over the classes."""
        found = np.zeros(len(orders))
        for shares, between, within, squares in classes:
            moved = shares[orders]
            gain = moved @ between + signs @ within
            moved -= (moved @ sizes / total)[:, None]
            found += gain / np.sqrt(moved**2 @ squares + within @ within + _ROUNDING)
        return found

    def shuffled(random: np.random.Generator, size: int) -> dict[str, Floats]:
        orders = random.permuted(np.tile(np.arange(len(sizes)), (size, 1)), axis=1)
        return {"": excess(orders, random_signs(random, size, len(sizes)))}

    observed = excess(np.arange(len(sizes))[None], np.ones((1, len(sizes))))[0]
    return p_value(observed, draws.each_batch(len(sizes), shuffled)[""])


def random_signs(random: np.random.Generator, size: int, units: int) -> Floats:
    return 2.0 * random.integers(2, size=(size, units), dtype=np.int8) - 1
