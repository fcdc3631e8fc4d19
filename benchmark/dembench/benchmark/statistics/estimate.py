"""A value with its 95% interval, and intervals for what is worked out from two of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dembench.core.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:z.3f} [{self.low:z.3f}, {self.high:z.3f}]"


def difference(a: Estimate, b: Estimate, correlation: float = 0.0, widen: float = 1.0) -> Estimate:
    """Newcombe's interval for a - b. Unlike a bootstrap, it keeps the doubt of two perfect results."""

    def reach(first: float, second: float) -> float:
        return widen * math.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second))

    value = a.value - b.value
    return Estimate(
        value,
        value - reach(a.value - a.low, b.high - b.value),
        value + reach(a.high - a.value, b.value - b.low),
    )


def predictive_values(sensitivity: Estimate, specificity: Estimate, prevalence: float) -> dict[str, Estimate]:
    """By Bayes' rule. One that no case or no control would be given is left out."""
    found = {}
    for name, right, other, share in (
        ("ppv", sensitivity, specificity, prevalence),
        ("npv", specificity, sensitivity, 1 - prevalence),
    ):
        if right.value > 0 or other.value < 1:
            found[name] = _rising_in_both(partial(_bayes, share), right, other)
    return found


def _bayes(share: float, found: Floats, cleared: Floats) -> Floats:
    return np.asarray(share * found / (share * found + (1 - share) * (1 - cleared)))


def _rising_in_both(function: Callable[[Floats, Floats], Floats], a: Estimate, b: Estimate) -> Estimate:
    """The extremes on the ellipse through the limits of two independent estimates."""
    turn = np.linspace(0, np.pi / 2, 91)

    def on_arc(a_limit: float, b_limit: float) -> Floats:
        with np.errstate(invalid="ignore"):
            return function(
                a.value + (a_limit - a.value) * np.cos(turn), b.value + (b_limit - b.value) * np.sin(turn)
            )

    value = float(on_arc(a.value, b.value)[0])
    return Estimate(value, float(np.nanmin(on_arc(a.low, b.low))), float(np.nanmax(on_arc(a.high, b.high))))


def wilson(share: Floats, count: Floats | float) -> tuple[Floats, Floats]:
    squared = 1.959964**2 / count
    middle, reach = share + squared / 2, np.sqrt(squared * (share * (1 - share) + squared / 4))
    return ((middle - reach) / (1 + squared)).clip(0), ((middle + reach) / (1 + squared)).clip(max=1)
