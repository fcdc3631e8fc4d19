"""Score intervals: the true values that an observed one is within reach of. See docs/statistics.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from dembench.core.arrays import Floats

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Spread:
    variance: float
    quantile: float  # of Student's t, at Satterthwaite's degrees of freedom

    @classmethod
    def of(cls, draws: Floats, influences: Sequence[Floats], sizes: Sequence[int]) -> Spread:
        shares, freedom = np.array([(pulls**2).sum() for pulls in influences]), np.array(sizes) - 1
        if shares.sum() < _ROUNDING**2:
            return cls(float(draws.var()), float(ndtri(0.975)))
        # Resampling n units shrinks their variance by (n - 1) / n.
        unbiased = shares * (freedom + 1) / freedom
        degrees = unbiased.sum() ** 2 / (unbiased**2 / freedom).sum()
        return cls(float(draws.var() * unbiased.sum() / shares.sum()), float(stdtrit(degrees, 0.975)))


def score_limits(
    value: float, spread: Spread, model: Callable[[float], float], evidence: float, at_least_model: bool
) -> list[float]:
    """The true values that lie just within reach of `value`, where `model` gives the variance at each."""
    # The data's own variance counts for as much as the number of errors that it rests on.
    errors = evidence * min(value, 1 - value)
    design_effect = (
        (errors * spread.variance / model(value) + 1) / (errors + 1) if errors > _ROUNDING else 1.0
    )
    if at_least_model:
        design_effect = max(design_effect, 1.0)
    limits = []
    for outside in (0.0, 1.0):
        inside = value
        for _ in range(40):  # bisection
            middle = (inside + outside) / 2
            if (value - middle) ** 2 <= spread.quantile**2 * design_effect * model(middle):
                inside = middle
            else:
                outside = middle
        limits.append(inside)
    return limits


def auroc_variance(cases: int, controls: int) -> Callable[[float], float]:
    """Newcombe's model."""
    others = (cases + controls) / 2 - 1
    return lambda t: t * (1 - t) * (1 + others * ((1 - t) / (2 - t) + t / (1 + t))) / (cases * controls)


def proportion_variance(count: float) -> Callable[[float], float]:
    """The binomial model, which gives Wilson's interval."""
    return lambda t: t * (1 - t) / count
