"""The sizes and strengths that a synthetic cohort may have."""

import math

from dembench.core.errors import InputError

MAX_SUBJECTS = 10_000
MAX_EFFECT = 5


def check_cohort(subjects: int, effect: float, seed: int, **others: tuple[float, float, float]) -> None:
    """Each of the `others` is a value, then the least and the most that it may be."""
    usual = {
        "subjects": (subjects, 2, MAX_SUBJECTS),
        "effect": (effect, 0, MAX_EFFECT),
        "seed": (seed, 0, math.inf),
    }
    for name, (value, low, high) in (usual | others).items():
        if not low <= value <= high:
            raise InputError(f"{name} is {value}. Choose a value from {low} to {high}.")
