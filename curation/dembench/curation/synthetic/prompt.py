"""`synth prompt`: interviews with drawn faces, in the PROMPT layout and with a real cohort's untidiness."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dembench.core.files import PathLike, write_text
from dembench.core.parallel import parallel_map
from dembench.core.settings import Settings, check_settings
from dembench.curation.synthetic.behaviour import Habits
from dembench.curation.synthetic.clips import MAX_SECONDS
from dembench.curation.synthetic.cohort_folder import new_cohort
from dembench.curation.synthetic.drawing import Looks
from dembench.curation.synthetic.interview import Form, Interview, Rest, record
from dembench.curation.synthetic.limits import check_cohort

_FOLDERS = ("frames", "video", "openface", "mesh", "audio")
_OTHER_GROUPS = ("depression", "bipolar")
_VISIT_SHARES = (0.55, 0.3, 0.1, 0.05)  # of people who come once, twice and so on
_EVERY_FOLDER = 12  # with both kinds of picture, one interview in this many is a folder of frames


class PromptSynthSettings(Settings):
    forms: Annotated[tuple[Form, ...], Field(min_length=1)] = ("frames", "video", "openface")
    tasks: Annotated[tuple[Annotated[str, Field(pattern=r"^[a-z0-9_]{1,40}$")], ...], Field(min_length=1)] = (
        "free_talk",
    )
    seconds: Annotated[float, Field(ge=0.5, le=MAX_SECONDS)] = 5.0
    lighting: Annotated[float, Field(ge=0, le=1)] = 0.0  # 1 films the dementia group in a dim, side-lit room


def synth_prompt(
    out: PathLike,
    *,
    subjects: int = 48,
    effect: float = 1.0,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Write the cohort, and return its root.

    One subject in twelve has depression or bipolar disorder, and half of the others are labelled dementia.
    With `effect` 0 that label changes nothing, and with 1 it is clear.
    """
    check_cohort(subjects, effect, seed)
    chosen, root = check_settings(PromptSynthSettings, settings), Path(out)
    people, visits, interviews = _cohort(subjects, effect, seed, chosen)
    facts = {"layout": "prompt", "subjects": subjects, "effect": effect, "seed": seed} | chosen.model_dump()
    names = *_FOLDERS, "visits.csv", "subjects.csv"
    with new_cohort(root, names, facts, kind="synthetic PROMPT cohort") as new:
        draw = partial(record, root=new, seconds=chosen.seconds)
        parallel_map(draw, interviews, jobs=jobs, progress="Drawing" if progress else None)
        for folder in filter(Path.is_dir, map(new.joinpath, _FOLDERS)):
            (folder / ".DS_Store").write_bytes(bytes(8))
        _write_table(new / "visits.csv", visits)
        _write_table(new / "subjects.csv", people)
    return root


def _cohort(
    subjects: int, effect: float, seed: int, settings: PromptSynthSettings
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[Interview]]:
    # Groups are shuffled, so ids, looks, visits and kinds of file give none away.
    others = [_OTHER_GROUPS[number % 2] for number in range(subjects // 12)]
    groups = others + [("dementia", "control")[number % 2] for number in range(subjects - len(others))]
    people, visits, interviews = [], [], list[Interview]()
    for number, group in enumerate(np.random.default_rng(seed).permutation(groups).tolist(), start=1):
        random, subject, affected = (
            np.random.default_rng([seed, number]),
            f"P{number:03}",
            group == "dementia",
        )
        age, sex = random.integers(62, 91), "FM"[random.integers(2)]
        people.append({"subject": subject, "diagnosis": group, "age": age, "sex": sex})
        planted = effect * affected
        person = Looks.draw(random), Habits.draw(random, planted), Rest.draw(random, planted)
        for visit in _visits(random, planted):
            visits.append({"subject": subject} | visit)
            for task in dict.fromkeys(settings.tasks):
                place, own_seed = Path(subject, visit["visit"], task), int(random.integers(2**63))
                forms, dimming = _forms(settings.forms, len(interviews)), settings.lighting * affected
                interviews.append(Interview(place, len(interviews), forms, *person, dimming, own_seed))
    # Somebody came, and nothing of the visit was kept.
    visits.append(visits[-1] | {"visit": f"v{int(visits[-1]['visit'][1:]) + 1}", "date": "", "mmse": ""})
    return people, visits, interviews


def _visits(random: np.random.Generator, planted: float) -> Iterator[dict[str, Any]]:
    day = date(2016, 4, 1) + timedelta(int(random.integers(500)))
    for number in range(1 + random.choice(len(_VISIT_SHARES), p=_VISIT_SHARES)):
        day += timedelta(int(random.integers(30, 120)))
        mmse = np.clip(round(random.normal(27.5 - 8 * planted, 1.5)), 0, 30)
        yield {"visit": f"v{number + 1}", "date": day, "mmse": mmse}


def _forms(wanted: Sequence[Form], number: int) -> frozenset[Form]:
    """An interview has one kind of picture. The sixth has lost its OpenFace table, unless that is all."""
    forms = set(wanted)
    if {"frames", "video"} <= forms:
        forms.remove("frames" if number % _EVERY_FOLDER else "video")
    if number == 5 and forms != {"openface"}:
        forms.discard("openface")
    return frozenset(forms)


def _write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
    write_text(path, table.getvalue())
