"""A drawn cohort whose classes differ only in frame rate and size. The model must not see it; the audit must.

Arguments: a folder to keep the cohort in.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from microdynamics_faces import film
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

from dembench.baselines.microdynamics.extraction import case_traces
from dembench.baselines.trials import open_study
from dembench.benchmark import audit
from dembench.core.parallel import parallel_map
from dembench.core.task import Assignment, Task
from dembench.curation import curate
from dembench.curation.synthetic.behaviour import Habits, Motion

PEOPLE, SECONDS = 80, 11
CAMERAS = {"a": (30, 384), "b": (15, 192)}  # frames a second, and width


class FrameDifferences:
    """The usual features, for comparison: each trace's mean change from one frame to the next."""

    def fit(self, train, validation):
        self.forest = RandomForestClassifier(random_state=0).fit(self.features(train.cases), train.labels)

    def predict_proba(self, cases):
        return self.forest.predict_proba(self.features(cases))

    def features(self, cases):
        return [np.nanmean(np.abs(np.diff(case_traces(case).values, axis=0)), axis=0) for case in cases]


def record(number: int, folder: Path) -> str:
    random, label = np.random.default_rng([1, number]), "ab"[number % 2]
    fps, width = CAMERAS[label]
    if not (path := folder / f"{number}.mp4").exists():
        film(path, Motion.draw(random, Habits.draw(random, 0), SECONDS, fps), number, fps, width)
    return f"{path.name},{label},p{number},true"


def main(folder: Path) -> None:
    rows = parallel_map(partial(record, folder=folder), range(PEOPLE))
    (folder / "clips.csv").write_text("\n".join(["source,label,subject,synthetic", *rows]))
    release = curate(
        folder / "clips.csv", folder / "release", settings={"identity.faces": False, "positive": "b"}
    )
    kept = list(release.kept.values())
    print(f"{len(kept)} of {PEOPLE} people kept. Audit: {audit(release).verdict}")
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(kept, [row.label for row in kept])
    placed = [
        Assignment(0, fold, kept[at].id, role)
        for fold, sides in enumerate(folds)
        for role, side in zip(("train", "test"), sides, strict=True)
        for at in side
    ]
    task = Task("five-fold", ("a", "b"), {"a": "a", "b": "b"}, tuple(placed))
    with tempfile.TemporaryDirectory() as out, open_study(release, out) as study:
        for model in "microdynamics-rf", "microdynamics-lr", FrameDifferences:
            report = study.trial(model, task=task).report
            print(f"{getattr(model, '__name__', model)}: AUROC {report.metrics['auroc']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
