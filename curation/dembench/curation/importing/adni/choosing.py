"""Which of a person's scans are used: one copy of each visit, and what the settings leave."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dembench.core.release import Recording
from dembench.curation.importing.adni.clinical import nearest
from dembench.curation.importing.adni.series import rank
from dembench.curation.importing.cohort import Account, excluded
from dembench.curation.importing.settings import AdniSettings, MmseSettings


def with_anatomy(rows: Sequence[Recording]) -> list[Recording]:
    """Give each fMRI run the same person's nearest T1, through which it is registered."""
    structural: dict[str, dict[datetime.date, Recording]] = defaultdict(dict)
    for row in sorted(rows, key=_preference):
        if row.attributes["modality"] == "T1" and {"subject_conflict", "no_files"}.isdisjoint(row.excluded):
            structural[row.subject].setdefault(_date(row), row)
    return [
        replace(row, streams=row.streams | {"anatomy": found[0].streams["volume"]})
        if row.attributes["modality"] == "fMRI" and (found := nearest(structural[row.subject], _date(row)))
        else row
        for row in rows
    ]


def chosen(rows: Sequence[Recording], settings: AdniSettings, account: Account) -> list[Recording]:
    best: dict[tuple[str, datetime.date | str], str] = {}
    first: dict[str, str] = {}
    result, doubtful = [], 0
    for row in sorted(rows, key=lambda row: (_date(row), _preference(row))):
        if (
            not row.excluded
            and best.setdefault((row.subject, row.clinical.get("date", row.id)), row.id) != row.id
        ):
            kept = best[row.subject, row.clinical["date"]]
            row = excluded(
                row, "repeat_copy", f"It repeats or reprocesses {kept}, of the same person and day."
            )
        if not row.excluded and settings.converters == "drop" and row.clinical.get("converter") == "yes":
            row = excluded(row, "converter", "The subject's diagnosis changes between visits.")
        if not row.excluded and _mmse_disagrees(row, settings.mmse):
            doubtful += 1
            row = replace(row, clinical=row.clinical | {"mmse_disagrees": "yes"})
            if settings.mmse.exclude:
                row = excluded(row, "mmse", f"An MMSE of {row.clinical['mmse']} is unusual for {row.label}.")
        if not row.excluded and settings.scans == "first" and first.setdefault(row.subject, row.id) != row.id:
            row = excluded(
                row, "later_scan", f"Only the subject's first scan, {first[row.subject]}, is used."
            )
        result.append(row)
    if not any("mmse" in row.clinical for row in rows):
        account.notes.append("No MMSE scores were found, so the labels were not checked against them.")
    elif doubtful and not settings.mmse.exclude:
        account.notes.append(
            f"Scans whose MMSE is unusual for their label: {doubtful}. "
            "They are kept, unless mmse.exclude=true."
        )
    if converters := {
        row.subject for row in result if not row.excluded and row.clinical.get("converter") == "yes"
    }:
        account.notes.append(
            f"Subjects whose diagnosis changes between visits: {len(converters)}. Each scan has the label "
            "of its own visit, and all of a person's scans share a split."
        )
    return result


def _date(row: Recording) -> datetime.date:
    return datetime.date.fromisoformat(row.clinical.get("date", "9999-12-31"))


def _preference(row: Recording) -> tuple[int, ...]:
    return *rank(row.clinical.get("description", "")), int(row.id[1:])


def _mmse_disagrees(row: Recording, limits: MmseSettings) -> bool:
    low, high = {"CN": (limits.lowest_cn, 30), "MCI": (limits.lowest_mci, 30), "AD": (0, limits.highest_ad)}[
        row.label
    ]
    return "mmse" in row.clinical and not low <= float(row.clinical["mmse"]) <= high
