"""A permutation test of whether a metric differs between groups of people."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.permutation import p_value, placements
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Booleans, Floats, Integers

# A group's prevalence does not enter these, so levels are shuffled within each label.
GIVEN_THE_LABEL = ("auroc", "sensitivity", "specificity")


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
    of_part, metrics = np.empty(len(parts.held), np.int16), Metrics(parts, names)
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

    def spread(assigned: np.ndarray) -> dict[str, Floats]:
        members = [(assigned == at).view(np.uint8) for at in range(count)]
        by_level, found = list(map(metrics, members)), {}
        for name, (sizes, squares) in sums.items():
            values = np.array([each[name] for each in by_level])
            variances = np.array(
                [(squares @ each / (sizes @ each).clip(1) ** 2).sum(axis=0) for each in members]
            )
            weights, values = np.isfinite(values) / (variances + 1e-12), np.nan_to_num(values)
            mean = (weights * values).sum(axis=0) / (weights.sum(axis=0) + 1e-12)
            found[name] = (weights * (values - mean) ** 2).sum(axis=0)
        return found

    def shuffled(random: np.random.Generator, size: int) -> dict[str, Floats]:
        assigned = np.empty((len(of_part), size), np.int16)
        for stratum in parts.strata:
            assigned[stratum] = random.permuted(np.tile(of_part[stratum], (size, 1)), axis=1).T
        return spread(assigned)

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
