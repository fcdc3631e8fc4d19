"""What a maintainer should look at before shipping a release."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dembench.core.errors import examples
from dembench.core.release import Recording, Release
from dembench.curation.decisions import Decisions
from dembench.curation.local import Local
from dembench.curation.splits.placing import CONFLICT

_LARGE_SUBJECTS = 8
_FEWEST_FOR_LARGE = 4  # subjects, in a group that holds a large share
_LARGE_SHARE = 0.1


@dataclass(frozen=True)
class Flag:
    kind: str
    text: str
    ids: tuple[str, ...]


def review_flags(release: Release) -> list[Flag]:
    return list(flags(release.recordings, Local.read(release.root).decisions))


def flags(rows: Sequence[Recording], decisions: Decisions) -> Iterator[Flag]:
    kept_anyway = decisions.about("keep")
    groups: dict[str, list[Recording]] = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    for group, members in sorted(groups.items()):
        ids, subjects = tuple(row.id for row in members), sorted({row.subject for row in members})
        kept = [row for row in members if not row.excluded]
        if len(labels := sorted({row.label for row in kept if row.label})) > 1:
            text = f"Group {group} ({examples(subjects)}) has the labels {examples(labels)}."
            yield Flag("conflicting_labels", text, ids)
        large_share = len(subjects) >= _FEWEST_FOR_LARGE and len(members) >= _LARGE_SHARE * len(rows)
        if len(subjects) >= _LARGE_SUBJECTS or large_share:
            text = (
                f"Group {group} joins {len(subjects)} subjects. A news channel or one wrong tie can do that."
            )
            yield Flag("large_group", text, ids)
        if lost := [row.id for row in members if CONFLICT in row.excluded]:
            yield Flag(CONFLICT, f"Group {group} now bridges two splits, so {examples(lost)} had to go.", ids)
    for row in rows:
        if not row.excluded and any(code == "other_person" for *_, code in row.unusable):
            text = f"{row.id} seems to show several people. Check that the one who was kept is its subject."
            yield Flag("several_people", text, (row.id,))
    for row in rows:
        if row.excluded and row.id in kept_anyway:
            yield Flag(
                "still_excluded",
                f"{row.id} was to be kept, and {examples(row.excluded)} is not waived.",
                (row.id,),
            )
    group_of = {row.id: row.group for row in rows}
    for a, b in decisions.different:
        if a in group_of and group_of[a] == group_of.get(b):
            text = f"{a} and {b} were found different, and stay in one group by a shared video or other ties."
            yield Flag("still_joined", text, (a, b))
