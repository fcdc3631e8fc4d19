"""DeLong's and McNemar's tests in their plain and clustered forms, and Holm's correction."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, chdtrc

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.permutation import placements
from dembench.core.arrays import Floats


def auroc_covariance(samples: Sequence[Sample]) -> tuple[Floats, Floats] | None:
    """Each model's AUROC, and their covariance after Obuchowski (1997). With a row to a unit, it is DeLong's.

    None if a class has only one unit.
    """
    first = samples[0]
    if first.held.sum(axis=0).min() < 2:
        return None
    areas, sides = np.zeros(len(samples)), np.zeros((2, len(samples), len(first.held)))
    for at in first.scored_classes:
        positive = first.truth == at
        for model, sample in enumerate(samples):
            scores, wins = sample.scores[:, at], np.empty(len(first))
            wins[positive] = placements(scores[positive], scores[~positive])
            wins[~positive] = 1 - placements(scores[~positive], scores[positive])
            areas[model] += (area := wins[positive].mean())
            for side, rows in enumerate((positive, ~positive)):
                sides[side, model] += first.by_unit(rows * (wins - area)) / rows.sum()
    cases, controls = sides / len(first.scored_classes)
    # Of two classes, each side's units; of more, every unit is on both sides.
    counts = (
        [*first.held.sum(axis=0)[::-1], len(first.held)] if first.class_count == 2 else [len(first.held)] * 3
    )
    by_cases, by_controls, by_all = (count / (count - 1) for count in counts)
    across = cases @ controls.T
    covariance = (
        by_cases * cases @ cases.T + by_controls * controls @ controls.T + by_all * (across + across.T)
    )
    return areas / len(first.scored_classes), covariance


def p_delong(a: Sample, b: Sample) -> float | None:
    """None where the data show nothing of how the difference varies."""
    if (found := auroc_covariance([a, b])) is None:
        return None
    contrast = np.array([1, -1])
    gap, variance = found[0] @ contrast, contrast @ found[1] @ contrast
    if variance < 1e-15:
        return 1.0 if abs(gap) < 1e-12 else None
    return float(chdtrc(1, gap**2 / variance))


def p_mcnemar_clustered(a: Sample, b: Sample) -> float:
    """Durkalski's (2003), in which each unit counts once. With a row to a unit it is McNemar's own."""
    leads = a.by_unit(_lead(a, b)) / a.by_unit(np.ones(len(a)))
    return float(chdtrc(1, leads.sum() ** 2 / (leads @ leads))) if leads.any() else 1.0


def p_mcnemar_by_row(a: Sample, b: Sample) -> tuple[float, float]:
    """With the continuity correction, and exact."""
    lead = _lead(a, b)
    differing, ahead = int(np.count_nonzero(lead)), abs(int(lead.sum()))
    if not differing:
        return 1.0, 1.0
    exact = 2 * float(bdtr((differing - ahead) // 2, differing, 0.5))
    return float(chdtrc(1, max(0, ahead - 1) ** 2 / differing)), min(1.0, exact)


def _lead(a: Sample, b: Sample) -> np.ndarray:
    return np.asarray(np.subtract(a.decided == a.truth, b.decided == b.truth, dtype=int))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    adjusted, highest = list(p_values), -math.inf
    known = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    for step, (p, at) in enumerate(known):
        adjusted[at] = highest = max(highest, min(1.0, p * (len(known) - step)))
    return adjusted
