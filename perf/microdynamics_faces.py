"""Made-up faces for the micro-dynamics scripts and tests: drawn and tracked, or as landmarks alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import av
import numpy as np

from dembench.baselines.microdynamics.geometry import face_traces
from dembench.core import Recording, Release, Stream
from dembench.core.files import sha256
from dembench.core.release import Manifest, write_release
from dembench.core.task import Assignment, Task
from dembench.curation import track
from dembench.curation.synthetic.behaviour import Habits, Motion, wander
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame
from dembench.curation.tracking.track_file import track_streams
from dembench.curation.tracking.tracker import track_pictures
from dembench.curation.video.picture import Picture, View

UPPER_LIDS = [160, 159, 158, 385, 386, 387]
BROWS = [70, 63, 105, 66, 107, 46, 53, 52, 65, 55], [300, 293, 334, 296, 336, 276, 283, 282, 295, 285]


def only(channel: str | None, random: np.random.Generator, seconds: float, fps: float) -> Motion:
    """A usual amount of one channel's movement, on a face that is otherwise still."""
    motion = Motion.draw(random, Habits(), seconds, fps)
    parts = {"blink": "eyes_open", "mouth": "mouth_open", "brow": "brows", "gaze": "gaze", "head": "head"}
    still = {
        part: 0 * getattr(motion, part) + (name == "blink") for name, part in parts.items() if name != channel
    }
    if channel == "eyelid":
        still["eyes_open"] = 0.85 + 0.1 * wander(random, motion.time, 0.1, 0.6)
    return replace(motion, **still)


def read_traces(path: Path) -> Stream:
    return face_traces(*(file.open(path.parent) for file in track_streams(path.name).values()))


def film(
    path: Path, motion: Motion, seed: int, fps: int, width: int = 320, crf: int = 20, shake: float = 0
) -> Path:
    """Draw person `seed`, through a camera that shakes by this many pixels."""
    random, drawn = np.random.default_rng(seed), (max(width, 320), max(width, 320) * 3 // 4)
    looks, scene = Looks.draw(random), Scene.draw(random, *drawn)
    centres = scene.centre + shake * np.column_stack([wander(random, motion.time, 0.3, 3) for _ in "xy"])
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"crf": str(crf), "preset": "veryfast", "threads": "1"})
        stream.cctx.width, stream.cctx.height = width, width * 3 // 4
        for frame, centre in enumerate(centres):
            rgb = draw_frame(looks, replace(scene, centre=tuple(centre)), motion, frame)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
    return path


def tracked(video: Path) -> Stream:
    track(video, video.with_suffix(".npz"), jobs=1)
    return read_traces(video.with_suffix(".npz"))


@cache
def resting_face() -> np.ndarray:
    random = np.random.default_rng(0)
    rgb = draw_frame(Looks.draw(random), Scene.draw(random, 320, 240), only(None, random, 1, 25), 0)
    frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
    return next(track_pictures(iter([Picture(0, View.of(frame, 1), frame)])))[1].landmarks


def moved_face(motion: Motion) -> dict[str, np.ndarray]:
    """The arrays of a track, as a tracker without error would write them. The head turns in `pose` only."""
    face = resting_face()
    eye_distance, points = face[263, 0] - face[33, 0], np.tile(face, (len(motion.time), 1, 1))
    points[:, UPPER_LIDS, 1] += 0.8 * (face[145, 1] - face[159, 1]) * (1 - motion.eyes_open[:, None])
    points[:, [468, 473], :2] += 0.07 * eye_distance * motion.gaze[:, None]
    points[:, [14, 152], 1] += 0.15 * eye_distance * motion.mouth_open[:, None]
    for brow, raised in zip(BROWS, motion.brows.T, strict=True):
        points[:, brow, 1] -= 0.05 * eye_distance * raised[:, None]
    pose = np.column_stack([motion.head, np.tile([0, 0, 6], (len(points), 1))])
    return {"landmarks": points, "pose": pose, "time": motion.time, "valid": np.ones(len(points), bool)}


def landmark_release(
    root: Path,
    sizes: tuple[int, int, int],
    effect: float,
    *,
    seed: int = 0,
    seconds: float = 16,
    classes: str = "ab",
    at_test: Callable[[Motion], Motion] = lambda motion: motion,
) -> Release:
    """So many people to train on, validate and test. Each class has `effect` more than the one before."""
    random, rows = np.random.default_rng(seed), []
    root.mkdir(parents=True, exist_ok=True)
    for number, role in enumerate(np.repeat(["train", "validation", "test"], sizes).tolist()):
        name, label = f"p{number:03}", number % len(classes)
        motion = Motion.draw(random, Habits.draw(random, effect * label), seconds, 15)
        np.savez(root / f"{name}.npz", **moved_face(at_test(motion) if role == "test" else motion))
        rows.append(Recording(name, name, name, classes[label], role, streams=track_streams(f"{name}.npz")))
    placed = tuple(Assignment(0, 0, row.id, row.split) for row in rows)
    task = Task("holdout", tuple(classes), {name: name for name in classes}, placed)
    checksums = {f"{row.id}.npz": sha256(root / f"{row.id}.npz") for row in rows}
    return write_release(
        root, Manifest("landmarks", True, (task.name,), {}, {}, checksums), rows, [task], [], {}
    )
