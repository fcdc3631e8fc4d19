"""Groups: the people who must stay on one side of any split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from dembench.core.classes import class_key
from dembench.core.release import Tie

SAME_PERSON = ("copy", "duplicate", "face", "same")
# A video is shared whoever is in it, so no decision undoes these.
_BINDING = ("source", "copy")

Apart = Set[frozenset[str]]  # pairs of subjects whom the maintainer found to be different people


def loose_spelling(subject: str) -> str:
    """What P-01 shares with p1, and 7.0 with 007. They may be one person, so they are kept together."""
    parts = re.findall(r"\d+|[^\W\d_]+", class_key(subject))
    return " ".join(part.lstrip("0") or "0" for part in parts) or subject


def sharing_ties(
    kind: str, evidence: str, held: Iterable[tuple[str, str]], subjects: Mapping[str, str], apart: Apart
) -> Iterator[Tie]:
    """Tie the recordings that hold the same thing. `held` pairs an id with such a thing."""
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for key, thing in sorted(held):
        # Copies are worth seeing within a subject too.
        holders[thing].setdefault(key if kind in SAME_PERSON else subjects[key], key)
    disputed = set() if kind in _BINDING else {subject for pair in apart for subject in pair}
    for thing, members in holders.items():
        ids = list(members.values())
        # Tying all to one suffices, if no decision can cut that one's ties.
        hubs = [key for key in ids if subjects[key] not in disputed][:1] or ids
        pairs = {tuple(sorted((hub, key))) for hub in hubs for key in ids if key != hub}
        yield from (Tie(kind, a, b, evidence.format(thing)) for a, b in pairs)


def standing(ties: Iterable[Tie], subjects: Mapping[str, str], apart: Apart) -> list[Tie]:
    """The ties that no decision undoes, in order."""
    return sorted(
        {
            tie
            for tie in ties
            if tie.kind in _BINDING or frozenset((subjects[tie.a], subjects[tie.b])) not in apart
        }
    )


def join(names: Iterable[str], pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Give each name the first, in the order given, of the names that pairs connect it with."""
    # SciPy has this too, and importing it would take a fifth of an unchanged rerun.
    order = {name: at for at, name in enumerate(dict.fromkeys(names))}
    parent = {name: name for name in order}

    def first(name: str) -> str:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for a, b in pairs:
        earlier, later = sorted((first(a), first(b)), key=order.__getitem__)
        parent[later] = earlier
    return {name: first(name) for name in order}


def group_subjects(subjects: Mapping[str, str], ties: Iterable[Tie]) -> dict[str, str]:
    """Give each subject a group, named after its first member."""
    return join(sorted(subjects.values()), ((subjects[tie.a], subjects[tie.b]) for tie in ties))
