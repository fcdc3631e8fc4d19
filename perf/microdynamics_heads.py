"""Each head on cohorts of made-up landmarks with and without an effect, and each alignment under a shift."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from microdynamics_faces import landmark_release

from dembench.baselines.trials import open_study
from dembench.curation.synthetic.behaviour import Motion

HEADS = "rf", "gbdt", "ada", "lr", "svm", "et", "linear"
COHORTS, SIZES = 3, (60, 20, 100)


def other_site(motion: Motion) -> Motion:
    """People there read from a screen, so everyone's gaze moves more."""
    return replace(motion, gaze=2.5 * motion.gaze)


def measure(runs: dict[str, tuple[str, dict]], effect: float, **cohort: object) -> None:
    found = {name: [] for name in runs}
    for seed in range(COHORTS):
        with tempfile.TemporaryDirectory() as folder:
            release = landmark_release(Path(folder) / "release", SIZES, effect, seed=seed, **cohort)
            with open_study(release, Path(folder) / "out", jobs=1) as study:
                for name, (head, settings) in runs.items():
                    metrics = study.trial(f"microdynamics-{head}", settings).report.metrics
                    found[name].append([metrics[each].value for each in ("auroc", "accuracy", "brier")])
    for name, values in found.items():
        print("  {:12} AUROC {:.2f}, accuracy {:.2f}, Brier {:.2f}".format(name, *np.mean(values, axis=0)))


if __name__ == "__main__":
    print(f"Means of {COHORTS} cohorts, with {SIZES} people to train on, validate and test.")
    for effect in 1, 0:
        print(f"Effect {effect}")
        measure({head: (head, {}) for head in HEADS}, effect)
    print("Effect 1, with the test set from another site")
    methods = "none", "coral", "procrustes", "ot"
    measure({method: ("rf", {"alignment": method}) for method in methods}, 1, at_test=other_site)
