"""`icare-cnn-lstm` at the paper's sizes on the default synthetic cohort, with a clear effect and with none.

It trains for 5 epochs on 5 folds. With `--full` it takes the defaults, 50 and 10, and twenty times as long.
"""

import sys
import tempfile
import time
from pathlib import Path

from dembench.benchmark import run
from dembench.curation import import_cohort, synth_icare

folds, settings = (10, {}) if "--full" in sys.argv else (5, {"epochs": 5})
for effect in (1, 0):
    with tempfile.TemporaryDirectory() as scratch:
        root = synth_icare(Path(scratch) / "cohort", effect=effect)
        release = import_cohort("icare", root, Path(scratch) / "release", settings={"folds": folds})
        began = time.process_time()
        metrics = run(release, "icare-cnn-lstm", Path(scratch) / "run", settings=settings).report.metrics
        print(
            f"Effect {effect}: AUROC {metrics['auroc']}, unweighted recall {metrics['balanced_accuracy']}, "
            f"in {time.process_time() - began:.0f} CPU seconds",
            flush=True,
        )
