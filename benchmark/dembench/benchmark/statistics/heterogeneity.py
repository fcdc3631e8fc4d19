"""A permutation test of whether a metric differs between groups of people."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.permutation import p_value, placements
from dembench.benchmark.statistics.resampling import Draws, in_steps
from dembench.core.arrays import Booleans, Floats, Integers

# A group's prevalence does not enter these, so levels are shuffled within each label.
GIVEN_THE_LABEL = ("auroc", "sensitivity", "specificity")
_CELLS_IN_CACHE = 150_000


def p_alike(
    sample: Sample, levels: np.ndarray, compared: Mapping[str, Collection[str]], draws: Draws
) -> dict[str, float]:
    """For each metric for which `compared` names two or more levels."""
    together: dict[tuple[bool, tuple[str, ...]], list[str]] = defaultdict(list)
    for name, among in compared.items():
        if len(among) > 1:
            together[name in GIVEN_THE_LABEL, tuple(sorted(among))].append(name)
    found: dict[str, float] = {}
    for (stratified, order), names in together.items():
        rows = np.isin(levels, order)
        part = replace(sample.take(rows), stratified=stratified)
        found |= _shuffle_levels(part, np.searchsorted(order, levels[rows]), names, draws)
    return found


def _shuffle_levels(sample: Sample, levels: Integers, names: Sequence[str], draws: Draws) -> dict[str, float]:
    """Levels move among units. Where a unit has several, as with age, each of its parts moves on its own.

    The statistic is Cochran's Q. Weighing by precision allows for one group's people having more rows.
    """
    count = int(levels.max()) + 1
    parts = sample.with_units(sample.units * count + levels)
    of_part, metrics = np.empty(len(parts.held), np.intp), Metrics(parts, names)
    of_part[parts.units] = levels
    # By metric: (2, means, parts), each part's number of rows and the variance of their sum.
    sums = {
        name: np.stack(
            [
                (parts.by_unit(rows), parts.expected_squares(values - values[rows].mean(), rows))
                for values, rows in _means_behind(parts, name)
            ],
            axis=1,
        )
        for name in names
    }

    def at_level(members: Booleans) -> dict[str, tuple[Floats, Floats]]:
        """Each metric and its variance. Only one level's members are in memory at a time."""
        counts = members.astype(np.float64)
        values, found = metrics(counts), {}
        for name, each in sums.items():
            sizes, squares = (each.reshape(-1, len(counts)) @ counts).reshape(2, -1, counts.shape[1])
            found[name] = values[name], (squares / sizes.clip(1) ** 2).sum(axis=0)
        return found

    def spread(assigned: np.ndarray) -> dict[str, Floats]:
        by_level, found = [at_level(assigned == at) for at in range(count)], {}
        for name in names:
            values, variances = np.array([each[name] for each in by_level]).swapaxes(0, 1)
            weights, values = np.isfinite(values) / (variances + 1e-12), np.nan_to_num(values)
            mean = (weights * values).sum(axis=0) / (weights.sum(axis=0) + 1e-12)
            found[name] = (weights * (values - mean) ** 2).sum(axis=0)
        return found

    def shuffled(random: np.random.Generator, size: int) -> dict[str, Floats]:
        assigned = np.empty((len(of_part), size), np.int16)
        for stratum in parts.strata:
            assigned[stratum] = random.permuted(np.tile(of_part[stratum], (size, 1)), axis=1).T
        return in_steps(spread, assigned, max(16, _CELLS_IN_CACHE // len(of_part)))

    observed, permuted = spread(of_part[:, None]), draws.each_batch(len(parts), shuffled)
    return {name: p_value(float(observed[name][0]), permuted[name]) for name in names}


def _means_behind(sample: Sample, metric: str) -> Iterator[tuple[Floats, Booleans]]:
    """A metric varies as the sum of some means does: each of these values, over these rows."""
    every = np.ones(len(sample), bool)
    if metric == "calibration":
        yield np.subtract(*sample.confidence()), every
        return
    for at in sample.scored_classes:
        positive, scores = sample.truth == at, sample.scores[:, at]
        if metric == "auroc":
            yield from ((placements(scores, scores[~rows]), rows) for rows in (positive, ~positive))
        else:
            rows = {"sensitivity": positive, "specificity": ~positive}.get(metric, every)
            yield np.asarray(sample.decided == at, float), rows
