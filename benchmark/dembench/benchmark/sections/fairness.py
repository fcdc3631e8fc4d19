"""How results differ between groups of people."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy.special import ndtri

from dembench.benchmark.sample import Sample
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.classical import holm
from dembench.benchmark.statistics.estimate import Estimate, difference
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.permutation import p_value
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Floats, Integers
from dembench.core.attributes import MISSING

FEWEST_UNITS = 5
_GIVEN_THE_LABEL = ("auroc", "sensitivity", "specificity")
GAPS = (*_GIVEN_THE_LABEL, "selection_rate", "calibration")
_SHOWN = (*GAPS, "accuracy", "brier")


@dataclass(frozen=True)
class Group:
    level: str
    recordings: int
    subjects: int
    subjects_by_class: tuple[int, ...]
    metrics: dict[str, Estimate | None]  # None where it is not estimable


@dataclass(frozen=True)
class Gap:
    """The highest group's value less the lowest's. The interval allows for having picked those two."""

    value: float
    low: float
    high: float
    highest: str
    lowest: str
    p: float
    p_holm: float  # over every gap in the report


@dataclass(frozen=True)
class Breakdown:
    groups: tuple[Group, ...]
    worst: str | None  # the level with the lowest AUROC, of those that have one
    gaps: dict[str, Gap | None]


def fairness(
    sample: Sample,
    subjects: Integers,
    levels: Mapping[str, Sequence[str]],
    draws: Draws,
    settings: ScoreSettings,
) -> dict[str, Breakdown]:
    """`subjects`, and `levels` under each attribute's name, have an entry for each recording."""
    names = list(Metrics(sample, _SHOWN).observed())
    # Enough for a p-value to survive the correction, however many gaps there are.
    shuffles = replace(draws, count=max(2000, 50 * len(GAPS) * len(levels)))
    found = {
        attribute: _breakdown(
            sample, subjects, np.array(each)[sample.recordings], names, draws, shuffles, settings
        )
        for attribute, each in levels.items()
    }
    gaps = [
        (breakdown.gaps, name, gap)
        for breakdown in found.values()
        for name, gap in breakdown.gaps.items()
        if gap
    ]
    for (holder, name, gap), adjusted in zip(gaps, holm([gap.p for *_, gap in gaps]), strict=True):
        holder[name] = replace(gap, p_holm=adjusted or 1.0)
    return found


def _breakdown(
    sample: Sample,
    subjects: Integers,
    levels: np.ndarray,
    names: Sequence[str],
    draws: Draws,
    shuffles: Draws,
    settings: ScoreSettings,
) -> Breakdown:
    groups, support = [], {}
    for level in sorted(np.unique(levels).tolist(), key=_reading_order):
        part = sample.take(levels == level)
        support[level] = {name: _support(part, name) for name in names}
        able = [name for name in names if support[level][name] >= FEWEST_UNITS]
        estimates: dict[str, Estimate] = {}
        # How many of a group are cases is itself chance, and most of the doubt about its calibration.
        for stratified in (True, False):
            if wanted := [name for name in able if (name in _GIVEN_THE_LABEL) == stratified]:
                estimates |= estimate_metrics(
                    replace(part, stratified=stratified), wanted, draws, settings
                ).metrics
        people = subjects[part.recordings]
        by_class = tuple(len(np.unique(people[part.truth == at])) for at in range(part.class_count))
        counts = len(np.unique(part.recordings)), len(np.unique(people)), by_class
        groups.append(Group(level, *counts, {name: estimates.get(name) for name in names}))

    known = {
        name: {g.level: found for g in groups if (found := g.metrics[name])} for name in GAPS if name in names
    }
    alike = p_alike(
        sample,
        levels,
        {name: {level: support[level][name] for level in each} for name, each in known.items()},
        shuffles,
    )
    gaps = {name: _gap(each, alike[name]) if name in alike else None for name, each in known.items()}
    ranked = [(found.value, group.level) for group in groups if (found := group.metrics.get("auroc"))]
    return Breakdown(tuple(groups), min(ranked)[1] if ranked else None, gaps)


