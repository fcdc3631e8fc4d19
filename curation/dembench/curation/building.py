"""A release's rows and ties, from the clip list and all that was found out about each clip."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from dembench.core.release import Recording, Tie
from dembench.curation.assessing import Assessment, assess_clips
from dembench.curation.clip_list import Clip
from dembench.curation.earlier import Earlier
from dembench.curation.identity.duplicates import duplicate_ties
from dembench.curation.identity.linking import People, link_people
from dembench.curation.measuring import Tracked, inspection_path
from dembench.curation.plan import Plan
from dembench.curation.reasons import Refusal
from dembench.curation.sourcing import Sourced
from dembench.curation.splits.placing import refuse_leaking_split
from dembench.curation.tracking.track_file import track_streams


def check_supplied_split(plan: Plan) -> None:
    """Refuse a split that the list alone shows to leak."""
    listed, decisions = plan.listed, plan.decisions
    if listed.has_split:
        ignored, dropped = plan.settings.identity.ignore_channels, decisions.about("drop")
        people = link_people(listed.clips, decisions, ignored, pages={}, contents={}, found=())
        rows = [_listed_row(clip, people) for clip in listed.clips if clip.id not in dropped]
        refuse_leaking_split(rows, people.ties, listed.name)


def build_rows(
    plan: Plan, sourced: Mapping[str, Sourced], earlier: Earlier, *, jobs: int | None, progress: bool
) -> tuple[list[Recording], list[Tie]]:
    """The rows have the list's own split, if any."""
    listed, decisions, settings, model = plan.listed, plan.decisions, plan.settings, plan.face_model
    tracked = {c.id: result for c in listed.clips if isinstance(result := sourced[c.id].result, Tracked)}
    forced, dropped = decisions.about("keep"), decisions.about("drop")
    inspections = {
        key: (inspection_path(plan.folders[0].absolute(), t.file), key in forced)
        for key, t in tracked.items()
    }
    assessed = assess_clips(inspections, settings, model, jobs=jobs, progress=progress)

    subjects = {clip.id: clip.subject for clip in listed.clips}
    found = list(
        duplicate_ties({key: a.fingerprint for key, a in assessed.items() if a.fingerprint}, subjects)
    )
    if model:
        from dembench.curation.identity.faces import face_ties  # SciPy's clustering is slow to import

        faces = {key: a.face for key, a in assessed.items() if a.face is not None}
        limit = settings.identity.face_distance or model.same_distance
        found += face_ties(faces, subjects, limit, decisions.apart(subjects))
    contents = {key: each.content for key, each in tracked.items()}
    known = {(tie.kind, tie.a, tie.b) for tie in found}
    found += (
        tie for tie in earlier.lasting_ties(subjects, contents) if (tie.kind, tie.a, tie.b) not in known
    )
    people = link_people(
        listed.clips,
        decisions,
        settings.identity.ignore_channels,
        pages={key: each.page for key, each in sourced.items()},
        contents=contents,
        found=found,
    )
    rows = [
        _row(_listed_row(clip, people), sourced[clip.id], assessed.get(clip.id), dropped.get(clip.id))
        for clip in listed.clips
    ]
    rows = [
        replace(row, kept_by_decision=True) if row.id in forced and not row.excluded else row for row in rows
    ]
    refuse_leaking_split(rows, people.ties, listed.name)
    return rows, people.ties


def _listed_row(clip: Clip, people: People) -> Recording:
    return Recording(
        id=clip.id,
        subject=people.subjects[clip.id],
        group=people.groups[clip.id],
        label=clip.label,
        split=clip.split,
        source=clip.source,
        start=clip.start,
        end=clip.end,
        attributes=clip.attributes,
        page={"channel": clip.channel} if clip.channel else {},
    )


def _row(row: Recording, sourced: Sourced, assessment: Assessment | None, drop_note: str | None) -> Recording:
    result = sourced.result
    refusals = (
        [] if drop_note is None else [Refusal("dropped", f"The maintainer dropped it. {drop_note}".strip())]
    )
    if isinstance(result, Refusal):
        refusals.append(result)
    elif assessment:
        refusals += assessment.verdict.refusals
        row = replace(
            row,
            content=result.content,
            spans=assessment.verdict.spans,
            unusable=assessment.verdict.unusable,
            measured=asdict(result.summary)
            | {"kilobits_per_second": result.kilobits_per_second}
            | assessment.measured,
            streams=track_streams(result.file),
        )
    return replace(
        row,
        page=sourced.page | row.page,
        excluded=tuple(refusal.code for refusal in refusals),
        explanations=tuple(refusal.explanation for refusal in refusals),
        evidence={refusal.code: refusal.evidence for refusal in refusals if refusal.evidence},
    )
