"""A test set with as many people, and about as many recordings, of one class as of another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from dembench.core.release import Recording
from dembench.core.task import Role
from dembench.curation.splits.dealing import Shares, deal, label_strata, nearest_counts, shuffled


def deal_equal_classes(
    rows: Sequence[Recording], fixed: Mapping[str, Role], shares: Shares, balance: Sequence[str], seed: int
) -> dict[str, Role]:
    """As `deal`. The smallest class gives at most a third of its groups to the test."""
    sizes = Counter(row.group for row in rows)
    strata = label_strata(rows, shuffled(sizes, seed))
    if not strata:
        return {}
    each = max(1, min(round(shares["test"] * len(sizes) / len(strata)), min(map(len, strata)) // 3))
    roles = deal(
        rows, fixed, shares, balance, seed, lambda shares, n: nearest_counts(shares, n) | {"test": each}
    )
    # The class with the fewest visits to a person sets the mark, since it can least afford more.
    wanted = round(each * min(fmean(sizes[group] for group in stratum) for stratum in strata))
    for stratum in strata:
        free = [group for group in stratum if group not in fixed]
        while excess := sum(sizes[group] for group in stratum if roles[group] == "test") - wanted:
            tested, trained = (
                {sizes[group]: group for group in free if roles[group] == role} for role in ("test", "train")
            )
            swaps = [(abs(excess - out + into), out, into) for out in tested for into in trained]
            left, out, into = min(swaps, default=(abs(excess), 0, 0))
            if left >= abs(excess):
                break
            roles[tested[out]], roles[trained[into]] = "train", "test"
    return roles
