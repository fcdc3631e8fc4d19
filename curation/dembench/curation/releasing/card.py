"""The dataset card, made from the release's own rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dembench.core.attributes import attribute_levels
from dembench.core.card import audit_section
from dembench.core.pages import render
from dembench.core.release import Manifest, Recording, Tie, split_sizes
from dembench.core.task import ROLES, Task
from dembench.curation.download.links import stored_link
from dembench.curation.releasing.cohort_review import cohort_notes
from dembench.curation.releasing.split_tables import SplitTable

_MOST_LEVELS = 12  # an attribute with more is a name or a note
# The Hub refuses a card whose licence is not on its list. These are the ones on it that suit data.
_HUB_LICENCE = re.compile(r"cc0-1\.0|cc-by(-sa|-nc|-nd|-nc-sa|-nc-nd)?-4\.0|odc-by|odbl|pddl|mit|apache-2\.0")


def dataset_card(
    manifest: Manifest,
    recordings: Sequence[Recording],
    tasks: Sequence[Task],
    ties: Sequence[Tie],
    tables: Sequence[SplitTable],
) -> str:
    kept = [row for row in recordings if not row.excluded]
    blank = "(withheld)" if manifest.labels_withheld else "(none)"
    shown = [row if row.label else replace(row, label=blank) for row in recordings]
    labels = sorted({row.label for row in shown}, key=lambda label: (label == blank, label))
    reasons = Counter((code, row.label) for row in shown for code in row.excluded)
    subject_labels = Counter(subject for subject, _ in {(row.subject, row.label) for row in kept})
    group_sizes = Counter(group for group, _ in {(row.group, row.subject) for row in kept})
    licence = "-".join(str(manifest.settings.get("licence") or "unknown").lower().split())
    return render(
        "dembench.curation",
        "card.md",
        manifest=manifest,
        hub_licence=licence if licence == "unknown" or _HUB_LICENCE.fullmatch(licence) else "other",
        tables=tables,
        audit=audit_section(manifest.audit),
        tasks=[(task, _scheme(task)) for task in tasks],
        origin=manifest.origin,
        notes=cohort_notes(manifest, recordings),
        streams=sorted(Counter(name for row in kept for name in row.streams).items()),
        labels=labels,
        offered=Counter(row.label for row in shown),
        kept=Counter(row.label for row in shown if not row.excluded),
        subject_count=len(subject_labels),
        group_sizes=group_sizes,
        mixed_subjects=sum(count > 1 for count in subject_labels.values()),
        usable_minutes=sum(row.measured.get("usable_seconds", 0) for row in kept) / 60,
        splits=split_sizes(shown, labels),
        reasons={code: [reasons[code, label] for label in labels] for code, _ in sorted(reasons)},
        kept_by_decision=sum(row.kept_by_decision for row in kept),
        hosts=Counter(_host(row.source) for row in kept).most_common(),
        licences=Counter(row.page.get("licence", "not stated") for row in kept).most_common(),
        ties=sorted(Counter(tie.kind for tie in ties).items()),
        demographics=_demographics(kept),
        has_streams=any(row.streams for row in kept),
    )


def _scheme(task: Task) -> str:
    parts = {(row.repeat, row.fold) for row in task.assignments}
    repeats, folds = (len(set(numbers)) for numbers in zip(*parts, strict=True)) if parts else (1, 1)
    kind = f"{folds} folds" if folds > 1 else f"{repeats} holdouts" if repeats > 1 else "one holdout"
    return f"{kind} by {'person' if task.held_out == 'group' else 'session, **with people on both sides**'}"


def _host(source: str | None) -> str:
    link = stored_link(source)
    return link.host if link else "local files" if source else "not published"


def _demographics(kept: Sequence[Recording]) -> dict[str, dict[str, list[int]]]:
    """For each attribute and level, the number of subjects in each split."""
    found = {}
    for name in sorted({name for row in kept for name in row.attributes}):
        levels = attribute_levels([row.attributes.get(name, "") for row in kept])
        people = {(level, row.split, row.subject) for level, row in zip(levels, kept, strict=True)}
        counts = Counter((level, role) for level, role, _ in people)
        if len(set(levels)) <= _MOST_LEVELS:
            found[name] = {level: [counts[level, role] for role in ROLES] for level in sorted(set(levels))}
    return found
