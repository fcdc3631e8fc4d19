"""ADNI's clinical tables for made-up people, as they are named and coded now or were before 2024."""

from collections.abc import Iterator, Sequence

import pandas as pd

from dembench.curation.synthetic.adni_people import STAGES, Participant, Visit

_CHANGE = {(0, 0): 1, (1, 1): 2, (2, 2): 3, (0, 1): 4, (1, 2): 5}
_ADNI2_CODES = {0: "v03", 12: "v11", 24: "v21"}


def clinical_tables(people: Sequence[Participant], *, old: bool) -> dict[str, pd.DataFrame]:
    """By file name."""
    visits = [(person, before, visit) for person in people for before, visit in _with_previous(person)]
    demographics = [
        _who(person)
        | {"PTGENDER": 1 + (person.sex == "F"), "PTEDUCAT": person.education}
        | {"PTDOBYY": int(person.visits[0].date.year - person.age + 0.5)}
        for person in people
    ]
    scores = [_who(person) | {"VISDATE": visit.date, "MMSCORE": visit.mmse} for person, _, visit in visits]
    tables = {
        "DXSUM_PDXCONV_ADNIALL" if old else "DXSUM": [_diagnosis(*each, old) for each in visits],
        "ADNIMERGE": [_merged(*each, old) for each in visits if each[0].phase != "ADNI4"],
        "PTDEMOG": demographics,
        "MMSE": scores,
    }
    return {f"{name}{'' if old else '_28Oct2025'}.csv": pd.DataFrame(rows) for name, rows in tables.items()}


def _with_previous(person: Participant) -> Iterator[tuple[Visit, Visit]]:
    return zip((person.visits[0], *person.visits), person.visits, strict=False)


def _who(person: Participant) -> dict[str, object]:
    return {"PTID": person.ptid, "RID": person.rid}


def _code(visit: Visit) -> str:
    return f"m{visit.month}" if visit.month else "bl"


def _diagnosis(person: Participant, before: Visit, visit: Visit, old: bool) -> dict[str, object]:
    own_code = (
        _ADNI2_CODES[visit.month]
        if person.phase == "ADNI2"
        else "4_" * (person.phase == "ADNI4") + _code(visit)
    )
    row = {"Phase" if old else "PHASE": person.phase, "ID": visit.date.toordinal() % 9973, **_who(person)}
    row |= {"VISCODE": own_code, "VISCODE2": _code(visit), "EXAMDATE": visit.date}
    if not old:
        return row | {"DIAGNOSIS": visit.stage + 1}
    return row | {
        "DXCHANGE": _CHANGE[before.stage, visit.stage] if person.phase == "ADNI2" else "",
        "DXCURREN": visit.stage + 1 if person.phase == "ADNI1" else -4,
        "DIAGNOSIS": visit.stage + 1 if person.phase in ("ADNI3", "ADNI4") else "",
    }


def _merged(person: Participant, before: Visit, visit: Visit, old: bool) -> dict[str, object]:
    names = ("NL" if old else STAGES[0], "MCI", "Dementia")
    diagnosis = " to ".join(dict.fromkeys([names[before.stage]] * old + [names[visit.stage]]))
    return _who(person) | {
        "COLPROT": person.phase,
        "VISCODE": _code(visit),
        "EXAMDATE": visit.date,
        "DX_bl": person.enrolled,
        "AGE": person.age,
        "PTGENDER": "Male" if person.sex == "M" else "Female",
        "PTEDUCAT": person.education,
        "ABETA": ">1700" if person.rid % 5 == 0 else "",
        "MMSE": visit.mmse,
        "DX": "" if (person.rid + visit.month) % 7 == 0 else diagnosis,
        "EXAMDATE_bl": person.visits[0].date,
    }
