"""BIDS, raw or as Clinica converts a cohort: T1w and BOLD images, with participants and sessions tables."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from dembench.core.attributes import DEMOGRAPHICS, SITES, commonest_spellings, is_missing
from dembench.core.classes import class_key
from dembench.core.errors import InputError, examples
from dembench.core.release import Recording
from dembench.core.tables import column_key, read_table
from dembench.curation.importing.cohort import Account, Cohort, excluded
from dembench.curation.importing.designs import STAGES, repeated_design, stage_design
from dembench.curation.importing.media import media_streams
from dembench.curation.importing.naming import label_lookup, sort_facts
from dembench.curation.importing.patterned import keyed
from dembench.curation.importing.scans import filter_scans
from dembench.curation.importing.settings import BidsSettings
from dembench.curation.importing.walking import walk

_IMAGE = re.compile(
    r"(?P<subject>sub-[^/]+)/(?:(?P<session>ses-[^/]+)/)?(?:anat|func)/(?P<id>[^/]+_(?P<kind>T1w|bold))\.nii(\.gz)?",
    re.IGNORECASE,
)
_COLUMNS = {
    "participant_id": (),
    "session_id": (),
    "sex": ("gender",),
    "education": ("education_level",),
    "age": (),
}
_LABELS = "diagnosis", "dx", "label", "group", "diagnosis_sc", "diagnosis_bl"
_STAGES = {"CN": ("hc", "nl"), "MCI": ("emci", "lmci"), "AD": ("dementia",)}
_NO_IMAGES = ".json", ".tsv", ".md", ".txt", ".bval", ".bvec", "README", "CHANGES", "LICENSE"

Row = dict[str, str]


def load_bids(root: Path, settings: BidsSettings) -> Cohort:
    account = Account(root)
    if not (root / "participants.tsv").is_file():
        raise InputError(
            f"{root} has no participants.tsv. Name the folder that holds it and the sub-* folders."
        )
    people = _rows(account, "participants.tsv", "participant_id")
    images, sessions = _images(account)
    column, by_session = _label_column(people, sessions, settings, root)
    from_clinica = any("alternative_id_1" in row for row in people.values())

    names: dict[str, str] = {}
    rows = []
    for match in images:
        subject, session = names.setdefault(_key(match["subject"]), match["subject"]), match["session"] or ""
        person = people.get(_key(subject), {})
        visit = sessions.get(_key(subject), {}).get(_key(session), {})
        cells = {column_key(name): cell for name, cell in (visit if by_session else person).items()}
        filled = {name: cell for name, cell in visit.items() if not is_missing(cell)}
        if any("age" in each for each in sessions.get(_key(subject), {}).values()):
            filled.setdefault("age", "")  # the participant's age is that of some other session
        attributes, clinical = sort_facts(person | filled, ("participant_id", "session_id"))
        # Clinica's tables hold hundreds of scores and markers, which go with the diagnosis.
        for name in list(attributes):
            if column_key(name) == column or (
                from_clinica and column_key(name) not in (*DEMOGRAPHICS, *SITES)
            ):
                clinical[name] = attributes.pop(name)
        row = Recording(
            id=match["id"],
            subject=subject,
            group=subject,
            label="" if is_missing(cells.get(column, "")) else cells[column],
            split=None,
            attributes=attributes | {"modality": "T1" if match["kind"].lower() == "t1w" else "fMRI"},
            clinical=clinical | ({"session": session} if session else {}),
            person=_key(subject),
        )
        try:
            row = replace(row, streams=media_streams("nifti", root, match[0], {}))
        except InputError as error:  # as a dataset's files are before `datalad get`
            row = excluded(row, "no_files", f"{match[0]} {error}.")
        rows.append(row)
    scanned = {_key(match["subject"]) for match in images}
    account.unmatched["is in participants.tsv and has no T1w or BOLD image"] += (
        row["participant_id"] for key, row in people.items() if key not in scanned
    )
    seen = {(_key(match["subject"]), _key(match["session"] or "")) for match in images}
    account.unmatched["is in a sessions table and has no T1w or BOLD image"] += (
        f"{names.get(person, person)}/{row['session_id']}"
        for person, listed in sessions.items()
        for key, row in listed.items()
        if (person, key) not in seen
    )
    source = "each session's" if by_session else "each participant's"
    account.notes.append(f"The label is {source} `{column}`.")
    rows = list(filter_scans(_with_anatomy(_classed(rows, settings, column)), settings, account))
    if {row.label for row in rows if not row.excluded} <= set(STAGES):
        return Cohort(rows, account, partial(stage_design, split=settings.split))
    return Cohort(rows, account, partial(repeated_design, split=settings.split, positive=settings.positive))


def _key(name: str) -> str:
    """Without the prefix or leading zeros: Clinica's ses-M00 became ses-M000."""
    return re.sub(r"^(sub|ses)-|(?<!\d)0+(?=\d)", "", name.casefold())


