"""What a loader hands back."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dembench.core.files import sha256
from dembench.core.release import Recording
from dembench.core.task import Role, Task


@dataclass(frozen=True)
class Design:
    rows: list[Recording]  # with their splits
    tasks: list[Task]  # the default first
    placed: dict[str, Role]  # as in the manifest


@dataclass
class Account:
    """What a loader read, and what it could make nothing of."""

    root: Path
    notes: list[str] = field(default_factory=list)  # they name no one, since the card shows them
    unmatched: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by reason
    tables: dict[str, str] = field(default_factory=dict)

    def name(self, path: Path | str) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def read(self, table: Path) -> Path:
        if table.is_file():
            self.tables[self.name(table)] = sha256(table)
        return table


type Designer = Callable[[Sequence[Recording], Mapping[str, Role]], Design]


@dataclass(frozen=True)
class Cohort:
    rows: list[Recording]
    account: Account
    design: Designer  # from the rows and whom earlier imports placed where
    synthetic: bool = False


def excluded(row: Recording, code: str, explanation: str) -> Recording:
    return replace(row, excluded=(*row.excluded, code), explanations=(*row.explanations, explanation))
