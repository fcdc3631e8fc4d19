"""Joining scans to the lists of images by image id, and to the clinical tables by RID and date."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dembench.core.attributes import is_missing
from dembench.core.classes import class_key
from dembench.core.errors import InputError
from dembench.core.numbers import to_number
from dembench.core.release import Recording
from dembench.core.tables import Table
from dembench.curation.columns import read_dates
from dembench.curation.importing.adni.choosing import chosen, with_anatomy
from dembench.curation.importing.adni.clinical import MISSING, SEXES, Person, nearest, read_people
from dembench.curation.importing.adni.files import PTID, Scan, find_scans
from dembench.curation.importing.adni.series import modality
from dembench.curation.importing.adni.tables import read_tables
from dembench.curation.importing.cohort import Account, Cohort, excluded
from dembench.curation.importing.designs import stage_design
from dembench.curation.importing.media import TABLE_ENDINGS
from dembench.curation.importing.naming import records
from dembench.curation.importing.scans import filter_scans
from dembench.curation.importing.settings import AdniSettings

# People with a subjective memory concern enrol as cognitively normal.
_ENROLMENT = {"cn": "CN", "normal": "CN", "smc": "CN", "emci": "MCI", "mci": "MCI", "lmci": "MCI", "ad": "AD"}


@dataclass
class _Listed:
    cells: dict[str, str] = field(default_factory=dict)
    date: datetime.date | None = None


def load_adni(root: Path, settings: AdniSettings) -> Cohort:
    account = Account(root)
    scans, paths = find_scans(account)
    tables = read_tables(sorted({*paths, *_tables_in(settings.tables)}), account)
    listed, people = _listed_images(tables["images"]), read_people(tables, account)
    by_visit = bool(tables["DXSUM"] or tables["ADNIMERGE"])
    if scans and not by_visit and not any("group" in table for table in tables["images"]):
        raise InputError(
            f"{root} has no DXSUM, ADNIMERGE or collection CSV to label its scans by. Put them there, or "
            "name their folder with --set tables=FOLDER."
        )
    account.unmatched["is in a list of images and not in the folder"] += (
        f"{image} of {listed[image].cells.get('subject')}" for image in listed.keys() - scans.keys()
    )
    account.notes.append(
        f"The label is the diagnosis at the visit nearest the scan, within {settings.window_days} days."
        if by_visit
        else "No DXSUM or ADNIMERGE table was given, so the label is the enrolment group. That is wrong for "
        "anyone whose diagnosis had changed by the time of a scan."
    )
    ptids = {image: _ptid(scan, listed.get(image, _Listed())) for image, scan in sorted(scans.items())}
    # Someone who moves to another site gets another PTID, and keeps their RID.
    names = {_rid(ptid): ptid for ptid in sorted(filter(None, ptids.values()), reverse=True)}
    rows = []
    for image, ptid in ptids.items():
        if not ptid:
            account.unmatched["has no subject in its path or in a list of images"].append(
                scans[image].file.path
            )
            continue
        person, entry = people.get(_rid(ptid), Person()), listed.get(image, _Listed())
        row = _described(scans[image], entry, person, names[_rid(ptid)], ptid)
        rows.append(_diagnosed(row, person, settings.window_days) if by_visit else _enrolled(row))
    rows = chosen(list(filter_scans(with_anatomy(rows), settings, account)), settings, account)
    return Cohort(rows, account, partial(stage_design, split=settings.split))


def _tables_in(place: Path | None) -> Iterator[Path]:
    if place is not None:
        if not place.exists():
            raise InputError(f"The setting tables names {place}, which does not exist. Check the path.")
        found = place.resolve().rglob("*") if place.is_dir() else [place.resolve()]
        yield from (
            path for path in found if path.suffix.lower() in TABLE_ENDINGS and path.name[0] not in ".~"
        )


def _listed_images(tables: Sequence[Table]) -> Mapping[str, _Listed]:
    listed: dict[str, _Listed] = defaultdict(_Listed)
    for table in tables:
        numbers = table.filled("image").str.replace(r"^[Ii]|\.0$", "", regex=True)
        table.refuse(
            ~numbers.str.fullmatch("[0-9]{1,12}"), "image", "is not an image id", "Write it as I123456."
        )
        for number, record, date in zip(
            numbers, records(table), read_dates(table, "date", MISSING), strict=True
        ):
            entry = listed[f"I{int(number)}"]
            entry.cells |= {name: cell for name, cell in record.items() if not is_missing(cell)}
            entry.date = date or entry.date
    return dict(listed)


def _ptid(scan: Scan, listed: _Listed) -> str:
    return found[0].upper() if (found := PTID.search(listed.cells.get("subject", ""))) else scan.ptid


def _rid(ptid: str) -> int:
    return int(ptid.rpartition("_")[2])


def _described(scan: Scan, listed: _Listed, person: Person, subject: str, ptid: str) -> Recording:
    cells, date = listed.cells, scan.date or listed.date
    description = cells.get("description", scan.description)
    kind = (
        "other"
        if scan.is_pet
        else modality(description, cells.get("series_type") or cells.get("modality", ""))
    )
    age = person.age_on(date, to_number(cells.get("age", "")))
    attributes = {"modality": kind, "site": ptid[:3], "sex": SEXES.get(class_key(cells.get("sex", "")), "")}
    attributes |= person.attributes | ({"age": f"{age:.1f}"} if age > 0 else {})
    clinical = {
        "date": date.isoformat() if date else "",
        "description": description,
        "enrolled": cells.get("group", ""),
    }
    row = Recording(
        id=scan.image,
        subject=subject,
        group=subject,
        label="",
        split=None,
        attributes={name: value for name, value in attributes.items() if value},
        clinical={name: value for name, value in clinical.items() if value},
        streams={"volume": scan.file},
        person=str(_rid(ptid)),
    )
    if scan.ptid and _rid(scan.ptid) != _rid(ptid):
        row = excluded(row, "subject_conflict", "Its path and the list of images give it different subjects.")
    if scan.file.format == "nifti" and not scan.file.size:
        row = excluded(row, "no_files", f"{scan.file.path} is empty.")
    return row


def _diagnosed(row: Recording, person: Person, window_days: int) -> Recording:
    if "date" not in row.clinical:
        return excluded(row, "no_date", "Neither its folder nor a list of images gives the date of the scan.")
    date = datetime.date.fromisoformat(row.clinical["date"])
    if (found := nearest(person.diagnoses, date)) is None:
        return excluded(row, "no_label", "The clinical tables hold no diagnosis of this subject.")
    stage, days = found
    if abs(days) > window_days:
        return excluded(
            row,
            "no_visit",
            f"The nearest diagnosis is {abs(days)} days away, and window_days is {window_days}.",
        )
    clinical = {
        "days_to_visit": str(days),
        "converter": "yes" if len(set(person.diagnoses.values())) > 1 else "no",
    }
    if (score := nearest(person.mmse, date)) and abs(score[1]) <= window_days:
        clinical["mmse"] = f"{score[0]:g}"
    return replace(row, label=stage, clinical=row.clinical | clinical)


def _enrolled(row: Recording) -> Recording:
    group = row.clinical.get("enrolled", "")
    if group.casefold() in _ENROLMENT:
        return replace(row, label=_ENROLMENT[group.casefold()])
    return excluded(
        row, "no_label", f"Its group, '{group}', is no diagnosis." if group else "No list gives its group."
    )
