"""`synth icare`: activation sessions in the I-CARE layout, with their ratings and engagement coding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dembench.core.arrays import Floats
from dembench.core.files import PathLike, write_text
from dembench.core.parallel import parallel_map
from dembench.core.settings import Settings, check_settings
from dembench.core.stored import read_note
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.clips import HEIGHT, WIDTH, write_video
from dembench.curation.synthetic.cohort_folder import RECORD, new_cohort
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame
from dembench.curation.synthetic.limits import check_cohort
from dembench.curation.synthetic.openface import UNITS, draw_intensities, write_openface
from dembench.curation.synthetic.openpose import seated_person, write_openpose
from dembench.curation.synthetic.opensmile import made_up_descriptors, write_opensmile
from dembench.curation.synthetic.voice import Voice, write_voice

type Form = Literal["openface", "openpose", "opensmile", "video", "audio"]

_FPS, _DESCRIPTORS_PER_SECOND = 30, 100
_MENU_SECONDS = 0.3
_RATINGS = {"positive": 0.68, "neutral": 0.25, "negative": 0.07}
_TYPES = "gallery", "video", "audio", "quiz", "game", "phrase", "text"
_DIMENSIONS = "emotional", "verbal", "visual", "behavioural", "agitation"
_TABLES = "participants.csv", "activations.csv", "engagement.csv"


class IcareSettings(Settings):
    forms: tuple[Form, ...] = Field(default=("openface", "openpose", "opensmile"), min_length=1)
    sessions: int = Field(default=2, ge=1, le=50)  # of each person; every fourth has one more
    activations: int = Field(default=3, ge=1, le=20)  # in each session
    seconds: float = Field(default=3.0, ge=1.5, le=120)  # of an activation, give or take a fifth
    openpose_sessions: int = Field(default=1, ge=1)  # of each person, as they take a file for each frame


@dataclass(frozen=True, eq=False)
class _Session:
    participant: str
    name: str
    forms: frozenset[Form]
    looks: Looks
    habits: Habits
    pitch: float
    ends: Floats  # of its activations
    pleasures: Floats  # that show in each
    arff: bool
    seed: int

    def pleasure(self, time: Floats) -> Floats:
        return np.take(self.pleasures, np.searchsorted(self.ends, time), mode="clip")


def synth_icare(
    out: PathLike,
    *,
    subjects: int = 12,
    effect: float = 1.0,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Write the cohort, and return its root.

    During an activation that they rate positive, people smile (AU12), speak higher and are coded as more
    engaged. With `effect` 0 they do not, and with 1 it is clear.
    """
    chosen = check_settings(IcareSettings, settings)
    check_cohort(subjects, effect, seed)
    root, (tables, sessions) = Path(out), _cohort(subjects, effect, seed, chosen)
    people = list(tables[0]["participant"])
    made = {"layout": "icare", "subjects": subjects, "effect": effect, "seed": seed} | chosen.model_dump()
    names = *people, *_TABLES
    with new_cohort(root, names, made, replaced=lambda folder: [*_drawn_before(folder), *names]) as new:
        parallel_map(
            partial(_record, root=new), sessions, jobs=jobs, progress="Writing" if progress else None
        )
        for name, table in zip(_TABLES, tables, strict=True):
            write_text(new / name, table.to_csv(index=False, lineterminator="\n"))
    return root


@dataclass(frozen=True)
class _Record:
    layout: Literal["icare"]
    subjects: int


def _drawn_before(root: Path) -> list[str]:
    """The people of an earlier cohort, which may have been larger."""
    before = read_note(root / RECORD, _Record)
    return [_person(number) for number in range(1, before.subjects + 1)] if before else []


def _person(number: int) -> str:
    return f"p{number:02}"


