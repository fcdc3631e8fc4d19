"""From the parts of cases, such as windows or slices, to the cases themselves.

`probabilities` has a row for each part and a column for each class. Part `i` belongs to case `owners[i]`, one
of `cases`. A case with no part gets a row of NaN, or the decision `NO_VOTE`.
"""

from collections.abc import Iterable, Sized

import numpy as np

from dembench.core.arrays import Booleans, Floats, Integers

NO_VOTE = -1


def owners_of(parts: Iterable[Sized]) -> Integers:
    """From each case's parts, when all are laid end to end."""
    counts = list(map(len, parts))
    return np.repeat(np.arange(len(counts)), counts)


def mean_probability(probabilities: Floats, owners: Integers, cases: int) -> Floats:
    """The mean over each case's parts."""
    sums = np.column_stack([np.bincount(owners, column, cases) for column in probabilities.T])
    parts = np.bincount(owners, minlength=cases)[:, None]
    return np.asarray(np.divide(sums, parts, out=np.full(sums.shape, np.nan), where=parts > 0))


def vote_shares(probabilities: Floats, owners: Integers, cases: int) -> Floats:
    """The share of each case's parts that favour each class. A part with a tie divides its vote."""
    favoured = probabilities == probabilities.max(axis=1, keepdims=True)
    return mean_probability(favoured / favoured.sum(axis=1, keepdims=True), owners, cases)


def majority_vote(probabilities: Floats, owners: Integers, cases: int) -> Integers:
    """The class with most votes. A tie goes to the higher mean probability, and then to the earlier class."""
    shares = vote_shares(probabilities, owners, cases)
    leading = np.isclose(shares, shares.max(axis=1, keepdims=True), rtol=0, atol=1e-12)
    winners = np.where(leading, mean_probability(probabilities, owners, cases), -np.inf).argmax(axis=1)
    return np.where(leading.any(axis=1), winners, NO_VOTE)


def threshold_vote(positive_shares: Floats, threshold: float) -> Booleans:
    """Whether more than `threshold` of each case's parts voted positive. A tie is negative, and so is NaN."""
    return positive_shares > threshold
