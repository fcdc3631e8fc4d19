"""Windows over a stream, and streams on a fixed grid. Neither ever bridges a gap.

A gap is a time of more than `gap_seconds` between two valid rows, whether the rows between them are invalid
or missing. One ordinary step of a slow stream is no gap.
"""

import numpy as np

from dembench.core.arrays import Floats, Integers
from dembench.core.stream import Span, Stream

GAP_SECONDS = 0.25


def step_seconds(stream: Stream) -> float:
    """The usual time from one row to the next, or 0 if there are not two."""
    steps = np.diff(stream.coordinates)
    if not steps.size:
        return 0.0
    # Files round their times, so the median alone would be 0.033 s at 30 fps.
    return float(steps[steps <= 1.5 * np.median(steps)].mean())


def stretches(stream: Stream, gap_seconds: float = GAP_SECONDS) -> list[slice]:
    """The runs of rows that hold no gap. Each starts and ends with a valid row."""
    seen = np.flatnonzero(stream.valid)
    cuts = np.flatnonzero(np.diff(stream.coordinates[seen]) > _longest_step(stream, gap_seconds)) + 1
    return [slice(int(run[0]), int(run[-1]) + 1) for run in np.split(seen, cuts) if run.size]


def frame_windows(
    stream: Stream,
    frames: int,
    hop: float | None = None,
    *,
    invalid_share: float = 0.0,
    gap_seconds: float = GAP_SECONDS,
) -> list[slice]:
    """The rows of each full window, with at most `invalid_share` of them invalid.

    Windows follow one another unless there is a `hop`. A hop of 22.5 frames is rounded at each start.
    """
    each = [
        run.start + np.rint(_offsets(run.stop - run.start - frames, hop or frames)).astype(int)
        for run in stretches(stream, gap_seconds)
    ]
    starts = np.concatenate([np.zeros(0, int), *each])
    valid_before = np.concatenate([[0], np.cumsum(stream.valid)])
    valid = valid_before[starts + frames] - valid_before[starts]
    good = (valid > 0) & (frames - valid <= invalid_share * frames + 1e-9)
    return [slice(start, start + frames) for start in starts[good].tolist()]


def resampled(
    stream: Stream, hertz: float, span: Span | None = None, *, gap_seconds: float = GAP_SECONDS
) -> Stream:
    """The stream at a fixed rate over `span`, or over all of it, in float32 unless it is in float64.

    Values are interpolated between valid rows, without smoothing. In a gap, and beyond the first and last
    valid rows by a step or more, they are NaN and not valid.
    """
    step = step_seconds(stream)
    if span is None:
        span = (stream.coordinates[0], stream.coordinates[-1] + step) if len(stream) else (0.0, 0.0)
    grid = span[0] + np.arange(round((span[1] - span[0]) * hertz)) / hertz
    kind = np.result_type(stream.values.dtype, np.float32)
    values = np.full((len(grid), *stream.values.shape[1:]), np.nan, kind)
    valid = np.zeros(len(grid), bool)
    seen = np.flatnonzero(stream.valid)
    for run in stretches(stream, gap_seconds):
        rows = seen[slice(*np.searchsorted(seen, [run.start, run.stop]))]
        times = stream.coordinates[rows]
        inside = slice(*np.searchsorted(grid, [times[0] - 0.9 * step, times[-1] + 0.9 * step + 1e-9]))
        position = np.interp(grid[inside], times, np.arange(len(rows)))
        before = np.asarray(stream.values[rows[np.floor(position).astype(int)]], kind)
        after = np.asarray(stream.values[rows[np.ceil(position).astype(int)]], kind)
        weight = (position % 1).astype(kind).reshape(-1, *[1] * (values.ndim - 1))
        values[inside], valid[inside] = before + weight * (after - before), True
    return Stream(values, grid, valid, stream.channels)


def held_rows(stream: Stream, window: slice) -> Integers:
    """The rows of a window that has a valid one, each invalid row replaced by the last valid row before it.

    Invalid rows at the start get the first valid row.
    """
    seen = window.start + np.flatnonzero(stream.valid[window])
    before = np.searchsorted(seen, np.arange(window.start, window.stop), side="right") - 1
    return np.asarray(seen[before.clip(0)])


def _longest_step(stream: Stream, gap_seconds: float) -> float:
    return max(gap_seconds, 1.5 * step_seconds(stream))


def _offsets(room: float, hop: float) -> Floats:
    return np.asarray(np.arange(np.floor(room / hop + 1e-9) + 1) * hop)
