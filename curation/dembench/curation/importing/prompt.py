"""PROMPT: interviews, by subject, visit and task."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from dembench.core.attributes import is_missing
from dembench.core.classes import class_key
from dembench.core.errors import InputError, examples
from dembench.core.labels import LABEL_NAMES, SUBJECT_NAMES
from dembench.core.release import Recording
from dembench.curation.importing.cohort import Account, Cohort, excluded
from dembench.curation.importing.designs import interview_design
from dembench.curation.importing.naming import id_key, label_lookup, sort_facts
from dembench.curation.importing.patterned import Patterned, keyed
from dembench.curation.importing.settings import PromptSettings

_FIELDS = "subject", "visit", "task"
_COLUMNS = {
    "subject": (*SUBJECT_NAMES, "id"),
    "visit": ("visit_id", "session"),
    "label": (*LABEL_NAMES, "group"),
}
_SPELLINGS = {
    "dementia": ("demented", "ad", "alzheimer", "alzheimer's", "alzheimer's disease"),
    "control": ("controls", "healthy", "healthy control", "hc", "cn", "normal"),
}
_MOOD = re.compile(r"depress|bipolar|\b(mdd|bd)\b", re.IGNORECASE)


def load_prompt(root: Path, settings: PromptSettings) -> Cohort:
    account, lookup = Account(root), label_lookup(settings.labels, _SPELLINGS, closed=True)
    if mood := [key for key, name in lookup.items() if name == "control" and _MOOD.search(key)]:
        raise InputError(
            f"labels.control holds {examples(mood)}. People with a mood disorder are not controls."
        )
    layout = Patterned(account, settings.paths, _FIELDS, {"fps": settings.fps})
    table = layout.table("visits", _COLUMNS, ("subject", "visit"), settings.columns)
    required = ("subject",) if table and "label" in table else ("subject", "label")
    subjects = keyed(layout.needed("subjects", _COLUMNS, required, settings.columns), ["subject"])
    visits = keyed(table, ["subject", "visit"])
    # One mention is enough: in remission, such a person still belongs to that group.
    moods = {
        key[0]: row["label"] for key, row in (subjects | visits).items() if _MOOD.search(row.get("label", ""))
    }

    diagnosed: dict[str, set[str]] = defaultdict(set)
    for key, listed in visits.items():
        if not is_missing(cell := listed.get("label", "")) and not _MOOD.search(cell):
            diagnosed[key[0]].add(lookup.get(class_key(cell), cell.casefold()))

    rows, wanted = [], set(map(id_key, settings.interviews))
    names = {key[0]: files.fields["subject"] for key, files in reversed(layout.files.items())}
    for key, files in layout.files.items():
        person, visit, name = subjects.get(key[:1], {}), visits.get(key[:2], {}), names[key[0]]
        attributes, clinical = sort_facts(person | visit, _COLUMNS)
        diagnosis = next(
            (each for row in (visit, person) if not is_missing(each := row.get("label", ""))), ""
        )
        row = Recording(
            id="-".join([name, *(files.fields[each] for each in _FIELDS[1:] if each in files.fields)]),
            subject=name,
            group=name,
            label=lookup.get(class_key(diagnosis), diagnosis.casefold()),
            split=None,
            attributes=attributes | ({"interview": files.fields["task"]} if key[2] else {}),
            clinical=clinical | ({"visit": files.fields["visit"]} if key[1] else {}),
            streams=files.streams,
            person=key[0],
        )
        if wanted and key[2] not in wanted:
            row = excluded(row, "other_interview", "The setting interviews leaves its task out.")
        if not visit and diagnosed[key[0]] - {row.label}:
            row = excluded(
                row, "no_label", "The visits table lacks this visit, and the subject's diagnosis changes."
            )
        rows.append(_checked(row, moods.get(key[0])))

    recorded = {key[:size] for key in layout.files for size in (1, 2)}
    for key, listed in (subjects | visits).items():
        if key not in recorded and (len(key) == 1 or key[:1] in recorded):
            account.unmatched["is in a table and has no files"].append(
                ", visit ".join(listed[name] for name in _FIELDS[: len(key)])
            )
    return Cohort(rows, account, partial(interview_design, split=settings.split))


def _checked(row: Recording, mood: str | None) -> Recording:
    if not row.streams:
        row = excluded(row, "no_files", "None of its files can be used.")
    if not row.label:
        return excluded(row, "no_label", "No table gives this subject a diagnosis.")
    if row.label not in _SPELLINGS:
        advice = (
            ""
            if _MOOD.search(row.label)
            else " If it is one of them, add it to labels.dementia or labels.control."
        )
        return excluded(row, "other_diagnosis", f"'{row.label}' is neither dementia nor control.{advice}")
    if mood and row.label == "control":
        return excluded(
            row, "other_diagnosis", f"The subject is also listed with '{mood}', so is no control."
        )
    return row
