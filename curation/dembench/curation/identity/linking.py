"""From a clip list and what was found in its videos to ties, subjects and groups."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from dembench.core.classes import name_key
from dembench.core.release import Tie
from dembench.curation.clip_list import Clip
from dembench.curation.decisions import Decisions
from dembench.curation.identity.groups import (
    SAME_PERSON,
    group_subjects,
    join,
    loose_spelling,
    sharing_ties,
    standing,
)


@dataclass(frozen=True)
class People:
    ties: list[Tie]
    subjects: dict[str, str]  # by recording id
    groups: dict[str, str]  # by recording id


def link_people(
    clips: Sequence[Clip],
    decisions: Decisions,
    ignore_channels: Collection[str],
    *,
    pages: Mapping[str, Mapping[str, str]],
    contents: Mapping[str, str],
    found: Iterable[Tie],
) -> People:
    """`pages` and `contents` hold, by id, what a link's page said and the hash of a video."""
    subjects = {clip.id: clip.subject for clip in clips}
    apart = decisions.apart(subjects)
    ignored = {name_key(name) for name in ignore_channels}
    channels = []
    for clip in clips:
        page = pages.get(clip.id, {})
        names = {
            name_key(name) for name in (clip.channel, page.get("channel"), page.get("channel_id")) if name
        }
        channels += [(clip.id, name) for name in names if not names & ignored]
    sources = {clip.id: clip.link.url if clip.link else str(clip.path) for clip in clips}
    spellings = [(clip.id, loose_spelling(clip.subject)) for clip in clips if clip.named]
    whole = [(clip.id, contents[clip.id]) for clip in clips if clip.id in contents and clip.is_whole]

    copies = list(sharing_ties("copy", "The files are the same, byte for byte.", whole, subjects, apart))
    copy_of = join(subjects, ((tie.a, tie.b) for tie in copies))
    footage = [*sources.items(), *contents.items()]
    ties = [
        *copies,
        *(
            tie
            for tie in (
                *sharing_ties("source", "They come from one video.", footage, subjects, apart),
                *found,
            )
            if copy_of[tie.a] != copy_of[tie.b]
        ),
        *sharing_ties("channel", "They come from one channel, {}.", channels, subjects, apart),
        *sharing_ties("spelling", "Their subjects' names are nearly the same.", spellings, subjects, apart),
        *(
            Tie("same", min(pair), max(pair), "The maintainer found them to be one person.")
            for pair in decisions.same
        ),
    ]
    kept = standing(ties, subjects, apart)
    subjects = _with_unnamed_joined(clips, kept)
    groups = group_subjects(subjects, kept)
    return People(kept, subjects, {key: groups[subject] for key, subject in subjects.items()})


def _with_unnamed_joined(clips: Sequence[Clip], ties: Sequence[Tie]) -> dict[str, str]:
    """A clip with no subject takes that of a clip that shows the same person, by preference a named one."""
    by_id = {clip.id: clip for clip in clips}
    named_first = sorted(by_id, key=lambda key: not by_id[key].named)
    person = join(named_first, ((tie.a, tie.b) for tie in ties if tie.kind in SAME_PERSON))
    return {clip.id: clip.subject if clip.named else by_id[person[clip.id]].subject for clip in clips}
