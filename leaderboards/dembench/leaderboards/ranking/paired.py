"""Every entry against every other: paired tests, and the ranks that each may truly hold."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import eye_array
from scipy.special import ndtri, stdtrit

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.classical import holm
from dembench.benchmark.statistics.permutation import midranks, placements, random_signs
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Floats, Integers

LEVEL = 0.05
_CELLS_AT_ONCE = 2_000_000
_ROUNDING = 1e-9


def p_swapped_pairs(samples: Sequence[Sample], draws: Draws) -> Floats:
    """(entries, entries): the permutation test of `compare`, with one set of swaps for all pairs.

    Thousands of swaps cannot show a p that is small enough to survive a correction over thousands of pairs.
    Hoeffding's inequality can: it bounds the exact p from above, and is used where it is the smaller.
    """
    terms, found = _SwapTerms(samples), np.ones((len(samples), len(samples)))
    first, second = np.triu_indices(len(samples), 1)
    step = max(1, _CELLS_AT_ONCE // max(len(samples[0]), 1000))
    for start in range(0, len(first), step):
        a, b = first[start : start + step], second[start : start + step]
        found[a, b] = found[b, a] = _p_values(terms(a, b), draws)
    return found


class _SwapTerms:
    """Each unit's part in the difference of two AUROCs. A swap changes only its sign.

    A midrank is a whole number of halves, so where it falls among a model's other rows can be looked up.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        first, rows = samples[0], len(samples[0])
        self._sides = []
        for at in first.scored_classes:
            positive = first.truth == at
            halves = np.array([2 * midranks(each.scores[:, at]) for each in samples]).round().astype(np.intp)
            for own, sign in ((positive, 1), (~positive, -1)):
                places = np.array([placements(np.arange(2.0 * rows + 1), each[~own]) for each in halves])
                count = int(own.sum())
                by_unit = eye_array(len(first.held)).tocsr()[first.units[own]] * (sign / count / 2)
                self._sides.append((halves[:, own], places, by_unit))

    def __call__(self, a: Integers, b: Integers) -> Floats:
        """(pairs, units)"""
        parts = []
        for halves, places, by_unit in self._sides:
            own = np.take_along_axis(places, halves, axis=1)
            gaps = own[a] - own[b] + places[b[:, None], halves[a]] - places[a[:, None], halves[b]]
            parts.append(gaps @ by_unit)
        return np.asarray(sum(parts))


def _p_values(terms: Floats, draws: Draws) -> Floats:
    observed, units = np.abs(terms.sum(axis=1)), terms.shape[1]
    bound = 2 * np.exp(-(observed**2) / (2 * (terms**2).sum(axis=1) + _ROUNDING**2))
    unsure = bound > 1 / (draws.count + 1)
    swapped, reach = terms[unsure], observed[unsure, None] - _ROUNDING

    def as_large(random: np.random.Generator, size: int) -> dict[str, Floats]:
        sums = swapped @ random_signs(random, size, units).T
        return {"": (np.abs(sums, out=sums) >= reach).sum(axis=1, keepdims=True)}

    counted = (1 + draws.each_batch(units, as_large)[""].sum(axis=1)) / (1 + draws.count)
    bound[unsure] = np.minimum(bound[unsure], counted)
    return np.asarray(bound)


def holm_over_pairs(p: Floats) -> Floats:
    """Over all pairs and not only the leader's, because the data chose the leader."""
    adjusted, (a, b) = np.ones_like(p), np.triu_indices(len(p), 1)
    adjusted[a, b] = adjusted[b, a] = holm(p[a, b].tolist())
    return adjusted


def rank_intervals(values: Floats, resampled: Floats, p: Floats, units: int) -> list[tuple[int, int]]:
    """For each entry, the best and the worst rank that its 95% intervals against all others at once allow.

    `resampled` is (entries, resamples), and `units` is the number in the smallest class. Percentiles of
    resampled ranks would be too narrow for entries that are close. Few units resample too tamely, so the
    reach is widened as Student's t widens it, and no pair is parted unless its own test parts it.
    """
    resampled = resampled[:, np.isfinite(resampled).all(axis=0)]
    errors = resampled - values[:, None]
    widen = stdtrit(max(1, units - 1), 1 - LEVEL / 2) / ndtri(1 - LEVEL / 2)
    intervals = []
    for at in range(len(values)):
        apart = errors - errors[at]
        spread = apart.std(axis=1).clip(_ROUNDING)
        reach = widen * np.quantile((np.abs(apart) / spread[:, None]).max(axis=0), 1 - LEVEL) * spread
        gaps = np.where(p[at] <= LEVEL, values - values[at], 0)
        intervals.append((1 + int((gaps > reach).sum()), len(values) - int((-gaps > reach).sum())))
    return intervals
