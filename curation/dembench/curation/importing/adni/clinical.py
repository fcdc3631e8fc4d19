"""What the clinical tables say of each person: diagnoses and MMSE scores by date, and demographics."""

import datetime
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dembench.core.attributes import is_missing
from dembench.core.classes import class_key
from dembench.core.numbers import to_number
from dembench.core.tables import Table
from dembench.curation.columns import read_dates
from dembench.curation.importing.cohort import Account

MISSING = "-1", "-4", "-1.0", "-4.0"
SEXES = {"1": "M", "m": "M", "male": "M", "2": "F", "f": "F", "female": "F"}
_WORDS = {"cn": "CN", "nl": "CN", "mci": "MCI", "dementia": "AD", "ad": "AD"}
_THREE = {"1": "CN", "2": "MCI", "3": "AD"}
# DXCHANGE codes a move, such as 4 for CN to MCI. The stage is where it ends.
_CHANGES = {
    code: stage for stage, codes in {"CN": "179", "MCI": "248", "AD": "356"}.items() for code in codes
}
_CODINGS = {"dx": {}, "dxcurren": _THREE, "dxchange": _CHANGES, "diagnosis": _THREE}  # a later one wins
_DAYS_A_YEAR = 365.25


@dataclass
class Person:
    diagnoses: dict[datetime.date, str] = field(default_factory=dict)
    mmse: dict[datetime.date, float] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    born: float = math.nan  # as a day's number
    birth_year: float = math.nan

    def age_on(self, day: datetime.date | None, listed: float) -> float:
        """The most exact that is known: from the age at baseline, as listed, or from the year of birth."""
        if day is None:
            return listed
        by_year = day.year + day.timetuple().tm_yday / _DAYS_A_YEAR - self.birth_year - 0.5
        return next(
            (age for age in ((day.toordinal() - self.born) / _DAYS_A_YEAR, listed) if age > 0), by_year
        )


def nearest[T](dated: Mapping[datetime.date, T], day: datetime.date) -> tuple[T, int] | None:
    """The value of the nearest date, the earlier of two, and how many days after `day` that is."""
    best = min(dated, key=lambda date: (abs((date - day).days), date), default=None)
    return None if best is None else (dated[best], (best - day).days)


def read_people(tables: Mapping[str, Sequence[Table]], account: Account) -> dict[int, Person]:
    """By RID. Where DXSUM and ADNIMERGE differ on one date, DXSUM holds, since the other is made from it."""
    people: dict[int, Person] = defaultdict(Person)
    visit_dates: dict[tuple[int, str], datetime.date] = {}
    for kind in ("PTDEMOG", "ADNIMERGE", "MMSE", "DXSUM"):
        for table in tables.get(kind, ()):
            rids = _rids(table)
            visits = list(zip(rids, table.optional("viscode2"), strict=True))
            both = (read_dates(table, column, MISSING) for column in ("examdate", "visdate"))
            dates = [examined or visited for examined, visited in zip(*both, strict=True)]
            if kind == "ADNIMERGE":
                visit_dates |= {
                    visit: date for visit, date in zip(visits, dates, strict=True) if date and visit[1]
                }
            dates = [date or visit_dates.get(visit) for visit, date in zip(visits, dates, strict=True)]
            _demographics(table, [people[rid] for rid in rids], dates)
            scores = table.numbers_with_gaps("mmse").tolist()
            rows = zip(table.cells.index, rids, dates, _stages(table), scores, strict=True)
            for line, rid, date, stage, score in rows:
                if date and stage:
                    people[rid].diagnoses[date] = stage
                elif stage:
                    place = f"{account.name(table.name)}, {table.row_word} {line}"
                    account.unmatched["is a diagnosis with no date"].append(place)
                if date and 0 <= score <= 30:
                    people[rid].mmse[date] = score
    return people


def _rids(table: Table) -> list[int]:
    cells = table.filled("rid").str.removesuffix(".0")
    table.refuse(
        ~cells.str.fullmatch("[0-9]{1,9}"), "rid", "is not a whole number", "Restore ADNI's own value."
    )
    return list(map(int, cells))


def _stages(table: Table) -> list[str]:
    stages = np.full(len(table.cells), "", object)
    for column, codes in _CODINGS.items():
        if column in table:
            cells = table.cells[column]
            # In "MCI to Dementia", the present state is on the right.
            known = {
                cell: (_WORDS | codes).get(class_key(cell).rpartition(" to ")[2], "")
                for cell in cells.unique()
            }
            strange = [
                cell for cell, stage in known.items() if not (stage or is_missing(cell) or cell in MISSING)
            ]
            table.refuse(
                cells.isin(strange), column, "is not one of ADNI's codes", "Restore ADNI's own value."
            )
            found = cells.map(known).to_numpy(object)
            stages = np.where(found != "", found, stages)
    return list(stages)


def _demographics(table: Table, people: Sequence[Person], dates: Sequence[datetime.date | None]) -> None:
    columns = [table.optional(name) for name in ("ptgender", "ptdobyy", "viscode2")]
    educations, ages = (table.numbers_with_gaps(name).tolist() for name in ("pteducat", "age"))
    baselines = read_dates(table, "examdate_bl", MISSING)
    for person, date, baseline, education, age, sex, year, visit in zip(
        people, dates, baselines, educations, ages, *columns, strict=True
    ):
        if class_key(sex) in SEXES:
            person.attributes["sex"] = SEXES[class_key(sex)]
        if education >= 0:
            person.attributes["education"] = f"{education:g}"
        if 1900 <= to_number(year[:4]) <= 2100:
            person.birth_year = to_number(year[:4])
        # ADNIMERGE's AGE is that at baseline, on every row.
        baseline = baseline or (date if visit.casefold() == "bl" else None)
        if baseline and age > 0:
            person.born = baseline.toordinal() - age * _DAYS_A_YEAR
