"""Features from stored landmarks, in multiples of real time: at first, in a sweep, and once more."""

import tempfile
import time
from pathlib import Path

import numpy as np
from microdynamics_faces import moved_face

from dembench.baselines.microdynamics.composition import motion_mix, summarise, window_activity
from dembench.baselines.microdynamics.extraction import case_signals
from dembench.baselines.microdynamics.signals import SignalSettings
from dembench.core import Case
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.tracking.track_file import track_streams


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    for seconds, count in (16, 60), (600, 3):
        cases = [Case(f"{seconds}-{at}", track_streams(f"{seconds}-{at}.npz"), folder) for at in range(count)]
        for case in cases:
            np.savez(folder / f"{case.id}.npz", **moved_face(Motion.draw(random, Habits(), seconds, 30)))
        for title, smoothing in ("no cache", "both"), ("another setting", "ema"), ("cached", "ema"):
            wall, cpu = time.perf_counter(), time.process_time()
            for case in cases:
                signals = case_signals(case, SignalSettings(smoothing=smoothing))
                summarise(motion_mix(window_activity(signals, 6, 2)))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            total = seconds * count
            print(f"{seconds} s, {title}: {total / wall:,.0f} by the clock, {total / cpu:,.0f} by CPU time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
