"""Times for files that have no clock of their own."""

import math
from bisect import bisect_left
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.stream import Span, StreamFile
from dembench.curation.video.frame_rate import FOLDER_FPS, MIN_FPS

ALWAYS: Span = (-math.inf, math.inf)


def frame_rate(path: Path, file: StreamFile) -> float:
    fps = file.options.get("fps", FOLDER_FPS)
    if not isinstance(fps, int | float) or not MIN_FPS <= fps < math.inf:
        raise InputError(f"{path}: a frame rate of {fps!r} is not possible. Set fps to {MIN_FPS} or more.")
    return float(fps)


def rows_within(window: Span | None, count: int, rate: float) -> range:
    """Those of `count` rows whose time, `row / rate`, lies in the window."""
    return range(*(bisect_left(range(count), time, key=lambda row: row / rate) for time in window or ALWAYS))
