"""The tasks that each kind of cohort gets. docs/importing.md lists them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from dembench.core.classes import order_classes
from dembench.core.release import Recording
from dembench.core.task import Assignment, HeldOut, Role, Task
from dembench.curation.importing.cohort import Design
from dembench.curation.importing.settings import IcareSettings, StageSplit
from dembench.curation.settings import SplitSettings
from dembench.curation.splits.dealing import deal, floored_counts
from dembench.curation.splits.equalising import deal_equal_classes
from dembench.curation.splits.features import balanced_columns
from dembench.curation.splits.folding import k_folds, leave_one_out
from dembench.curation.splits.placing import Dealer, place

STAGES = "CN", "MCI", "AD"
# Each class with its labels. Of two, the positive one is second.
_STAGE_TASKS = {
    "ad-cn-mci": {"AD": ["AD"], "CN": ["CN"], "MCI": ["MCI"]},
    "admci-cn": {"CN": ["CN"], "AD+MCI": ["AD", "MCI"]},
    "ad-cnmci": {"CN+MCI": ["CN", "MCI"], "AD": ["AD"]},
    "ad-cn": {"CN": ["CN"], "AD": ["AD"]},
    "cn-mci": {"CN": ["CN"], "MCI": ["MCI"]},
}
_AD_AGAINST_MCI = {"ad-mci": {"MCI": ["MCI"], "AD": ["AD"]}}
_LIKING = {"other": ["neutral", "negative"], "positive": ["positive"]}
_MOST_LEFT_OUT = 1000  # the split table grows with the square of the cohort


def interview_design(rows: Sequence[Recording], earlier: Mapping[str, Role], split: SplitSettings) -> Design:
    rows, placed = _placed(rows, split, earlier, deal_equal_classes)
    kept, classes = _kept(rows), {"control": ["control"], "dementia": ["dementia"]}
    tables = {"holdout": _holdout(kept)}
    if len({row.group for row in kept}) <= _MOST_LEFT_OUT:
        tables["loso"] = leave_one_out(kept)
    return Design(
        rows, [task for name in tables for task in _task(name, classes, tables[name], kept)], placed
    )


def liking_design(rows: Sequence[Recording], _: Mapping[str, Role], settings: IcareSettings) -> Design:
    kept = _kept(rows)
    two_ways = [replace(row, label=str(row.label == "positive")) for row in kept]
    by_person = k_folds(two_ways, settings.folds, settings.split.seed)
    tasks = _task("liking", _LIKING, by_person, kept)
    if tasks:  # the leaky twin is never the default
        by_session = k_folds(two_ways, settings.folds, settings.split.seed, "session")
        tasks += _task("liking-by-session", _LIKING, by_session, kept, "session")
    first = {row.id: row.role for row in by_person if row.fold == 0}
    return Design([replace(row, split=first.get(row.id)) for row in rows], tasks, {})


def stage_design(rows: Sequence[Recording], earlier: Mapping[str, Role], split: StageSplit) -> Design:
    """Five tasks on the same repeated splits. A task is left out if the cohort lacks one of its labels."""
    rows, table, placed = _repeated(rows, earlier, split)
    kept = _kept(rows)
    labels = {row.label for row in kept}
    tasks = [
        task
        for name, classes in (_STAGE_TASKS if "CN" in labels else _AD_AGAINST_MCI).items()
        if all(labels.issuperset(each) for each in classes.values())
        for task in _task(name, classes, table, kept)
    ]
    return Design(rows, tasks, placed)


def repeated_design(
    rows: Sequence[Recording], earlier: Mapping[str, Role], split: StageSplit, positive: str | None
) -> Design:
    rows, table, placed = _repeated(rows, earlier, split)
    return Design(rows, _task("holdout", _own_classes(rows, positive), table, _kept(rows)), placed)


def table_design(
    rows: Sequence[Recording],
    earlier: Mapping[str, Role],
    split: SplitSettings,
    positive: str | None,
    folds: int,
) -> Design:
    supplied = any(row.split for row in rows)
    rows, placed = _placed(rows, split, earlier, deal)
    kept, classes = _kept(rows), _own_classes(rows, positive)
    tasks = _task("holdout", classes, _holdout(kept), kept)
    if not supplied:  # folds would train on a test set that somebody chose
        tasks += _task("folds", classes, k_folds(kept, folds, split.seed), kept)
    return Design(rows, tasks, placed)


def _repeated(
    rows: Sequence[Recording], earlier: Mapping[str, Role], split: StageSplit
) -> tuple[list[Recording], list[Assignment], dict[str, Role]]:
    """Rows get the first repeat's split. A later repeat's marks end in a slash and its number."""
    first: list[Recording] = []
    table, placed = [], dict(earlier)
    for repeat in range(split.repeats):
        ending = f"/{repeat}" if repeat else ""
        before = {mark[:24]: role for mark, role in earlier.items() if mark[24:] == ending}
        seeded = split.model_copy(update={"seed": split.seed * 100 + repeat})
        dealt, marks = _placed(rows, seeded, before, partial(deal, counts=floored_counts))
        first = first or dealt
        table += [row._replace(repeat=repeat) for row in _holdout(dealt)]
        placed |= {mark + ending: role for mark, role in marks.items()}
    return first, table, placed


def _placed(
    rows: Sequence[Recording], split: SplitSettings, earlier: Mapping[str, Role], dealer: Dealer
) -> tuple[list[Recording], dict[str, Role]]:
    return place(
        rows, split, earlier, balanced_columns(split.balance, [row.attributes for row in rows]), dealer
    )


def _kept(rows: Sequence[Recording]) -> list[Recording]:
    return [row for row in rows if not row.excluded]


def _holdout(rows: Sequence[Recording]) -> list[Assignment]:
    return [Assignment(0, 0, row.id, row.split) for row in rows if row.split]


def _own_classes(rows: Sequence[Recording], positive: str | None) -> dict[str, list[str]]:
    return {name: [name] for name in order_classes((row.label for row in _kept(rows)), positive)}


def _task(
    name: str,
    classes: Mapping[str, Sequence[str]],
    table: Iterable[Assignment],
    kept: Sequence[Recording],
    held_out: HeldOut = "group",
) -> list[Task]:
    """The task on the recordings that have one of its labels, or nothing if a class would be empty."""
    label_map = {label: each for each, labels in classes.items() for label in labels}
    found = {row.id: label_map[row.label] for row in kept if row.label in label_map}
    assignments = tuple(sorted(row for row in table if row.id in found))
    if not assignments or len(set(found.values())) < max(2, len(classes)):
        return []
    return [Task(name, tuple(classes), label_map, assignments, held_out)]
