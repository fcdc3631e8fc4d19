"""Which frames of a recording the models look at.

The paper counts frames at 30 fps. A clip of another rate covers the same time, or its speed would tell
cameras apart.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dembench.baselines.windows import frame_windows, held_rows, step_seconds, stretches
from dembench.core.arrays import Integers
from dembench.core.errors import examples
from dembench.core.stream import Stream

FPS = 30
GAP_SECONDS = 1.0
FAILED_SHARE = 0.2
SHORTEST_SECONDS = 0.4
SHORTER_USED = "so a shorter one was used."

_TRIES = 5


def whole_windows(stream: Stream, frames: int) -> list[slice]:
    """One after another. There are none for 0 frames, which stands for as many as possible."""
    if not frames:
        return []
    rows = max(1, round(frames / _pace(stream)))
    return frame_windows(stream, rows, invalid_share=FAILED_SHARE, gap_seconds=GAP_SECONDS)


def clip_windows(stream: Stream, frames: int) -> list[slice]:
    """The whole windows, or else the longest stretch, cut to the length of one."""
    if found := whole_windows(stream, frames):
        return found
    longest = max(stretches(stream, GAP_SECONDS), key=lambda run: stream.valid[run].sum(), default=slice(0))
    if frames and longest.stop:
        longest = slice(longest.start, min(longest.stop, longest.start + round(frames / _pace(stream))))
    return [longest] if long_enough(stream[longest]) else []


def is_sound(clip: Stream) -> bool:
    """Whether it has no gap, and few enough failed frames."""
    return len(stretches(clip, GAP_SECONDS)) == 1 and bool((~clip.valid).mean() <= FAILED_SHARE)


def long_enough(stream: Stream) -> bool:
    return bool(stream.valid.sum() * step_seconds(stream) >= SHORTEST_SECONDS)


def spread(windows: Sequence[slice], count: int) -> Iterator[list[slice]]:
    """For each of up to `count` equal parts of the windows: its middle one, then a few to try instead."""
    for part in np.array_split(np.arange(len(windows)), min(count, len(windows))) if windows else ():
        places = [len(part) // 2, *np.linspace(0, len(part) - 1, _TRIES - 1).astype(int)]
        yield [windows[part[place]] for place in dict.fromkeys(places)]


def clip_rows(stream: Stream, window: slice, frames: int) -> Integers:
    """A valid row for each of the window's frames at 30 fps. A failed frame repeats the one before it."""
    rows, pace = held_rows(stream, window), _pace(stream)
    whole = frames and len(rows) + 0.5 >= 0.99 * frames / pace  # an uneven clock can cost a row
    count = frames if whole else max(1, round(len(rows) * pace))
    return np.asarray(rows[np.arange(count) * len(rows) // count])


def short_note(ids: Sequence[str], frames: int) -> list[str]:
    note = f"{examples(sorted(ids))} had no run of {frames} frames, {SHORTER_USED}"
    return [note] if ids else []


def _pace(stream: Stream) -> float:
    """Frames at 30 fps for each row. 29.97 fps counts as 30."""
    pace = step_seconds(stream) * FPS or 1.0
    return 1.0 if abs(pace - 1) < 0.01 else pace
