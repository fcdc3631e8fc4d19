"""`synth clips`: a cohort of drawn faces, encoded as real video, with its clip list."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np

from dembench.core.files import PathLike, atomic_writer, write_text
from dembench.core.parallel import parallel_map
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.cohort_folder import new_cohort
from dembench.curation.synthetic.drawing import Image, Looks, Scene, draw_frame
from dembench.curation.synthetic.limits import MAX_EFFECT as MAX_EFFECT
from dembench.curation.synthetic.limits import MAX_SUBJECTS as MAX_SUBJECTS
from dembench.curation.synthetic.limits import check_cohort

FPS = 25
WIDTH, HEIGHT = 320, 240
MAX_SECONDS = 3600
_DRAWN = re.compile(r"videos/s\d{3,}-[12]\.mp4|truth/s\d{3,}-[12]\.npz")


@dataclass(frozen=True)
class _Take:
    """One clip to draw, and its row of the clip list."""

    row: dict[str, str]
    looks: Looks
    habits: Habits
    seed: int


def synth_clips(
    out: PathLike,
    *,
    subjects: int = 40,
    effect: float = 1.0,
    seed: int = 0,
    seconds: float = 16.0,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Write `videos/`, their true motion in `truth/`, and `clips.csv`, whose path is returned.

    Half of the subjects are labelled dementia. With `effect` 0 that changes nothing, and with 1 it is clear.
    """
    check_cohort(subjects, effect, seed, seconds=(seconds, 1, MAX_SECONDS))
    folder = Path(out)
    takes = list(_takes(subjects, effect, seed))
    facts = {"subjects": subjects, "effect": effect, "seed": seed, "seconds": seconds}
    with new_cohort(folder, ("videos", "truth", "clips.csv"), facts, replaced=_own_files) as new:
        record = partial(_record, folder=new, seconds=seconds)
        parallel_map(record, takes, jobs=jobs, progress="Drawing" if progress else None)
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows(
            [takes[0].row, *(take.row.values() for take in takes)]
        )
        write_text(new / "clips.csv", table.getvalue())
    return folder / "clips.csv"


def _own_files(folder: Path) -> list[str]:
    """People add videos of their own, and those stay."""
    found = sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("*/s*"))
    return [*filter(_DRAWN.fullmatch, found), "clips.csv"]


def write_video(path: Path, frames: Iterable[Image], fps: int) -> None:
    """Encode RGB frames as H.264."""
    with atomic_writer(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, {"crf": "20", "preset": "superfast", "threads": "1"})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def _takes(subjects: int, effect: float, seed: int) -> Iterator[_Take]:
    # Labels are shuffled and nothing else is drawn from them, so ids, looks and cameras give none away.
    affected = np.random.default_rng(seed).permutation(subjects) % 2
    for number in range(subjects):
        random = np.random.default_rng([seed, number + 1])
        looks, habits = Looks.draw(random), Habits.draw(random, effect * affected[number])
        subject = f"s{number + 1:03}"
        person = {"subject": subject, "label": "dementia" if affected[number] else "control"}
        person |= {"age": str(random.integers(60, 91)), "sex": "fm"[random.integers(2)], "synthetic": "true"}
        for take in range(1, 3 if random.random() < 0.4 else 2):
            row = {"id": f"{subject}-{take}", "source": f"videos/{subject}-{take}.mp4"} | person
            yield _Take(row, looks, habits, int(random.integers(2**63)))


def _record(take: _Take, folder: Path, seconds: float) -> None:
    random = np.random.default_rng(take.seed)
    scene, motion = Scene.draw(random, WIDTH, HEIGHT), Motion.draw(random, take.habits, seconds, FPS)
    frames = (draw_frame(take.looks, scene, motion, frame) for frame in range(len(motion.time)))
    write_video(folder / take.row["source"], frames, FPS)
    with atomic_writer(folder / "truth" / f"{take.row['id']}.npz") as file:
        np.savez(file, **asdict(motion))
