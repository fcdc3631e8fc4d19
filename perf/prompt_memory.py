"""Peak memory of `run --model hog-lstm` at the paper's settings, on more HOG than fits in 4 GB.

One epoch of full batches, 64 clips of 1,024 frames, takes the CPU minutes. So by default the hidden size is
64, and what the full size adds is measured on short clips. `full` measures it all at once.

usage: python perf/prompt_memory.py [full]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import DEMBENCH, cost

from dembench.curation import import_cohort
from dembench.curation.synthetic.openface import write_hog

SUBJECTS, FRAMES = 160, 2048  # 128 train, in two full batches, so that one is read while the other is in use

with tempfile.TemporaryDirectory() as scratch:
    root, random = Path(scratch), np.random.default_rng(0)
    write_hog(root / "one.hog", ((0.4 * random.random((12, 12, 31)), True) for _ in range(FRAMES)))
    for number in range(SUBJECTS):
        (folder := root / "data" / "openface" / f"P{number}" / "v1").mkdir(parents=True)
        os.link(root / "one.hog", folder / "talk.hog")
    rows = "".join(f"P{number},{('control', 'dementia')[number % 2]}\n" for number in range(SUBJECTS))
    (root / "data" / "subjects.csv").write_text(f"subject,diagnosis\n{rows}")
    import_cohort(
        "prompt", root / "data", root / "release", settings={"split.test": 0.1, "split.validation": 0.1}
    )

    def peak(*settings: str) -> float:
        given = [part for each in ("epochs=1", *settings) for part in ("--set", each)]
        command = DEMBENCH, "run", root / "release", "--model", "hog-lstm", "--out", root / "run", *given
        return cost(*command).megabytes / 1000

    gigabytes = SUBJECTS * (root / "one.hog").stat().st_size / 1e9
    print(f"{SUBJECTS} recordings with {gigabytes:.1f} GB of HOG. Target: under 4 GB.")
    if sys.argv[1:] == ["full"]:
        print(f"Peak: {peak():.2f} GB.")
    else:
        narrow, added = peak("hidden=64"), peak("frames=32") - peak("frames=32", "hidden=64")
        print(
            f"Peak: {narrow:.2f} GB with 64 hidden units, and 1,024 add {added:.2f}: {narrow + added:.2f} GB."
        )