def _cohort(
    subjects: int, effect: float, seed: int, settings: IcareSettings
) -> tuple[list[pd.DataFrame], list[_Session]]:
    people, coding = [], []
    activations: list[tuple[object, ...]] = []
    sessions: list[_Session] = []
    for number in range(1, subjects + 1):
        random, person = np.random.default_rng([seed, number]), _person(number)
        looks, habits, pitch = Looks.draw(random), Habits.draw(random, 0), random.uniform(130, 190)
        stage = ["mild-moderate", "severe", ""][random.integers(3)]
        people.append((person, random.integers(58, 96), "fm"[random.integers(2)], stage))
        for visit in range(1, settings.sessions + (number % 4 == 0) + 1):
            # Ratings are drawn from nothing about the person, so no one's looks or habits give them away.
            ratings = random.choice(list(_RATINGS), settings.activations, p=list(_RATINGS.values()))
            planted, session = effect * (ratings == "positive"), f"s{visit:02}"
            lengths = (settings.seconds * random.uniform(0.8, 1.2, len(ratings))).round(2)
            ends = np.cumsum(lengths + _MENU_SECONDS).round(2)
            for at, rating in enumerate(ratings):
                key, unrated = (person, session, f"a{at + 1}"), len(activations) % 20 == 7
                times = round(ends[at] - lengths[at], 2), ends[at]
                activations.append((*key, *times, "" if unrated else rating, random.choice(_TYPES)))
                coding += [(*key, rater, *marks) for rater, marks in _marks(random, planted[at]).items()]
            forms = _forms(settings, len(sessions), visit)
            shown = planted + random.normal(0, 0.2, len(ratings))
            rest = len(sessions) % 3 == 2, int(random.integers(2**63))
            sessions.append(_Session(person, session, forms, looks, habits, pitch, ends, shown, *rest))
    keys = ["participant", "session", "activation"]
    return [
        pd.DataFrame(people, columns=["participant", "age", "sex", "stage"]),
        pd.DataFrame(activations, columns=[*keys, "start", "rating_time", "rating", "type"]),
        pd.DataFrame(coding, columns=[*keys, "rater", *_DIMENSIONS]),
    ], sessions


def _forms(settings: IcareSettings, session: int, visit: int) -> frozenset[Form]:
    """In one session of ten the microphone failed, unless it is all there is."""
    forms = frozenset(settings.forms)
    lacking = {"opensmile", "audio"} if session % 10 == 3 else set()
    return forms - lacking - ({"openpose"} if visit > settings.openpose_sessions else set()) or forms


def _marks(random: np.random.Generator, planted: float) -> dict[str, Floats]:
    """The share of frames in which each of two raters saw each dimension."""
    engaged = random.normal(0.3 + 0.1 * planted, 0.3, len(_DIMENSIONS))
    return {rater: (engaged + random.normal(0, 0.08, len(engaged))).clip(0, 1).round(2) for rater in "AB"}


def _record(session: _Session, root: Path) -> None:
    # Each form has random numbers of its own, so that it is the same whatever else is written.
    body, face, camera, skeleton, speech, smile, sound = np.random.default_rng(session.seed).spawn(7)
    folder, seconds = root / session.participant / session.name, session.ends[-1] + _MENU_SECONDS
    motion = Motion.draw(body, session.habits, seconds, _FPS)
    # A smile comes and goes, as estimates from the mesh see only change.
    smiling = 0.3 + session.pleasure(motion.time) * (1 + 0.7 * np.sin(2 * np.pi * motion.time))
    if "openface" in session.forms:
        intensities, at = draw_intensities(motion, face), UNITS.index("AU12")
        intensities[:, at] = (intensities[:, at] + 1.5 * smiling).clip(0, 5)
        looking_away = np.abs(motion.time - face.uniform(0, 2 * seconds)) < 0.25
        write_openface(folder / "openface.csv", motion, intensities, failed=looking_away)
    if "video" in session.forms:
        scene, widths = Scene.draw(camera, WIDTH, HEIGHT), 0.27 + 0.12 * smiling.clip(0, 2.5)
        looks = (replace(session.looks, mouth_width=width) for width in widths.tolist())
        frames = (draw_frame(each, scene, motion, frame) for frame, each in enumerate(looks))
        write_video(folder / "video.mp4", frames, _FPS)
    if "openpose" in session.forms:
        participant = seated_person(skeleton, motion.time, (300, 200), skeleton.uniform(190, 230))
        caregiver = seated_person(skeleton, motion.time, (545, 150), skeleton.uniform(110, 130))
        caregiver[motion.time > skeleton.uniform(0.5, 1.5) * seconds] = 0
        write_openpose(folder / "openpose", [participant, caregiver], skeleton)
    time = np.arange(round(seconds * _DESCRIPTORS_PER_SECOND)) / _DESCRIPTORS_PER_SECOND
    voice = Voice.draw(speech, time, session.pitch * 1.4 ** session.pleasure(time).clip(-1, 3))
    if "opensmile" in session.forms:
        name = "opensmile.arff" if session.arff else "opensmile.csv"
        write_opensmile(folder / name, time, made_up_descriptors(smile, voice))
    if "audio" in session.forms:
        write_voice(folder / "audio.wav", voice, seconds, sound)
