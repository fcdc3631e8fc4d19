"""Any table of subjects and labels, with numeric features, paths to files, or both."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from dembench.core.attributes import commonest_spellings, is_missing
from dembench.core.classes import class_key
from dembench.core.errors import InputError, examples
from dembench.core.labels import ID_NAMES, LABEL_NAMES, MAX_CLASSES, SUBJECT_NAMES, is_synthetic
from dembench.core.limits import MAX_RECORDINGS, refuse_over
from dembench.core.release import Recording
from dembench.core.stream import StreamFile
from dembench.core.tables import Table, column_key, read_table
from dembench.curation.columns import read_splits
from dembench.curation.identity.groups import join
from dembench.curation.importing.cohort import Account, Cohort, excluded
from dembench.curation.importing.designs import table_design
from dembench.curation.importing.media import TABLE_ENDINGS
from dembench.curation.importing.naming import (
    id_key,
    label_lookup,
    records,
    renamed,
    sort_facts,
    with_names,
)
from dembench.curation.importing.settings import TableSettings
from dembench.curation.importing.table_features import (
    CONTEXT,
    is_safe_feature,
    named_columns,
    numeric_columns,
)
from dembench.curation.importing.table_paths import path_columns, path_streams
from dembench.curation.splits.placing import refuse_leaking_split

_COLUMNS = {
    "subject": SUBJECT_NAMES,
    "label": LABEL_NAMES,
    "id": ID_NAMES,
    "split": ("partition",),
    "synthetic": (),
}


def load_table(source: Path, settings: TableSettings) -> Cohort:
    path = _only_table(source) if source.is_dir() else source
    account = Account(path.parent)
    known = _COLUMNS | ({"group": ()} if settings.columns.group else {})
    table = _read(account.read(path), known, settings)
    refuse_over(path, len(table.cells), MAX_RECORDINGS, "recordings")
    # OASIS names a scan OAS1_0001_MR2, and has no column for the person.
    people = table.cells["subject"].str.replace(r"^(OAS\d_\d+)_MR\d+$", r"\1", regex=True)
    subjects = replace(table, cells=people.to_frame()).categories("subject", id_key).tolist()
    table.refuse(
        table.cells["subject"].map(is_missing), "subject", "is marked as missing", "Name the person."
    )
    ids = table.unique("id").tolist() if "id" in table else _numbered(subjects)
    others = [str(name) for name in table.cells if name not in known]
    ignored = named_columns(table, others, settings.ignore, "ignore")
    files = path_columns(table, [name for name in others if name not in ignored], account.root)
    features = _features(
        table, [name for name in others if name not in (*ignored, *files)], settings, account
    )
    if not features and not files:
        raise InputError(
            f"{path} has no column of numbers or paths to learn from. Name some with --set features=A,B."
        )
    values = zip(*(table.numbers_with_gaps(name).tolist() for name in features), strict=True)
    # A feature stays an attribute too if it is a fact about the person, so that an audit tries it.
    hidden = {*known, *ignored, *files, *(name for name in features if column_key(name) not in CONTEXT)}

    rows = []
    for key, subject, label, split, record in zip(
        ids, subjects, _labels(table, settings), read_splits(table), records(table), strict=True
    ):
        streams, faults = path_streams(account.root, [record[name] for name in files], settings.fps)
        numbers = [None if math.isnan(value) else value for value in next(values, ())]
        if any(value is not None for value in numbers):
            streams["features"] = StreamFile("", "", features, "row", options={"values": numbers})
        attributes, clinical = sort_facts(record, hidden)
        row = Recording(
            key,
            subject,
            subject,
            label or record["label"],
            split,
            attributes=attributes,
            clinical=clinical,
            streams=streams,
            person=id_key(subject),
        )
        if is_missing(record["label"]) and not label:
            row = excluded(replace(row, label=""), "no_label", "Its label is missing.")
        elif not label:
            row = excluded(row, "other_label", f"The setting labels puts '{row.label}' in no class.")
        if faults or not streams:
            row = excluded(
                row,
                "no_files" if faults else "no_data",
                " ".join(faults) or "Its features and paths are all missing.",
            )
        rows.append(row)
    rows = _grouped(rows, table.optional("group") if settings.columns.group else [""] * len(rows))
    refuse_leaking_split(rows, (), str(path))
    design = partial(table_design, split=settings.split, positive=settings.positive, folds=settings.folds)
    return Cohort(rows, account, design, is_synthetic(table))


def _only_table(folder: Path) -> Path:
    found = sorted(p for p in folder.iterdir() if p.suffix.lower() in TABLE_ENDINGS and p.name[0] not in ".~")
    if len(found) != 1:
        raise InputError(
            f"{folder} holds {examples(p.name for p in found) or 'no table'}. Name the table's file."
        )
    return found[0]


def _read(path: Path, known: dict[str, tuple[str, ...]], settings: TableSettings) -> Table:
    wanted, keys = with_names(known, settings.columns)
    named = [main for main, name in settings.columns if name]
    try:
        table = read_table(
            path, "cohort", wanted, [keys[main] for main in dict.fromkeys(("subject", "label", *named))]
        )
    except InputError as error:
        advice = " Say which yours are, as in --set columns.subject=ID --set columns.label=dem."
        raise InputError(str(error) + advice * ("needs a column" in str(error))) from None
    return renamed(table, keys)


def _features(table: Table, columns: list[str], settings: TableSettings, account: Account) -> tuple[str, ...]:
    if settings.features is not None:
        features = named_columns(table, columns, settings.features, "features")
        account.notes += [f"The features are: {examples(features, 30)}."] if features else []
        return tuple(features)
    numeric = numeric_columns(table, columns)
    features = [name for name in numeric if is_safe_feature(name, settings.columns.label or "label")]
    if features:
        account.notes.append(
            f"The features are: {examples(features, 30)}. Check that none follows from the label."
        )
    if rest := [name for name in columns if name not in features]:
        account.notes.append(
            f"These columns are not features: {examples(rest, 30)}. The setting features overrides that."
        )
    return tuple(features)


def _labels(table: Table, settings: TableSettings) -> list[str]:
    """Empty for a row that is in no class."""
    cells = table.cells["label"].tolist()
    if settings.labels:
        lookup = label_lookup(settings.labels, {}, closed=False)
        return [lookup.get(class_key(cell), "") for cell in cells]
    spellings = commonest_spellings([cell for cell in cells if not is_missing(cell)], class_key)
    if len(set(spellings.values())) > MAX_CLASSES:
        raise InputError(
            f"{table.name} has more than {MAX_CLASSES} different labels. Labels must be classes."
        )
    return [spellings.get(cell, "") for cell in cells]


def _numbered(subjects: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    ids = []
    for subject in subjects:
        seen[subject] += 1
        ids.append(f"{subject}-{seen[subject]}")
    return ids


def _grouped(rows: list[Recording], families: list[str]) -> list[Recording]:
    """Subjects who share a file or a named group stay together."""
    first: dict[tuple[str, str], str] = {}
    pairs = []
    for row, family in zip(rows, families, strict=True):
        shared = [("file", file.path) for file in row.streams.values() if file.path]
        shared += [] if is_missing(family) else [("group", id_key(family))]
        pairs += [(first.setdefault(each, row.subject), row.subject) for each in shared]
    groups = join(sorted(row.subject for row in rows), pairs)
    return [replace(row, group=groups[row.subject]) for row in rows]
