"""Giving each recording its split, and never another one than it had before."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from dembench.core.errors import CheckFailed, examples
from dembench.core.release import Recording, Tie
from dembench.core.task import ROLES, Role, refuse_leakage
from dembench.curation.marks import row_marks
from dembench.curation.settings import SplitSettings
from dembench.curation.splits.dealing import Shares, deal

CONFLICT = "split_conflict"

type Dealer = Callable[[Sequence[Recording], Mapping[str, Role], Shares, Sequence[str], int], dict[str, Role]]


def refuse_leaking_split(rows: Sequence[Recording], ties: Sequence[Tie], clip_list: str) -> None:
    """`rows` hold the split that came with the clip list."""
    placed = {row.id: row for row in rows if row.split and not row.excluded}
    crossing = [
        f"{tie.a} and {tie.b} ({tie.kind})"
        for tie in ties
        if tie.a in placed and tie.b in placed and placed[tie.a].split != placed[tie.b].split
    ]
    fix = "Names joined by + are one group. Give each one split, or remove the split column."
    if crossing:
        fix += f" The ties are {examples(crossing)}; a `different` decision undoes a mistaken one."
    refuse_leakage(
        ((row.group, row.subject, row.split) for row in placed.values() if row.split), clip_list, fix
    )


def place(
    rows: Sequence[Recording],
    settings: SplitSettings,
    earlier: Mapping[str, Role],
    balance: Sequence[str],
    deal: Dealer = deal,
) -> tuple[list[Recording], dict[str, Role]]:
    """Return the rows with their splits, and the role of every mark that was ever placed.

    `earlier` is that record from the last version. A row that has a split already got it from the clip list.
    """
    had = {row.id: {earlier[mark] for mark in row_marks(row) if mark in earlier} for row in rows}
    held: dict[str, set[Role]] = defaultdict(set)
    for row in rows:
        held[row.group] |= had[row.id]
    # Whoever was trained on can never be tested on, so where a new tie bridges splits, training wins.
    fixed = {group: min(roles, key=ROLES.index) for group, roles in held.items() if roles}
    rows = [
        _conflicting(row, had[row.id], fixed[row.group])
        if not row.excluded and had[row.id] and had[row.id] != {fixed[row.group]}
        else row
        for row in rows
    ]
    roles = _roles([row for row in rows if not row.excluded], fixed, settings, balance, deal)
    rows = [replace(row, split=None if row.excluded else roles[row.group]) for row in rows]
    placed = {mark: row.split for row in rows if row.split for mark in row_marks(row)}
    return rows, dict(sorted((placed | dict(earlier)).items()))


def _roles(
    kept: Sequence[Recording],
    fixed: Mapping[str, Role],
    settings: SplitSettings,
    balance: Sequence[str],
    deal: Dealer,
) -> dict[str, Role]:
    roles = {row.group: row.split for row in kept if row.split}
    if not roles:
        shares: dict[Role, float] = {"test": settings.test, "validation": settings.validation}
        return deal(kept, fixed, shares, balance, settings.seed)
    if "validation" not in roles.values():
        training = [row for row in kept if row.split == "train"]
        shares = {"validation": settings.validation / (1 - settings.test)}
        not_tested = {group: role for group, role in fixed.items() if role != "test"}
        roles |= deal(training, not_tested, shares, balance, settings.seed)
    if moved := sorted(
        {row.subject for row in kept if fixed.get(row.group, roles[row.group]) != roles[row.group]}
    ):
        raise CheckFailed(
            f"The split column would move {examples(moved)} from where an earlier version placed them. "
            "Keep them there, or pass --set split.fresh=true, after which earlier results no longer compare."
        )
    return roles


def _conflicting(row: Recording, had: set[Role], winner: Role) -> Recording:
    explanation = (
        f"It was in {max(had, key=ROLES.index)}, and is now in one group with people in {winner}. "
        "If their tie is mistaken, a `different` decision brings it back. "
        "If no one has used this release yet, split anew with --set split.fresh=true."
    )
    return replace(row, excluded=(CONFLICT,), explanations=(explanation,))
