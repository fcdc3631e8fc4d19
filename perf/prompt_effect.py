"""The PROMPT models on synthetic cohorts with an effect, with none, and with only a lighting difference.

Cohorts are short and hog-lstm is small, to fit in minutes. Half of the subjects are tested on.

usage: python perf/prompt_effect.py [SEEDS]
"""

import sys
import tempfile
from pathlib import Path

from dembench.benchmark import audit, run
from dembench.curation import import_cohort, synth_prompt

MODELS = {
    "mesh-lstm": ("mesh-lstm", {}),
    "hog-lstm": ("hog-lstm", {"hidden": 64}),
    "hog-lstm, 1 frame": ("hog-lstm", {"hidden": 64, "frames": 1}),
    "au-svm": ("au-svm", {}),
}
COHORTS = {"Effect 0": (0, 0), "Effect 0, lighting 1": (0, 1), "Effect 1": (1, 0)}

if __name__ == "__main__":
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 1):
        for title, (effect, lighting) in COHORTS.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder, settings = Path(scratch), {"seconds": 1, "lighting": lighting}
                root = synth_prompt(folder / "data", subjects=60, effect=effect, seed=seed, settings=settings)
                release = import_cohort("prompt", root, folder / "release", settings={"split.test": 0.5})
                print(f"{title}, seed {seed}: test AUROC")
                for name, (model, given) in MODELS.items():
                    report = run(release, model, folder / "run", settings=given, seed=seed).report
                    print(f"  {name:18} {report.metrics['auroc']}", flush=True)
                print(f"  {audit(release).verdict}")
