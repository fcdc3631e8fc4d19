"""Tasks: the frozen question that is asked of a release."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from dembench.core.errors import CheckFailed, examples
from dembench.core.files import text_sha256

type Role = Literal["train", "validation", "test"]
type HeldOut = Literal["group", "session"]  # by session, people are on both sides by design
ROLES: tuple[Role, ...] = ("train", "validation", "test")


class Assignment(NamedTuple):
    """One row of a split table."""

    repeat: int
    fold: int
    id: str
    role: Role


@dataclass(frozen=True)
class Task:
    """One table of assignments covers a holdout, k folds and leave-one-subject-out alike."""

    name: str
    classes: tuple[str, ...]  # of two, the second is the positive one
    label_map: dict[str, str]  # a recording's label -> its class
    assignments: tuple[Assignment, ...]
    held_out: HeldOut = "group"
    scored: Literal["recording"] = "recording"
    metric: Literal["auroc"] = "auroc"
    set_aside: tuple[Assignment, ...] = ()  # of recordings that a later step excluded, and may bring back

    def to_dict(self) -> dict[str, Any]:
        # `asdict` would copy each of up to a million assignments.
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def digest(self) -> str:
        return text_sha256(json.dumps(self.to_dict(), sort_keys=True))

    @cached_property
    def trained(self) -> frozenset[str]:
        """The ids that any fold trains on."""
        return frozenset(row.id for row in self.assignments if row.role == "train")

    @cached_property
    def used(self) -> frozenset[str]:
        """The ids that have any role."""
        return frozenset(row.id for row in self.assignments)

    def class_index(self, label: str) -> int:
        """The place among `classes` of a recording with this label."""
        return self.classes.index(self.label_map[label])

    def renamed(self, ids: Mapping[str, str]) -> Task:
        """The task on just these recordings, each under its new id."""
        used, aside = (
            tuple(sorted(row._replace(id=ids[row.id]) for row in rows if row.id in ids))
            for rows in (self.assignments, self.set_aside)
        )
        return replace(self, assignments=used, set_aside=aside)

    def using(self, ids: Container[str]) -> Task:
        """The task with every other recording set aside. No one moves."""
        rows = sorted(self.assignments + self.set_aside)
        return replace(
            self,
            assignments=tuple(row for row in rows if row.id in ids),
            set_aside=tuple(row for row in rows if row.id not in ids),
        )

    def folds(self) -> list[dict[Role, list[str]]]:
        """The ids in each role, for each repeat and fold in turn."""
        folds: dict[tuple[int, int], dict[Role, list[str]]] = defaultdict(
            lambda: {role: [] for role in ROLES}
        )
        for row in sorted(self.assignments):
            folds[row.repeat, row.fold][row.role].append(row.id)
        return list(folds.values())


def refuse_leakage(placed: Iterable[tuple[str, str, Role]], place: str, fix: str) -> None:
    """Fail if a unit has more than one role. `placed` holds (unit, subject, role) for each recording."""
    roles: dict[str, set[Role]] = defaultdict(set)
    subjects: dict[str, set[str]] = defaultdict(set)
    for unit, subject, role in placed:
        roles[unit].add(role)
        subjects[unit].add(subject)
    leaks = dict.fromkeys(
        f"{' + '.join(sorted(subjects[unit]))} ({' and '.join(role for role in ROLES if role in found)})"
        for unit, found in sorted(roles.items())
        if len(found) > 1
    )
    if leaks:
        raise CheckFailed(f"{place}: these people are on both sides of a split: {examples(leaks, 10)}. {fix}")
