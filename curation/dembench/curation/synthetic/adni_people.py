"""Made-up people with visits, diagnoses and scans, for `synth adni`."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

STAGES = "CN", "MCI", "AD"
_MMSE = (29, 1), (27, 1.5), (23, 2)  # mean and deviation at each stage
_PHASES = {"ADNI1": (2006, 1), "ADNI2": (2012, 4000), "ADNI3": (2018, 6000), "ADNI4": (2024, 10_000)}
_SITES = "002", "018", "041", "130"


@dataclass(frozen=True)
class Visit:
    month: int
    date: datetime.date
    stage: int  # index into STAGES
    mmse: int
    scanned: datetime.date | None


@dataclass(frozen=True)
class Participant:
    rid: int
    ptid: str
    phase: str
    sex: str
    age: float  # at baseline
    education: int
    enrolled: str
    visits: tuple[Visit, ...]
    seed: int


def participants(count: int, seed: int) -> Iterator[Participant]:
    """Stages are shuffled and nothing but MMSE is drawn from them, so ids, sites and ages give none away."""
    stages = np.random.default_rng(seed).permutation(count) % 3
    for number, stage in enumerate(stages.tolist()):
        random = np.random.default_rng([seed, number + 1])
        phase = list(_PHASES)[4 * number // count]
        year, first_rid = _PHASES[phase]
        rid = first_rid + number
        enrolled = [("CN", "CN", "SMC"), ("MCI", "EMCI", "LMCI"), ("AD",) * 3][stage][random.integers(3)]
        yield Participant(
            rid=rid,
            ptid=f"{random.choice(_SITES)}_S_{rid:04}",
            phase=phase,
            sex="MF"[random.integers(2)],
            age=round(random.uniform(66, 88), 1),
            education=int(random.integers(8, 21)),
            enrolled=enrolled,
            visits=tuple(_visits(random, datetime.date(year, 1, 1), stage)),
            seed=int(random.integers(2**63)),
        )


def _visits(random: np.random.Generator, first_day: datetime.date, stage: int) -> Iterator[Visit]:
    baseline = first_day + datetime.timedelta(int(random.integers(365)))
    converts, scans = random.random() < 0.15, random.choice([1, 1, 2, 3])
    for year in range(3):
        date = baseline + datetime.timedelta(365 * year + int(random.integers(-20, 21)) * (year > 0))
        now = min(2, stage + (converts and year > 0))
        # The screening scan comes before the baseline visit. A few later ones are far from any visit.
        days = 170 if year and random.random() < 0.06 else int(random.integers(-30, 15 if year else -5))
        score = int(np.clip(round(random.normal(*_MMSE[now])), 0, 30))
        yield Visit(12 * year, date, now, score, date + datetime.timedelta(days) if year < scans else None)
