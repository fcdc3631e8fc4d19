"""The truth that predictions are scored against, from a table or from a release's test split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from dembench.core.arrays import Integers
from dembench.core.attributes import PLACEHOLDERS
from dembench.core.classes import class_key, name_key, obvious_positive, order_classes
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.files import PathLike
from dembench.core.release import Recording, Release
from dembench.core.tables import Table, TableSource, read_table
from dembench.core.task import Role, Task

type LabelSource = TableSource | Release

MAX_CLASSES = 100
_MOST_FEATURES_AS_COLUMNS = 200
ID_NAMES = ("recording_id", "recording", "clip_id", "sample_id")
SUBJECT_NAMES = (
    *("subject_id", "person_id", "person", "participant_id", "participant"),
    *("patient_id", "patient", "speaker_id", "speaker"),
)
LABEL_NAMES = ("diagnosis", "class", "target", "y_true")


@dataclass(frozen=True, eq=False)
class Labels:
    """One entry for each recording, sorted by id so that row order changes no result."""

    name: str
    ids: list[str]
    truth: Integers  # index into `classes`
    classes: tuple[str, ...]  # of two, the second is the positive one
    units: Integers  # what intervals resample, numbered from 0
    unit_name: str  # "subject", "group" or "row"
    unit_names: Sequence[str]
    subjects: Integers  # index into `subject_names`
    subject_names: Sequence[str]
    attributes: pd.DataFrame  # text
    recording_count: int
    synthetic: bool

    def take(self, rows: Integers) -> Labels:
        """One row of each of several sets of recordings that were merged. Every unit must keep one."""
        ids, attributes = [self.ids[at] for at in rows.tolist()], self.attributes.iloc[rows]
        return replace(
            self,
            ids=ids,
            truth=self.truth[rows],
            units=self.units[rows],
            subjects=self.subjects[rows],
            attributes=attributes,
        )


def open_labels(source: LabelSource) -> LabelSource:
    """A folder is a release."""
    is_folder = not isinstance(source, pd.DataFrame | Release) and Path(source).is_dir()
    return Release.open(cast(PathLike, source)) if is_folder else source


def read_labels(
    source: LabelSource,
    *,
    positive: str | None = None,
    task: str | None = None,
    independent_rows: bool = False,
    group: str | None = None,
) -> Labels:
    """`group` names a table's column of units that are larger than subjects, such as families."""
    source = open_labels(source)
    if isinstance(source, Release):
        if group is not None:
            raise InputError("A release has its own groups. Leave out the setting group.")
        return task_labels(source, source.task(task), positive)
    if task is not None:
        raise InputError(
            f"Task '{task}' was named, and only a release has tasks. Give a release as the labels."
        )

    known = {"id": ID_NAMES, "label": LABEL_NAMES, "subject": SUBJECT_NAMES, "synthetic": ()}
    table = read_table(source, "labels", known, required=("id", "label"))
    if "subject" not in table and not independent_rows:
        raise InputError(
            f"{table.name} has no subject column, and intervals that count clips as people are too narrow. "
            "Add one, or pass --independent-rows if every row is a different person."
        )
    ids = table.unique("id")
    labels = read_label_column(table)
    classes = order_classes(labels.unique(), positive)
    if len(classes) == 2 and positive is None and obvious_positive(classes) is None:
        raise InputError(
            f"{table.name}: it is not clear whether '{classes[0]}' or '{classes[1]}' is the positive class. "
            "Name it with --positive."
        )
    subjects = read_subject_column(table) if "subject" in table else ids
    units, unit_name = subjects, "subject" if "subject" in table else "row"
    if group is not None:
        units, unit_name = _read_groups(table, group, subjects), "group"
    rows = pd.DataFrame({"id": ids, "label": labels, "subject": subjects, "unit": units})
    attributes = table.cells.drop(columns=list(known), errors="ignore")
    return _labels(table.name, rows, attributes, classes, unit_name, is_synthetic(table))


