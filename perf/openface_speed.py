"""Reading the action units of a ten-minute OpenFace CSV, against `pandas.read_csv` on the same file.

Each file is a real one whose rows are repeated with rising times. The first peer is the plain call. The
others are told which columns to keep. All give the same numbers, and are timed in CPU seconds.
"""

import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SHARED

from dembench.core.stream import StreamFile

FRAMES, FPS, ROUNDS = 18_000, 30, 5
SAMPLES = "opendbm_subj01.openface.csv", "facsvatar_openface2_120rows.csv", "pyfeat_openface1.csv"


def lengthened(sample, target):
    header, *rows = sample.read_bytes().splitlines()
    clock = [name.strip() for name in header.split(b",")].index(b"timestamp")
    with target.open("wb") as file:
        file.write(header + b"\n")
        for frame, row in enumerate(islice(cycle(rows), FRAMES)):
            cells = row.split(b",", clock + 1)
            cells[0], cells[clock] = b"%d" % (frame + 1), b"%.3f" % (frame / FPS)
            file.write(b",".join(cells) + b"\n")
    return target


def readers(path):
    names = list(pd.read_csv(path, nrows=0))
    units = [name for name in names if name.endswith("_r")]
    needed = [name for name in names if name.strip() in ("timestamp", "success")] + units
    return {
        "dembench": lambda: StreamFile(path.name, "action_units", format="openface").open(path.parent).values,
        "read_csv": lambda: pd.read_csv(path)[units].to_numpy(),
        "with usecols": lambda: pd.read_csv(path, usecols=needed)[units].to_numpy(),
        "with usecols and pyarrow": lambda: pd.read_csv(path, usecols=needed, engine="pyarrow")[
            units
        ].to_numpy(),
    }


with tempfile.TemporaryDirectory() as scratch:
    for sample in SAMPLES:
        path = lengthened(SHARED / "data" / "features" / "openface" / sample, Path(scratch) / "long.csv")
        calls = readers(path)
        expected, times = calls["read_csv"](), {name: [] for name in calls}
        for _ in range(ROUNDS):
            for name, call in calls.items():
                began = time.process_time()
                found = call()
                times[name].append(time.process_time() - began)
                np.testing.assert_allclose(found, expected, rtol=1e-6)
        seconds = {name: statistics.median(each) for name, each in times.items()}
        ours = seconds.pop("dembench")
        peers = ", ".join(f"{name} {theirs:.2f} s = {theirs / ours:.1f}x" for name, theirs in seconds.items())
        print(f"{sample}, {path.stat().st_size / 1e6:.0f} MB: {ours:.3f} s. {peers}.", flush=True)