def _rows(account: Account, name: str, column: str) -> dict[str, Row]:
    table = read_table(account.read(account.root / name), column, _COLUMNS, [column], may_be_empty=True)
    keys = replace(table, cells=table.cells.assign(**{f"{column} ": table.filled(column).map(_key)}))
    return {row.pop(f"{column} "): row for row in keyed(keys, [f"{column} "]).values()}


def _images(account: Account) -> tuple[list[re.Match[str]], dict[str, dict[str, Row]]]:
    images: dict[str, re.Match[str]] = {}
    sessions = {}
    for folder in walk(account.root, account):
        others = []
        for name in sorted(folder.files):
            if (match := _IMAGE.fullmatch(folder.path + name)) and match["id"] not in images:
                images[match["id"]] = match
            elif name.lower() == f"{folder.path[:-1]}_sessions.tsv".lower():
                sessions[_key(folder.path[:-1])] = _rows(account, folder.path + name, "session_id")
            elif not name.endswith(_NO_IMAGES) or folder.path.startswith("phenotype/"):
                others.append(name)
        account.unmatched["is no subject's T1w or BOLD image, or is a second copy of one"] += (
            folder.unmatched(others)
        )
    return list(images.values()), sessions


def _label_column(
    people: Mapping[str, Row], sessions: Mapping[str, Mapping[str, Row]], settings: BidsSettings, root: Path
) -> tuple[str, bool]:
    """Its key, and whether it is a session's. A session without one never falls back on the participant's."""
    visits = [row for rows in sessions.values() for row in rows.values()]
    filled = [
        {column_key(name) for row in rows for name, cell in row.items() if not is_missing(cell)}
        for rows in (visits, people.values())
    ]
    wanted = [column_key(settings.columns.label)] if settings.columns.label else _LABELS
    for names in filled:
        if found := next((name for name in wanted if name in names), None):
            return found, names is filled[0]
    raise InputError(
        f"No participants or sessions table in {root} has a filled column named {' or '.join(wanted)}. "
        f"Name one with --set columns.label=NAME, from: {examples(sorted(filled[0] | filled[1]), 20)}."
    )


def _classed(rows: list[Recording], settings: BidsSettings, column: str) -> list[Recording]:
    found = [row.label for row in rows if row.label]
    stages = label_lookup({}, _STAGES, closed=True)
    if settings.labels:
        lookup = label_lookup(settings.labels, {}, closed=False)
    elif all(class_key(label) in stages for label in found):
        lookup = stages
    else:
        lookup = {class_key(label): label for label in commonest_spellings(found, class_key).values()}
    return [
        replace(row, label=lookup[class_key(row.label)])
        if class_key(row.label) in lookup
        else excluded(row, "other_label", f"The setting labels puts '{row.label}' in no class.")
        if row.label
        else excluded(row, "no_label", f"The tables give it no {column}.")
        for row in rows
    ]


def _with_anatomy(rows: list[Recording]) -> list[Recording]:
    """A BOLD run is registered through its session's T1, or else through the subject's first."""
    structural = [row for row in reversed(rows) if row.attributes["modality"] == "T1" and row.streams]
    volumes = {(row.subject, row.clinical.get("session")): row.streams["volume"] for row in structural}
    first = {row.subject: row.streams["volume"] for row in structural}
    return [
        replace(
            row,
            streams=row.streams
            | {"anatomy": volumes.get((row.subject, row.clinical.get("session")), first[row.subject])},
        )
        if row.attributes["modality"] == "fMRI" and row.subject in first and row.streams
        else row
        for row in rows
    ]
