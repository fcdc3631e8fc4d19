"""The maintainer's decisions: a table of their own, which no rebuild touches."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dembench.core.attributes import is_missing
from dembench.core.classes import name_key
from dembench.core.errors import InputError, suggestion
from dembench.core.tables import read_table
from dembench.curation.clip_list import Clip, ClipList

DECISIONS = "decisions.csv"
_COLUMNS = {"decision": ("action",), "id": ("a", "clip_id"), "other": ("b", "other_id"), "note": ("reason",)}
_OPPOSITES = {"keep": "drop", "drop": "keep", "same": "different", "different": "same"}


class Decision(NamedTuple):
    kind: str
    id: str
    other: str  # empty for keep and drop
    note: str


@dataclass(frozen=True)
class Decisions:
    rows: tuple[Decision, ...] = ()

    def about(self, kind: str) -> dict[str, str]:
        """The note for each recording that is to be kept, or dropped."""
        return {row.id: row.note for row in self.rows if row.kind == kind}

    @property
    def same(self) -> list[tuple[str, str]]:
        return [(row.id, row.other) for row in self.rows if row.kind == "same"]

    @property
    def different(self) -> list[tuple[str, str]]:
        return [(row.id, row.other) for row in self.rows if row.kind == "different"]

    def apart(self, subjects: Mapping[str, str]) -> set[frozenset[str]]:
        """The pairs of subjects who were found to be different. `subjects` is by recording id."""
        return {frozenset((subjects[a], subjects[b])) for a, b in self.different}

    def within(self, listed: ClipList) -> Decisions:
        named = {key for row in self.rows for key in (row.id, row.other) if key}
        return self.without(named - {clip.id for clip in listed.clips})

    def without(self, ids: Collection[str]) -> Decisions:
        return Decisions(tuple(row for row in self.rows if row.id not in ids and row.other not in ids))


def find_decisions(named: Path | None, last_used: Path | None, folders: Sequence[Path]) -> Path | None:
    """The file that is named now or was before, or else the one that lies in any of these folders."""
    usual = {(folder / DECISIONS).resolve() for folder in folders}
    if named or (last_used and last_used.resolve() not in usual):
        return named or last_used
    found = sorted(path for path in usual if path.is_file())
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} hold decisions. Remove one, or pass --decisions.")
    return found[0] if found else None


def read_decisions(path: Path, clips: Sequence[Clip]) -> Decisions:
    """A row names recordings by id, or by subject to mean all of that subject's."""
    table = read_table(path, "decisions", _COLUMNS, required=("decision", "id"), may_be_empty=True)
    kinds = table.cells["decision"].str.casefold()
    table.refuse(~kinds.isin(_OPPOSITES), "decision", "is not keep, drop, same or different", "Correct it.")
    subjects = {clip.id: clip.subject for clip in clips}
    by_subject: dict[str, list[str]] = defaultdict(list)
    for clip in clips:
        by_subject[name_key(clip.subject)].append(clip.id)

    def meant(name: str, place: str) -> list[str]:
        for spelling in (name, name.removeprefix("'")):  # review.html guards ids that would start a formula
            if found := [spelling] if spelling in subjects else by_subject.get(name_key(spelling)):
                return found
        raise InputError(
            f"{place}: '{name[:200]}' is no id or subject in the clip list. {suggestion(name, subjects)}"
        )

    rows: dict[tuple[str, frozenset[str]], Decision] = {}
    columns = kinds, table.filled("id"), table.optional("other"), table.given("note")
    for line, kind, name, other, note in zip(table.cells.index, *columns, strict=True):
        place = f"{table.name}, {table.row_word} {line}"
        if (is_pair := kind in ("same", "different")) != bool(other) and (is_pair or not is_missing(other)):
            raise InputError(
                f"{place}: {kind} takes {'a' if is_pair else 'no'} second id in the column other."
            )
        if is_pair:
            made = [Decision(kind, meant(name, place)[0], meant(other, place)[0], note)]
        else:
            made = [Decision(kind, key, "", note) for key in meant(name, place)]
        for decision in made:
            about = frozenset(
                (subjects[decision.id], subjects[decision.other]) if is_pair else (decision.id,)
            )
            if kind == "different" and len(about) == 1:
                raise InputError(f"{place}: the clip list gives both one subject. Correct it there.")
            if (_OPPOSITES[kind], about) in rows:
                raise InputError(f"{place}: an earlier row says {_OPPOSITES[kind]} of the same. Remove one.")
            rows[kind, about] = decision
    return Decisions(tuple(sorted(rows.values())))
