"""`icare-cnn-lstm` at the paper's sizes on the default synthetic cohort, with a clear effect and with none.

It takes 3 folds, and 10 epochs where the large video branch trains. With `--full` it takes the defaults, 10
and 50, and far longer. Raw recordings go without embeddings and skeletons, which would take an hour.
"""

import sys
import tempfile
from pathlib import Path

from dembench.benchmark import run
from dembench.curation import import_cohort, synth_icare

folds, epochs = (10, 50) if "--full" in sys.argv else (3, 10)
FILES = ["openface", "openpose", "opensmile"]
for forms, effect in ((["audio"], 1), (["video"], 1), (FILES, 1), (FILES, 0)):
    with tempfile.TemporaryDirectory() as scratch:
        root = synth_icare(Path(scratch) / "cohort", effect=effect, settings={"forms": forms}, jobs=1)
        release = import_cohort("icare", root, Path(scratch) / "release", settings={"folds": folds})
        chosen = {
            "epochs": 50 if forms == ["audio"] else epochs,
            "without": [] if forms == FILES else ["fc6", "fc7", "skeleton"],
        }
        metrics = run(
            release, "icare-cnn-lstm", Path(scratch) / "run", settings=chosen, jobs=1
        ).report.metrics
        print(
            f"{', '.join(forms)}, effect {effect}: AUROC {metrics['auroc']}, "
            f"unweighted recall {metrics['balanced_accuracy']}",
            flush=True,
        )
