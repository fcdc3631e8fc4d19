"""A board lists its ids, so they must not give the labels away."""

import re

import numpy as np

from dembench.core.errors import InputError, examples
from dembench.core.labels import Labels

_FEWEST_CHANGES_EXPECTED = 8
_LONGEST_BY_CHANCE, _MOST_BY_CHANCE = 3, 5


def refuse_telling_ids(labels: Labels) -> None:
    """Such as dementia_07."""
    for at, name in enumerate(labels.classes):
        word = re.compile(rf"(?<![a-z]){re.escape(name.casefold())}(?![a-z])")
        naming = [row for row, key in enumerate(labels.ids) if word.search(key.casefold())]
        # Ids may hold a single letter or a number by chance, and a few may hold a short word, as 3ad4 does.
        few = min(_MOST_BY_CHANCE, (labels.truth == at).sum() - 1) if len(name) <= _LONGEST_BY_CHANCE else 0
        if len(name) > 1 and not name.isdigit() and len(naming) > few and (labels.truth[naming] == at).all():
            raise InputError(
                f"{labels.name} has ids that give their label away, and a board lists its ids: "
                f"{examples(labels.ids[row] for row in naming)}. Use neutral ids, in an id column."
            )


def order_notes(labels: Labels) -> list[str]:
    """A warning if the label changes far less often from one subject's ids to the next's than by chance."""
    in_order = labels.truth[np.unique(labels.units, return_index=True)[1]]
    expected = len(in_order) * (1 - ((np.bincount(in_order) / len(in_order)) ** 2).sum())
    if expected < _FEWEST_CHANGES_EXPECTED or np.count_nonzero(np.diff(in_order)) > expected / 4:
        return []
    return [
        f"In the order of their ids, the subjects of {labels.name} are nearly sorted by label, so an entry "
        "can score well from the ids alone. Give them random ids before you share the board."
    ]
