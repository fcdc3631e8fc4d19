"""Logistic regression with errors clustered by unit, as statsmodels' GLM gives it.

Importing statsmodels would take longer than everything else in a report. The tests compare the two.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit, stdtrit

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.estimate import Estimate
from dembench.core.arrays import Booleans, Floats

_MOST_STEPS = 100
_SETTLED = 1e-8
_LARGEST = 1e3  # a coefficient or a reach beyond this says that the data do not fix it


def logistic_fit(
    design: Floats, offset: Floats, happened: Booleans, sample: Sample
) -> Sequence[Estimate | None]:
    """A coefficient for each column of `design`, by Newton's method. None where it is not estimable."""
    (rows, columns), units, signs = design.shape, len(sample.held), 2.0 * happened - 1

    def likelihood(values: Floats) -> float:
        return float(log_expit(signs * (design @ values + offset)).sum())

    values = np.zeros(columns)
    for _ in range(_MOST_STEPS):
        odds = design @ values + offset
        pulls = design.T * (signs * expit(-signs * odds))
        try:
            inverse = np.linalg.inv((design.T * (expit(odds) * expit(-odds))) @ design)
        except np.linalg.LinAlgError:
            break
        step = inverse @ pulls.sum(axis=1)
        if np.abs(step).max() < _SETTLED:
            influences = inverse @ [sample.by_unit(each) for each in pulls]
            variances = (influences**2).sum(axis=1) * units / (units - 1) * (rows - 1) / (rows - columns)
            reaches = stdtrit(units - 1, 0.975) * np.sqrt(variances)
            return list(map(_estimate, (values + step).tolist(), reaches.tolist(), strict=True))
        # Where probabilities are near 0 or 1, a whole step overshoots.
        least = likelihood(values) * (1 + _SETTLED)
        while likelihood(values + step) < least:
            step /= 2
        values += step
    return [None] * columns


def _estimate(value: float, reach: float) -> Estimate | None:
    fixed = 0 < reach < _LARGEST and abs(value) < _LARGEST
    return Estimate(value, value - reach, value + reach) if fixed else None
