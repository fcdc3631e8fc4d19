"""Small tools for series along time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dembench.core.arrays import Booleans, Floats, Integers


def runs(mask: Booleans) -> list[slice]:
    """Each stretch in which `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def nearest(known: Floats, wanted: Floats) -> Integers:
    """For each wanted time, the index of the nearest known one."""
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)


def windows(values: Floats, reach: int) -> Floats:
    """Each value with `reach` neighbours on either side, mirrored at the ends."""
    return sliding_window_view(np.pad(values, reach, mode="reflect"), 2 * reach + 1)


def running_median(values: Floats, reach: int) -> Floats:
    """The median of the numbers around each value. A NaN takes after its neighbours."""
    known = np.flatnonzero(~np.isnan(values))
    if not known.size:
        return values
    medians = np.partition(windows(values[known], reach), reach, axis=1)[:, reach]
    return np.asarray(np.interp(np.arange(len(values)), known, medians))
