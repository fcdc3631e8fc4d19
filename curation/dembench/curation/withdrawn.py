"""Keeping people who were withdrawn out of a clip list, also under another name."""

import logging
from collections.abc import Mapping, Set
from dataclasses import replace

from dembench.core.errors import examples
from dembench.curation.clip_list import Clip, ClipList
from dembench.curation.decisions import Decisions
from dembench.curation.identity.groups import join
from dembench.curation.marks import footage_marks, spelling_mark, subject_mark


def without_withdrawn(
    listed: ClipList, decisions: Decisions, withdrawn: Set[str], known: Set[str], contents: Mapping[str, str]
) -> ClipList:
    """`known` are the subjects whom a withdrawal left in the release. `contents` are hashes, by id."""

    def is_their_footage(clip: Clip, start: float | None, end: float | None) -> bool:
        return not withdrawn.isdisjoint(footage_marks(clip.source, contents.get(clip.id), start, end))

    def may_be_them(clip: Clip) -> bool:
        by_footage = is_their_footage(clip, clip.start, clip.end) or is_their_footage(clip, None, None)
        return by_footage or (clip.named and spelling_mark(clip.subject) in withdrawn)

    subjects = {clip.id: clip.subject for clip in listed.clips}
    named = {subject for subject in subjects.values() if subject_mark(subject) in withdrawn}
    suspected = {clip.subject for clip in listed.clips if clip.subject not in known and may_be_them(clip)}
    person = join(subjects.values(), ((subjects[a], subjects[b]) for a, b in decisions.same))
    leaving = {person[subject] for subject in named | suspected}
    out = {c.id for c in listed.clips if person[c.subject] in leaving or is_their_footage(c, c.start, c.end)}
    if surprises := sorted(key for key in out if subjects[key] not in named):
        logging.getLogger("dembench").warning(
            "Left out %s: the subject shares a video, nearly a name or a `same` decision with someone who "
            "was withdrawn.",
            examples(map(repr, surprises), 20),
        )
    return replace(listed, clips=tuple(clip for clip in listed.clips if clip.id not in out))
