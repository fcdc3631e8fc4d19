"""Which label a person or group counts under, when they are split or resampled label by label."""

import numpy as np

from dembench.core.arrays import Booleans, Integers


def rarest_held(held: Booleans) -> Integers:
    """From (units, labels): each unit's rarest, which most needs spreading out. Ties go to the first."""
    return np.asarray(np.where(held, held.sum(axis=0), np.inf).argmin(axis=1))
