"""`au-svm` under leave-one-subject-out at PROMPT's size, against a plain loop over SVC that does the same.

Each fold picks 11 units, fits the SVM, and picks the threshold in five inner folds. The plain loop is handed
its features in memory, while au-svm reads them from its cache. Both are timed on the same sample of folds.

usage: python perf/prompt_svm.py [FOLDS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from dembench.baselines.action_units import INTENSITIES
from dembench.baselines.prompt.au_svm import AuSvm, inner_folds, telling_units, vote_threshold
from dembench.baselines.prompt.features import unit_statistics
from dembench.core.model import Case, LabelledCases
from dembench.core.stream import StreamFile

SUBJECTS, RECORDINGS, SEGMENTS, FRAMES = 117, 447, 7800, 16
FOLDS = int(sys.argv[1]) if len(sys.argv) > 1 else 6

random = np.random.default_rng(0)
subjects = np.sort(np.append(np.arange(SUBJECTS), random.integers(SUBJECTS, size=RECORDINGS - SUBJECTS)))
labels = subjects % 2
# People differ more than the classes do, so that about seven in ten are classed rightly, as in the paper.
habits = random.normal(0, 0.3, (SUBJECTS, 2, 17)) + 0.1 * (np.arange(SUBJECTS) % 2)[:, None, None]


def recording(folder: Path, number: int) -> Case:
    """Short segments stand in for 1,024 frames, as only their means and variances are timed."""
    count = SEGMENTS // RECORDINGS + (number < SEGMENTS % RECORDINGS)
    level, spread = habits[subjects[number]][:, None, None] + random.normal(0, 0.3, (2, count, 1, 17))
    values = (level + np.exp(spread / 2) * random.normal(size=(count, FRAMES, 17))).reshape(-1, 17)
    times = np.arange(len(values)) / 30
    np.savez(folder / f"{number}.npz", units=values, time=times, valid=np.ones(len(times), bool))
    return Case(str(number), {"action_units": StreamFile(f"{number}.npz", "units", INTENSITIES)}, folder)


def plain(train: np.ndarray, test: np.ndarray) -> tuple[float, list[int]]:
    owners = np.repeat(np.arange(len(train)), [len(features[at]) for at in train])
    statistics, truth = np.concatenate([features[at] for at in train]), labels[train][owners]
    groups = np.unique(subjects[train], return_inverse=True)[1]
    units = telling_units(statistics, truth, groups[owners], 11)

    def table(segments: np.ndarray) -> np.ndarray:
        return segments[:, :, units].reshape(len(segments), -1)

    def fitted(rows: np.ndarray) -> SVC:
        return SVC(gamma=1 / 22, class_weight="balanced").fit(points[rows], truth[rows])

    scaler = StandardScaler().fit(table(statistics))
    points, votes = scaler.transform(table(statistics)), np.empty(len(truth))
    folds = inner_folds(labels[train], groups, 5, seed=0)[owners]
    for fold in range(5):
        votes[folds == fold] = fitted(folds != fold).predict(points[folds == fold])
    threshold = vote_threshold(np.bincount(owners, votes) / np.bincount(owners), labels[train])
    svm = fitted(folds >= 0)
    return threshold, [int(svm.predict(scaler.transform(table(features[at]))).sum()) for at in test]


def ours(train: np.ndarray, test: np.ndarray) -> tuple[float, list[int]]:
    def labelled(rows: np.ndarray) -> LabelledCases:
        groups = [f"{subject:03}" for subject in subjects[rows]]
        return LabelledCases([cases[at] for at in rows], labels[rows], groups, ("a", "b"), np.full(2, 0.5))

    model = AuSvm(frames=FRAMES, units=11)
    model.fit(labelled(train), labelled(train[:0]))
    model.predict([cases[at] for at in test])
    described = model.describe()
    return described["threshold"], [described["votes"][str(at)][0] for at in test]


with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
    cases = [recording(Path(scratch), number) for number in range(RECORDINGS)]
    features = [unit_statistics(case, "action_units", FRAMES)["segments"] for case in cases]
    ours(np.arange(RECORDINGS), np.arange(1))  # fills the cache
    seconds, same = {plain: 0.0, ours: 0.0}, 0
    for subject in np.linspace(0, SUBJECTS - 1, FOLDS).astype(int):
        found = []
        for method in seconds:
            began = time.process_time()
            found.append(method(np.flatnonzero(subjects != subject), np.flatnonzero(subjects == subject)))
            seconds[method] += time.process_time() - began
        same += found[0] == found[1]
theirs, own = (total / FOLDS for total in seconds.values())
print(f"CPU seconds a fold: SVC {theirs:.2f} / au-svm {own:.2f} = {theirs / own:.1f}x. Target: 3x.")
print(
    f"All {SUBJECTS} folds at that rate: {theirs * SUBJECTS / 60:.1f} and {own * SUBJECTS / 60:.1f} minutes."
)
print(f"The threshold and the votes were the same in {same} of {FOLDS} folds.")
