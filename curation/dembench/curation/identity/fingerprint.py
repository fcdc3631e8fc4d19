"""What a copy of some footage shares with it and nothing else does: how the face moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dembench.core.arrays import Floats
from dembench.core.stream import Span, in_spans
from dembench.curation.gate.inspection import Inspection
from dembench.curation.gate.looks import COLOUR, typical_looks
from dembench.curation.gate.runs import nearest, runs

HZ = 20
UNSIDED = 5  # this many channels come first; mirroring changes the sign of the others

_FINE_HZ = 60
_BAND_SECONDS = 0.05, 0.5  # the sigmas of two Gaussians, whose difference is kept
_LEVELLING_SECONDS = 0.8
# Five times what re-encoding changes each channel by. Motion below this counts for little.
_FLOOR = np.array([0.02, 0.026, 0.008, 0.95, 0.005, 0.0055, 0.7, 0.45, 0.0065], np.float32)
_STEPS_PER_UNIT = 30
_STILL = 0.35


@dataclass(frozen=True, eq=False)
class Fingerprint:
    looks: Floats  # a few, from across the recording
    motion: NDArray[np.int8]  # a row for each step; zero where there is no face
    start: float  # the time of the first step
    longest_seconds: float  # with a face throughout

    @property
    def is_still(self) -> bool:
        """Whether the face moves too little for a copy to be sure to match."""
        moving = self.motion[self.motion.any(axis=1)].astype(np.float32)
        return not moving.size or float(np.sqrt((moving**2).mean())) < _STILL * _STEPS_PER_UNIT

    @classmethod
    def of(cls, inspection: Inspection, others: Sequence[Span]) -> Fingerprint | None:
        """None if there is no face. `others` are the spans that may show someone else."""
        frames = inspection.frames
        own = frames["valid"] & np.isfinite(frames["yaw"]) & ~in_spans(frames["time"], others)
        face, samples = frames[own], inspection.samples
        looks = typical_looks(samples["look"][~in_spans(samples["time"], others)], most=3)
        if len(face) < 2 or not len(looks):
            return None
        looks[:, COLOUR] /= 4  # copies are often graded anew

        x, y = (face["head_place"] / np.median(face["eye_pixels"])).T
        unsided = face["mouth_height"], face["mouth_width"], face["eye_opening"], face["pitch"], y
        traces = *unsided, x, face["yaw"], face["roll"], face["gaze"]
        grid = np.arange(face["time"][0], face["time"][-1], 1 / _FINE_HZ)
        fine = np.column_stack([np.interp(grid, face["time"], trace) for trace in traces]).astype(np.float32)
        every = _FINE_HZ // HZ
        quick = _smooth(fine, _BAND_SECONDS[0] * _FINE_HZ)[::every]
        band = (quick - _smooth(quick, _BAND_SECONDS[1] * HZ)) / _FLOOR
        # Levelled, so that no single blink or nod decides a match.
        band /= np.sqrt(1 + _smooth(band**2, _LEVELLING_SECONDS * HZ))
        seen = own[nearest(frames["time"], grid[::every])]
        motion = (band * seen[:, None] * _STEPS_PER_UNIT).round().clip(-127, 127).astype(np.int8)
        return cls(looks, motion, float(grid[0]), max(run.stop - run.start for run in runs(seen)) / HZ)


def _smooth(values: Floats, sigma: float) -> Floats:
    smooth = cv2.GaussianBlur(values, (1, 0), 0, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(smooth, np.float32)
