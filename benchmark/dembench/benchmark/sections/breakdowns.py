"""From what `--by` names to a level for each recording."""

from collections.abc import Sequence
from itertools import combinations

from dembench.core.attributes import attribute_levels, banded_levels
from dembench.core.errors import InputError, suggestion
from dembench.core.labels import Labels

MAX_LEVELS = 50
MAX_ATTRIBUTES = 6


def breakdowns(labels: Labels, by: str | Sequence[str]) -> dict[str, list[str]]:
    """Each attribute, each pair of them, and all of them together."""
    by = [by] if isinstance(by, str) else by
    if len(by) > MAX_ATTRIBUTES:
        raise InputError(
            f"--by was given {len(by)} times, and the limit is {MAX_ATTRIBUTES}. Score in several goes."
        )
    single = dict(_levels(labels, wanted) for wanted in by)
    if len(single) < len(by):
        raise InputError("--by names one column twice. Give all its cuts at once, as in age:65,75.")
    crossed = dict.fromkeys([*combinations(single, 2), *([tuple(single)] if len(single) > 2 else [])])
    return single | {
        " & ".join(names): [" & ".join(row) for row in zip(*(single[name] for name in names), strict=True)]
        for names in crossed
    }


def _levels(labels: Labels, wanted: str) -> tuple[str, list[str]]:
    """`wanted` is a column, or a column and where to cut its numbers, as in age:65,75."""
    known = {str(column).casefold(): str(column) for column in labels.attributes}
    name, _, cuts = (wanted, "", "") if wanted.casefold() in known else wanted.partition(":")
    if name.casefold() not in known:
        raise InputError(f"{labels.name} has no attribute '{name}'. {suggestion(name, known.values())}")
    column = known[name.casefold()]
    cells = labels.attributes[column].tolist()
    try:
        levels = (
            banded_levels(cells, sorted(map(float, cuts.split(",")))) if cuts else attribute_levels(cells)
        )
    except ValueError as error:
        raise InputError(
            f"{labels.name}: --by {wanted} needs numbers, in the column and as cuts ({error})."
        ) from None
    if len(set(levels)) > MAX_LEVELS:
        raise InputError(
            f"{labels.name}: {column} has over {MAX_LEVELS} values. Merge some, or make all of them numbers."
        )
    return column, levels
