"""How results differ between groups of people."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy.special import ndtri

from dembench.benchmark.sample import Sample
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.classical import holm
from dembench.benchmark.statistics.estimate import Estimate, difference
from dembench.benchmark.statistics.heterogeneity import GIVEN_THE_LABEL, p_alike
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Integers
from dembench.core.attributes import MISSING

FEWEST_UNITS = 5
GAPS = (*GIVEN_THE_LABEL, "selection_rate", "calibration")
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
    groups = []
    for level in sorted(np.unique(levels).tolist(), key=_reading_order):
        part = sample.take(levels == level)
        able = [name for name in names if _support(part, name) >= FEWEST_UNITS]
        estimates: dict[str, Estimate] = {}
        # How many of a group are cases is itself chance, and most of the doubt about its calibration.
        for stratified in (True, False):
            if wanted := [name for name in able if (name in GIVEN_THE_LABEL) == stratified]:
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
    alike = p_alike(sample, levels, known, shuffles)
    gaps = {name: _gap(each, alike[name]) if name in alike else None for name, each in known.items()}
    ranked = [(found.value, group.level) for group in groups if (found := group.metrics.get("auroc"))]
    return Breakdown(tuple(groups), min(ranked)[1] if ranked else None, gaps)


def _reading_order(level: str) -> tuple[bool, list[tuple[float, str]]]:
    parts = re.findall(r"(under )?(-?\d+\.?\d*)?([^\d]*?)(?= & |$|\d)", level.casefold())
    return MISSING in level, [(float(number or "inf") - bool(under), text) for under, number, text in parts]


def _support(sample: Sample, metric: str) -> int:
    """The number of units that a metric rests on."""
    by_class = sample.held.sum(axis=0)
    if metric not in GIVEN_THE_LABEL:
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
