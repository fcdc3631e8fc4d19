"""Do the sequence baselines recover a planted effect, and stay at chance with none?

Each cohort is one drawn face's mesh, moved by the habits that `synth clips` plants, so no video is tracked.
Usage: sequences_effect.py [COHORTS [MODEL...]]
"""

import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import av
import numpy as np
from sklearn.metrics import roc_auc_score

from dembench.benchmark.running.models import find_model
from dembench.core import Case, LabelledCases
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame
from dembench.curation.tracking.track_file import track_streams
from dembench.curation.tracking.tracker import track_pictures
from dembench.curation.video.picture import Picture, View

MODELS = "inceptiontime", "tsmixer", "patchtst", "itransformer", "timesnet"
FPS = 15


@cache
def resting_face() -> np.ndarray:
    random = np.random.default_rng(0)
    looks, scene = Looks.draw(random), Scene.draw(random, 320, 240)
    rgb = draw_frame(looks, scene, Motion.draw(random, Habits(), 1, FPS), 0)
    frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
    return next(track_pictures(iter([Picture(0, View.of(frame, 1), frame)])))[1].landmarks


def moved_face(motion: Motion, random: np.random.Generator) -> dict[str, np.ndarray]:
    face = resting_face()
    eye_distance, lids = face[263, 0] - face[33, 0], [160, 159, 158, 385, 386, 387]
    points = np.tile(face, (len(motion.time), 1, 1))
    points[:, lids, 1] += 0.8 * (face[145, 1] - face[159, 1]) * (1 - motion.eyes_open[:, None])
    points[:, [468, 473], :2] += 0.1 * eye_distance * motion.gaze[:, None]
    points[:, [14, 152], 1] += 0.2 * eye_distance * motion.mouth_open[:, None]
    points[:, [105, 334], 1] -= 0.1 * eye_distance * motion.brows
    points += 0.002 * eye_distance * random.standard_normal(points.shape, np.float32)
    pose = np.column_stack([motion.head, np.tile([0, 0, 6], (len(points), 1))])
    return {"landmarks": points, "pose": pose, "time": motion.time, "valid": np.ones(len(points), bool)}


def people(folder: Path, count: int, effect: float, seed: int, seconds: float = 16) -> LabelledCases:
    random, labels, cases = np.random.default_rng(seed), np.arange(count) % 2, []
    for number, label in enumerate(labels):
        motion = Motion.draw(random, Habits.draw(random, effect * label), seconds, FPS)
        name = f"{effect}-{seed}-{number}"
        np.savez(folder / f"{name}.npz", **moved_face(motion, random))
        cases.append(Case(name, track_streams(f"{name}.npz"), folder))
    return LabelledCases(cases, labels, [case.id for case in cases], ("a", "b"), np.array([0.5, 0.5]))


def auroc(model, test: LabelledCases) -> float:
    return float(roc_auc_score(test.labels, model.predict_proba(test.cases)[:, 1]))


def main(cohorts: str = "1", *models: str) -> None:
    print("Default settings; 24 people to train on, 8 to validate, 100 to test; 16 s each.")
    for effect in (1, 0):
        for seed in range(int(cohorts)):
            with tempfile.TemporaryDirectory() as folder:
                sizes = enumerate((24, 8, 100), start=3 * seed)
                train, validation, test = (people(Path(folder), size, effect, at) for at, size in sizes)
                for name in models or MODELS:
                    model, began = find_model(name, None, seed).make(), time.process_time()
                    model.fit(train, validation)
                    seconds, fitted = time.process_time() - began, model.describe()
                    print(
                        f"effect {effect}, cohort {seed}, {name}: AUROC {auroc(model, test):.2f}; "
                        f"{fitted['parameters']:,} parameters; epoch {fitted['best_epoch']} of "
                        f"{len(fitted['history'])}; {seconds:.1f} CPU seconds",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*sys.argv[1:])
