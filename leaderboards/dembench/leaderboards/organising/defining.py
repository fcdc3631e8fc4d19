"""From labels, and the release that they belong to, to a board's task."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dembench.benchmark.running.folds import checked_folds
from dembench.benchmark.sections.breakdowns import breakdowns
from dembench.core.attributes import DEMOGRAPHICS
from dembench.core.errors import InputError, examples
from dembench.core.labels import Labels, LabelSource, read_labels
from dembench.core.release import Release
from dembench.leaderboards.board import PLAIN_NAME, BoardTask
from dembench.leaderboards.entries.entry import ENTRY
from dembench.leaderboards.organising.final_split import final_ids
from dembench.leaderboards.organising.hidden import group_levels, inputs_digest, labels_digest
from dembench.leaderboards.organising.telling_ids import order_notes, refuse_telling_ids

UNNAMED = "main"


@dataclass(frozen=True)
class Asked:
    """The options of `init` that belong to one task."""

    name: str | None
    task: str | None
    by: tuple[str, ...]
    final: float | None
    positive: str | None
    independent_rows: bool

    def or_as(self, before: BoardTask | None) -> Asked:
        if before is None:
            return self
        return Asked(
            before.name,
            self.task or before.release_task,
            self.by or before.by,
            before.final_share if self.final is None else self.final,
            self.positive or (before.classes[-1] if before.positive_named else None),
            self.independent_rows or before.independent_rows,
        )


def define_task(
    source: LabelSource,
    release: Release | None,
    asked: Asked,
    key: str,
    others: Sequence[BoardTask],
    entered: BoardTask | None,
) -> tuple[BoardTask, list[str]]:
    """The task, and any warnings. `entered` is its earlier self, if that has entries."""
    truth = read_labels(
        source,
        positive=asked.positive,
        task=asked.task if release is None or source is release else None,
        independent_rows=asked.independent_rows,
    )
    facts = _release_facts(release, asked.task, truth) if release else {}
    name, share = asked.name or facts.get("release_task", UNNAMED), asked.final or 0.0
    if not re.fullmatch(PLAIN_NAME, name) or name.casefold() == ENTRY:
        raise InputError(f"A task cannot be named {name!r}. Give a --name of letters, digits and hyphens.")
    if not 0 <= share < 1:
        raise InputError(f"--final is {share:g}. Give the share of test subjects to set aside, such as 0.5.")
    if not facts.get("restricted"):
        refuse_telling_ids(truth)
    seen = [each for each in others if each.release == facts.get("release", "")] + (
        [entered] if entered else []
    )
    by = asked.by or _demographics(truth)
    task = BoardTask(
        name=name,
        version=entered.version if entered else 1,
        digest=labels_digest(truth, group_levels(truth, by), key),
        classes=truth.classes,
        positive_named=asked.positive is not None,
        by=by,
        independent_rows=asked.independent_rows,
        final_share=share,
        final=final_ids(truth, share, key, seen),
        ids=tuple(truth.ids),
        **facts,
    )
    changed = entered is not None and replace(task, positive_named=entered.positive_named) != entered
    return replace(task, version=task.version + changed), order_notes(truth)


def _demographics(labels: Labels) -> tuple[str, ...]:
    """Those that can be split into groups."""

    def usable(column: str) -> bool:
        try:
            return len(set(breakdowns(labels, column)[column])) > 1
        except InputError:
            return False

    columns = map(str, labels.attributes)
    return tuple(sorted(name for name in columns if name.casefold() in DEMOGRAPHICS and usable(name)))


def _release_facts(release: Release, name: str | None, labels: Labels) -> dict[str, Any]:
    task = release.task(name)
    if task.held_out != "group":
        raise InputError(
            f"Task {task.name} of {release.root} puts the same people on both sides of its splits, so its "
            "results are inflated and cannot be ranked. Choose another with --task."
        )
    folds = checked_folds(release, task)
    tests = Counter(key for fold in folds for key in fold["test"])
    if differing := sorted(set(tests) ^ set(labels.ids)):
        raise InputError(
            f"{labels.name} and the test split of {release.root} do not match: only one of them has "
            f"{examples(differing)}. Give the release that these labels belong to."
        )
    streams = {name for key in tests for name in release.kept[key].streams}
    return {
        "release": release.manifest.name,
        "release_task": task.name,
        "inputs_digest": inputs_digest(release, task),
        "withdrawn": release.manifest.withdrawn,
        "repeats": max(tests.values()),
        "cross_validated": len(folds) > 1,
        # One fitted model has seen some of the people whom a cross-validation tests.
        "streams": tuple(sorted(streams)) if len(folds) == 1 else (),
        "restricted": release.manifest.restricted and not release.manifest.synthetic,
    }