def _reading_order(level: str) -> tuple[bool, list[tuple[float, str]]]:
    parts = re.findall(r"(under )?(-?\d+\.?\d*)?([^\d]*?)(?= & |$|\d)", level.casefold())
    return MISSING in level, [(float(number or "inf") - bool(under), text) for under, number, text in parts]


def _support(sample: Sample, metric: str) -> int:
    """The number of units that a metric rests on."""
    by_class = sample.held.sum(axis=0)
    if metric not in _GIVEN_THE_LABEL:
        return len(sample.held)
    return int(
        by_class.min() if metric == "auroc" or len(by_class) > 2 else by_class[int(metric == "sensitivity")]
    )


def _gap(estimates: Mapping[str, Estimate], p: float) -> Gap:
    pairs = list(permutations(estimates, 2))
    widen = float(ndtri(1 - 0.05 / len(pairs)) / ndtri(0.975))  # Bonferroni's, over every pair
    found = {(a, b): difference(estimates[a], estimates[b], widen=widen) for a, b in pairs}
    widest = max(found, key=lambda pair: found[pair].value)
    low, high = max(0.0, *(each.low for each in found.values())), max(each.high for each in found.values())
    return Gap(found[widest].value, low, min(high, max(1.0, found[widest].value)), *widest, p, p)


def p_alike(
    sample: Sample, levels: np.ndarray, sizes: Mapping[str, Mapping[str, int]], draws: Draws
) -> dict[str, float]:
    """For each metric that `sizes` gives two or more levels of, with the units behind each.

    Shuffling within each label keeps a group's prevalence out of the metrics that do not depend on it.
    """
    together: dict[tuple[bool, tuple[str, ...]], dict[str, Floats]] = defaultdict(dict)
    for name, each in sizes.items():
        if len(order := tuple(sorted(each))) > 1:
            together[name in _GIVEN_THE_LABEL, order][name] = np.array(
                [each[level] for level in order], float
            )
    found: dict[str, float] = {}
    for (stratified, order), weights in together.items():
        rows = np.isin(levels, order)
        part = replace(sample.take(rows), stratified=stratified)
        found |= _shuffle_levels(part, np.searchsorted(order, levels[rows]), weights, draws)
    return found


def _shuffle_levels(
    sample: Sample, levels: Integers, weights: Mapping[str, Floats], draws: Draws
) -> dict[str, float]:
    """Levels move among units. Where a unit has several, as with age, each of its parts moves on its own."""
    count = int(levels.max()) + 1
    parts = sample.with_units(sample.units * count + levels)
    of_part, metrics = np.empty(len(parts.held), np.int16), Metrics(parts, weights)
    of_part[parts.units] = levels

    def spread(assigned: np.ndarray) -> dict[str, Floats]:
        by_level, found = [metrics((assigned == at).view(np.uint8)) for at in range(count)], {}
        for name, sizes in weights.items():
            values = np.array([each[name] for each in by_level])
            counted, values = sizes[:, None] * np.isfinite(values), np.nan_to_num(values)
            mean = (counted * values).sum(axis=0) / counted.sum(axis=0).clip(1)
            found[name] = (counted * (values - mean) ** 2).sum(axis=0)
        return found

    def shuffled(random: np.random.Generator, size: int) -> dict[str, Floats]:
        assigned = np.empty((len(of_part), size), np.int16)
        for stratum in parts.strata:
            assigned[stratum] = random.permuted(np.tile(of_part[stratum], (size, 1)), axis=1).T
        return spread(assigned)

    observed, permuted = spread(of_part[:, None]), draws.each_batch(len(parts), shuffled)
    return {name: p_value(float(observed[name][0]), permuted[name]) for name in weights}
