import numpy as np
import pytest

from dembench.baselines.windows import frame_windows, held_rows, resampled, stretches
from dembench.core.stream import Stream


def stream_of(time, invalid=()):
    time = np.asarray(time, float)
    valid = np.ones(len(time), bool)
    valid[list(invalid)] = False
    values = np.where(valid[:, None], np.column_stack([time, 1 - 2 * time]), np.nan)
    return Stream(values, time, valid, ("a", "b"))


def bounds(windows):
    return [(window.start, window.stop) for window in windows]


def test_thirty_seconds_give_39_windows_of_a_second_that_overlap_by_a_quarter():
    stream = stream_of(np.round(np.arange(900) / 30, 3))
    by_frames = frame_windows(stream, 30, 22.5)
    assert len(by_frames) == 39
    assert {window.stop - window.start for window in by_frames} == {30}
    assert bounds(frame_windows(stream, 300)) == [(0, 300), (300, 600), (600, 900)]


def test_missing_rows_and_a_run_of_invalid_rows_are_both_gaps():
    missing = stream_of(np.r_[0:25, 40:70] / 10)
    assert bounds(stretches(missing)) == [(0, 25), (25, 55)]
    failed = stream_of(np.arange(70) / 10, invalid=range(25, 40))
    assert bounds(frame_windows(failed, 20, invalid_share=1)) == [(0, 20), (40, 60)]
    assert len(frame_windows(failed, 20, invalid_share=1, gap_seconds=2)) == 3


def test_a_slow_stream_has_no_gap_between_its_rows():
    assert bounds(stretches(stream_of([0, 1, 2, 3, 5, 6]))) == [(0, 4), (4, 6)]


def test_a_window_holds_no_more_than_its_share_of_invalid_rows():
    stream = stream_of(np.arange(30) / 30, invalid=[3, 12, 15])
    assert bounds(frame_windows(stream, 10)) == [(20, 30)]
    assert bounds(frame_windows(stream, 10, invalid_share=0.1)) == [(0, 10), (20, 30)]
    assert held_rows(stream, slice(12, 17)).tolist() == [13, 13, 14, 14, 16]


@pytest.mark.parametrize("stream", [stream_of([]), stream_of([0]), stream_of([0, 0.1], invalid=[0, 1])])
def test_a_stream_with_next_to_nothing_gives_no_window(stream):
    assert frame_windows(stream, 2) == []
    assert not resampled(stream, 10).valid.any()


@pytest.mark.parametrize("seed", range(20))
def test_no_window_spans_a_gap(seed):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.choice([0.03, 0.04, 0.6], 600, p=[0.495, 0.495, 0.01]))
    stream = stream_of(time, invalid=np.flatnonzero(random.random(600) < 0.1))
    by_frames = frame_windows(stream, 20, 7.5, invalid_share=0.2)
    assert by_frames
    for window in by_frames:
        assert np.diff(time[window][stream.valid[window]]).max() <= 0.25
        assert stream.valid[window].mean() >= 0.8


def test_resampling_bridges_a_failed_frame_but_not_a_gap():
    stream = stream_of(np.arange(100) / 25, invalid=[10, *range(50, 75)])
    even = resampled(stream, 10, (-1, 5))
    assert np.flatnonzero(even.valid).tolist() == [*range(10, 30), *range(40, 50)]
    assert np.allclose(even.values[even.valid, 1], 1 - 2 * even.coordinates[even.valid])
    assert np.isnan(even.values[~even.valid]).all()
    assert len(resampled(stream, 30)) == 120
