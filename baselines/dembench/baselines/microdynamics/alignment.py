"""Moving unlabelled features from another source to where the training set's lie.

Each method takes the two sets to have similar class shares, because it matches their means.
"""

from typing import Literal

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist
from sklearn.covariance import ledoit_wolf

from dembench.core.arrays import Floats

type Alignment = Literal["none", "coral", "procrustes", "ot"]

FEWEST_RECORDINGS = 10  # in a target; the mean of fewer says more of their classes than of their source
_ENTROPY = 0.05  # of the mean cost
_TINY_VARIANCE = 1e-9


def aligned(target: Floats, source: Floats, method: Alignment) -> Floats:
    if method == "none":
        return target
    move = {"coral": _coral, "procrustes": _procrustes, "ot": _transport}[method]
    return np.asarray(move(target - target.mean(axis=0), source - source.mean(axis=0)) + source.mean(axis=0))


def _axes(centred: Floats) -> tuple[Floats, Floats]:
    """Variances, rising, and principal axes as columns. Shrinkage steadies those of a small set."""
    variances, axes = np.linalg.eigh(ledoit_wolf(centred, assume_centered=True)[0])
    return variances.clip(_TINY_VARIANCE), axes


def _coral(target: Floats, source: Floats) -> Floats:
    """Whiten by the target's covariance, and colour by the source's."""

    def root(centred: Floats, power: float) -> Floats:
        variances, axes = _axes(centred)
        return np.asarray(axes * variances**power @ axes.T)

    return target @ root(target, -0.5) @ root(source, 0.5)


def _procrustes(target: Floats, source: Floats) -> Floats:
    """Turn and scale the target. Its rows have no partners in the source, so principal axes are paired.

    An axis whose variance is within sampling error of another's points anywhere, and pulls on nothing.
    """
    (target_variances, target_axes), (source_variances, source_axes) = _axes(target), _axes(source)
    signs = np.where((target_axes * source_axes).sum(axis=0) < 0, -1, 1)
    distinct = np.minimum(_gaps(target_variances), _gaps(source_variances))
    pull = (distinct - 2 / np.sqrt(min(len(target), len(source)))).clip(0)[:, None]
    stay = 1e-3 * np.eye(len(pull))
    turn, _ = orthogonal_procrustes(
        np.vstack([pull * (target_axes * signs).T, stay]), np.vstack([pull * source_axes.T, stay])
    )
    return np.asarray(target @ turn * np.sqrt(source_variances.sum() / target_variances.sum()))


def _gaps(variances: Floats) -> Floats:
    """From each variance to the nearest other, on a logarithm."""
    steps = np.diff(np.log(variances), prepend=-np.inf, append=np.inf)
    return np.asarray(np.minimum(steps[:-1], steps[1:]))


def _transport(target: Floats, source: Floats) -> Floats:
    """Each row goes to the mean of the source's rows that the entropic plan sends it to."""
    import ot  # slow to import, as it loads torch where that is installed

    cost = cdist(target, source, "sqeuclidean")
    weights = [ot.unif(size) for size in cost.shape]
    plan = ot.sinkhorn(
        *weights, cost / max(cost.mean(), _TINY_VARIANCE), _ENTROPY, "sinkhorn_log", warn=False
    )
    return np.asarray(plan @ source / plan.sum(axis=1, keepdims=True))
