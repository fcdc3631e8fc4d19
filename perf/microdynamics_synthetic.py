"""On drawn faces, encoded and tracked: finding blinks, and each channel's answer to each motion."""

import tempfile
from pathlib import Path

import numpy as np
from microdynamics_faces import film, only, tracked
from microdynamics_robustness import activity

from dembench.baselines.microdynamics.blinks import find_blinks
from dembench.baselines.microdynamics.signals import CHANNELS, GRID_HZ, on_grid
from dembench.core import Stream
from dembench.curation.synthetic.behaviour import Habits, Motion

TOLERANCE_SECONDS = 0.15


def blink_counts(traces: Stream, truth: np.ndarray) -> np.ndarray:
    """Blinks that were found and true, found, and true."""
    grid = on_grid(traces, 15)
    found = find_blinks(grid.values[grid.valid, 0], GRID_HZ)
    times = grid.coordinates[grid.valid][found.rows[found.weights >= 0.5]]
    hits = (np.abs(times[:, None] - truth) <= TOLERANCE_SECONDS).any(axis=0).sum()
    return np.array([hits, len(times), len(truth)])


def main(video: Path) -> None:
    for fps, width, crf in (25, 320, 20), (15, 320, 20), (15, 160, 32):
        counts = np.zeros(3, int)
        for seed in range(100, 110):
            random = np.random.default_rng(seed)
            motion = Motion.draw(random, Habits.draw(random, seed % 2), 20, fps)
            counts += blink_counts(tracked(film(video, motion, seed, fps, width, crf)), motion.blinks)
        hits, found, true = counts
        print(f"{fps} fps, {width} wide, CRF {crf}: F1 {2 * hits / (found + true):.3f} on {true} blinks")

    def answer(channel: str | None, shake: float = 0) -> np.ndarray:
        motions = {seed: only(channel, np.random.default_rng(seed), 10, 25) for seed in range(100, 103)}
        return np.mean(
            [activity(tracked(film(video, m, s, 25, shake=shake))) for s, m in motions.items()], axis=0
        )

    still = answer(None)
    rises = np.array([*map(answer, CHANNELS), answer(None, shake=4)]) - still
    print("Each channel's rise over a still face, as a share of the rise from its own motion")
    print(" " * 8, *(f"{name:>7}" for name in CHANNELS))
    for name, row in zip([*CHANNELS, "shake"], rises / rises.diagonal(), strict=True):
        print(f"{name:8}", *(f"{value:z7.0%}" for value in row))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch) / "face.mp4")