def _read_groups(table: Table, name: str, subjects: pd.Series[str]) -> pd.Series[str]:
    columns = {str(column).casefold(): str(column) for column in table.cells}
    if name.casefold() not in columns:
        raise InputError(f"{table.name} has no column '{name}'. {suggestion(name, columns.values())}")
    groups = table.categories(columns[name.casefold()], name_key)
    split = groups.groupby(subjects).transform("nunique") > 1
    table.refuse(split, columns[name.casefold()], "differs within a subject", "Give each subject one group.")
    return groups


def task_labels(release: Release, task: Task, positive: str | None = None, role: Role = "test") -> Labels:
    """The labels of every recording that has this role in `task`."""
    if release.manifest.labels_withheld and role == "test":
        raise InputError(
            f"The test labels of {release.root} are withheld. Submit predictions to its maintainer."
        )
    chosen = [release.kept[key] for key in {row.id for row in task.assignments if row.role == role}]
    rows = pd.DataFrame(
        [(row.id, task.label_map[row.label], row.subject, row.group) for row in chosen],
        columns=["id", "label", "subject", "unit"],
    )
    attributes = pd.DataFrame(list(map(_columns, chosen)), index=rows.index).fillna("")
    classes = task.classes if positive is None else order_classes(task.classes, positive)
    unit_name = "subject" if rows["unit"].nunique() == rows["subject"].nunique() else "group"
    return _labels(
        f"The {role} split of {release.root}",
        rows,
        attributes,
        classes,
        unit_name,
        release.manifest.synthetic,
    )


def _columns(row: Recording) -> dict[str, str]:
    """What results can be broken down by."""
    numbers: dict[str, float | None] = dict(row.measured)
    if (features := row.streams.get("features")) and len(features.channels) <= _MOST_FEATURES_AS_COLUMNS:
        numbers |= zip(features.channels, features.options["values"], strict=True)
    return (
        {name: f"{value:g}" for name, value in numbers.items() if value is not None}
        | row.clinical
        | row.attributes
    )


def read_label_column(table: Table) -> pd.Series[str]:
    _refuse_placeholders(table, "label")
    labels = table.categories("label", class_key)
    if labels.nunique() > MAX_CLASSES:
        raise InputError(
            f"{table.name} has more than {MAX_CLASSES} different labels. Labels must be classes."
        )
    return labels


def read_subject_column(table: Table) -> pd.Series[str]:
    table.filled("subject", "Name the person in every row, so that no one is counted or placed twice.")
    return table.categories("subject", lambda name: name_key(name).removesuffix("."))


def is_synthetic(table: Table) -> bool:
    """Whether a `synthetic` column marks any row as made up."""
    return "synthetic" in table and any(
        class_key(cell) in ("1", "yes") for cell in table.cells["synthetic"].unique()
    )


def _refuse_placeholders(table: Table, column: str) -> None:
    unknown = table.cells[column].str.casefold().isin(PLACEHOLDERS)
    table.refuse(unknown, column, "is marked as missing", "Fill it in or remove the row.")


def _labels(
    name: str,
    rows: pd.DataFrame,
    attributes: pd.DataFrame,
    classes: Sequence[str],
    unit_name: str,
    synthetic: bool,
) -> Labels:
    present = set(rows["label"].unique())
    if lacking := [label for label in classes if label not in present]:
        raise InputError(
            f"{name} has no recording labelled {examples(lacking)}, and scoring needs some of each class. "
            "Check that label's spelling, or add subjects."
        )
    if len(classes) < 2:
        raise InputError(f"{name} holds only {classes[0]}. Scoring needs two or more classes.")
    order = np.asarray(rows["id"].argsort())
    rows = rows.iloc[order]
    units, unit_names = pd.factorize(rows["unit"])
    subjects, names = pd.factorize(rows["subject"])
    return Labels(
        name=name,
        ids=rows["id"].tolist(),
        truth=np.asarray(pd.Index(classes).get_indexer(pd.Index(rows["label"]))),
        classes=tuple(classes),
        units=units,
        unit_names=unit_names.tolist(),
        unit_name=unit_name,
        subjects=subjects,
        subject_names=names.tolist(),
        attributes=attributes.iloc[order],
        recording_count=len(rows),
        synthetic=synthetic,
    )
