"""The counts that a split should share out evenly."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.attributes import attribute_levels
from dembench.core.errors import InputError, suggestion
from dembench.core.release import Recording

MAX_LEVELS = 50


def balanced_columns(wanted: Sequence[str], attributes: Sequence[Mapping[str, str]]) -> list[str]:
    """The attributes that split.balance names, as the rows spell them."""
    known = {name.casefold(): name for row in attributes for name in row}
    for name in wanted:
        if name.casefold() not in known:
            raise InputError(
                f"split.balance names '{name}', which is not an attribute. {suggestion(name, known.values())}"
            )
        if (
            len(set(attribute_levels([row.get(known[name.casefold()], "") for row in attributes])))
            > MAX_LEVELS
        ):
            raise InputError(f"'{name}' has over {MAX_LEVELS} values, too many to balance. Merge some.")
    return [known[name.casefold()] for name in wanted]


def group_features(rows: Sequence[Recording], groups: Mapping[str, int], balance: Sequence[str]) -> Floats:
    """For each group: its recordings of each class, and its subjects by class and by each attribute."""
    counts = Counter((row.group, ("recordings", row.label)) for row in rows)
    traits: set[tuple[str, str, tuple[str, ...]]] = {
        (row.group, row.subject, ("subjects", row.label)) for row in rows
    }
    for name in balance:
        for row, level in zip(
            rows, attribute_levels([row.attributes.get(name, "") for row in rows]), strict=True
        ):
            traits |= {
                (row.group, row.subject, ("attribute", name, level, label)) for label in ("", row.label)
            }
    every = Counter((group, trait) for group, _, trait in traits) + counts
    columns = {trait: at for at, trait in enumerate(sorted({trait for _, trait in every}))}
    table = np.zeros((len(groups), len(columns)))
    for (group, trait), count in every.items():
        table[groups[group], columns[trait]] = count
    return table
