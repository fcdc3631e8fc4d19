"""One made-up interview, written in each form that the PROMPT layout knows."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from dembench.core.arrays import Booleans
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.clips import HEIGHT, WIDTH, write_video
from dembench.curation.synthetic.drawing import Image, Looks, Scene, draw_frame
from dembench.curation.synthetic.openface import SPACINGS, draw_intensities, write_hog, write_openface
from dembench.curation.synthetic.voice import Voice, write_voice
from dembench.curation.tracking.hog import SIDE, face_hog
from dembench.curation.tracking.track_file import track

type Form = Literal["frames", "video", "openface", "hog", "mesh", "audio"]

FPS = 30


@dataclass(frozen=True)
class Rest:
    """A person's resting expression, in the units of `Motion`."""

    brows: float
    lids: float
    lips: float

    @classmethod
    def draw(cls, random: np.random.Generator, effect: float) -> Rest:
        """The planted effect is raised brows, heavy lids and parted lips. It is no claim about dementia."""
        planted = effect * np.array([1.2, -0.3, 0.3])
        drawn = random.normal(np.array([0, 0.95, 0.03]) + planted, [0.25, 0.05, 0.05])
        return cls(*drawn.clip([-1, 0.35, 0], [2.5, 1, 0.6]).tolist())

    def under(self, motion: Motion) -> Motion:
        return replace(
            motion,
            brows=motion.brows + self.brows,
            eyes_open=motion.eyes_open * self.lids,
            mouth_open=(motion.mouth_open + self.lips).clip(0, 1),
        )


@dataclass(frozen=True)
class Interview:
    place: Path  # subject/visit/task
    number: int  # in the cohort; it picks the quirks of the files
    forms: frozenset[Form]
    looks: Looks
    habits: Habits
    rest: Rest
    dimming: float  # from 0 to 1
    seed: int


def record(interview: Interview, root: Path, seconds: float) -> None:
    forms, number, random = interview.forms, interview.number, np.random.default_rng(interview.seed)
    scene = Scene.draw(random, WIDTH, HEIGHT)
    motion = interview.rest.under(Motion.draw(random, interview.habits, seconds, FPS))
    failed = np.zeros(len(motion.time), bool)
    if number % 3 == 0:  # something passes in front of the camera
        failed[random.integers(len(failed)) :][: min(6, 1 + len(failed) // 40)] = True
    intensities = draw_intensities(motion, random)

    def path(folder: str, ending: str = "") -> Path:
        return root / folder / interview.place.with_suffix(ending)

    if "frames" in forms:
        _write_frames(path("frames"), _pictures(interview, scene, motion, failed))
    if "video" in forms:
        write_video(path("video", ".mp4"), _pictures(interview, scene, motion, failed), FPS)
    if "mesh" in forms:
        with tempfile.TemporaryDirectory() as scratch:
            source = path("frames") if "frames" in forms else path("video", ".mp4")
            if not source.exists():
                source = Path(scratch, "video.mp4")
                write_video(source, _pictures(interview, scene, motion, failed), FPS)
            track(source, path("mesh", ".npz"), fps=FPS, jobs=1)
    if "openface" in forms:
        write_openface(
            path("openface", ".csv"),
            motion,
            intensities,
            failed=failed,
            version=1 if number % 7 == 3 else 2,
            spacing=list(SPACINGS)[number % len(SPACINGS)],
            landmarks=number % 9 in (0, 3) and number < 18,
            crlf=number % 5 == 2,
            first_frame=int(number % 11 != 4),
        )
    if "hog" in forms:
        cells = (face_hog(face[None])[0] for face in _aligned_faces(interview, motion, failed))
        write_hog(path("openface", ".hog"), zip(cells, (~failed).tolist(), strict=True))
    if "audio" in forms:
        voice = Voice.draw(random, motion.time, np.full(len(failed), random.uniform(100, 220)))
        write_voice(path("audio", ".wav"), voice, seconds, random)


def _pictures(interview: Interview, scene: Scene, motion: Motion, failed: Booleans) -> Iterator[Image]:
    across = (np.arange(scene.width) - scene.centre[0]) / scene.half_width
    light = 1 - interview.dimming * (0.35 + 0.25 * across.clip(-1, 1))
    gain = np.tile(light[:, None], (scene.height, 1, 3)).astype(np.float32)
    for frame, hidden in enumerate(failed):
        picture = draw_frame(interview.looks, scene, motion, frame)
        if hidden:
            picture[:] = interview.looks.shirt
        yield cv2.multiply(picture, gain, dtype=cv2.CV_8U) if interview.dimming else picture


def _aligned_faces(interview: Interview, motion: Motion, failed: Booleans) -> Iterator[Image]:
    """As OpenFace cuts them out: level, of one size, and black around."""
    scene = Scene(SIDE, SIDE, (0, 0, 0), (SIDE / 2, 0.39 * SIDE), 0.45 * SIDE)
    mask = cv2.ellipse(np.zeros((SIDE, SIDE), np.uint8), (56, 48), (48, 62), 0, 0, 360, (1,), cv2.FILLED)
    for picture in _pictures(interview, scene, replace(motion, head=motion.head * [1, 1, 0]), failed):
        yield cv2.copyTo(picture, mask)


def _write_frames(folder: Path, pictures: Iterable[Image]) -> None:
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures, start=1):  # unpadded, so that 10 sorts before 2 as text
        encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1]
        (folder / f"frame_{number}.jpg").write_bytes(encoded.tobytes())
    (folder / "Thumbs.db").write_bytes(bytes(8))
