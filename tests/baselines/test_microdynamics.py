"""The signals, their windows and mixes, and `features`."""

import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from microdynamics_faces import film, landmark_release, moved_face, only, read_traces, resting_face, tracked
from microdynamics_robustness import COPIES, activity, changes, copies_traced
from microdynamics_synthetic import blink_counts
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from dembench.baselines import features
from dembench.baselines.microdynamics.composition import ilr, motion_mix, window_activity
from dembench.baselines.microdynamics.extraction import case_signals
from dembench.baselines.microdynamics.geometry import face_traces, stabilised
from dembench.baselines.microdynamics.prosody import audio_envelope
from dembench.baselines.microdynamics.signals import CHANNELS, NOISE_FLOOR, SignalSettings, trace_signals
from dembench.baselines.microdynamics.smoothing import smooth
from dembench.cli.app import app
from dembench.core import Case, InputError, Stream
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.tracking.head_pose import head_pose


def usual(seconds=12, fps=30):
    return Motion.draw(np.random.default_rng(1), Habits(), seconds, fps)


def alone(channel, seconds=12, fps=30):
    return only(channel, np.random.default_rng(1), seconds, fps)


def traces(motion, gap=(0, 0), **changed):
    track = moved_face(motion) | changed
    valid = (motion.time < gap[0]) | (motion.time >= gap[1])
    return face_traces(*(Stream(track[name], motion.time, valid, ()) for name in ("landmarks", "pose")))


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_channel_answers_to_its_own_movement_alone(channel):
    rise = dict(zip(CHANNELS, activity(traces(alone(channel))) - NOISE_FLOOR, strict=True))
    assert rise.pop(channel) > 0.005
    assert max(rise.values()) < 0.0005


def test_stabilising_undoes_any_turn_shift_and_zoom():
    turns = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.5, (20, 3))).as_matrix()
    moved = np.linspace(0.5, 4, 20)[:, None, None] * resting_face() @ turns + 70
    moved[3] = np.nan
    found = stabilised(moved)
    assert np.isnan(found[3]).all()
    assert np.abs(np.delete(found, 3, axis=0) - stabilised(resting_face()[None])).max() < 1e-4
    assert np.linalg.norm(found[0, 263] - found[0, 33]) == pytest.approx(1, abs=0.1)


def test_a_shaking_camera_is_not_a_moving_head():
    motion = alone(None, 4)
    shifts = 15 * np.sin(2 * np.pi * motion.time[:, None] * [1, 0.7, 0])
    points = resting_face() + shifts[:, None]
    pose = np.array([head_pose(each, 320, 240) for each in points])
    shaken = traces(motion, landmarks=points, pose=pose)
    assert (np.degrees(shaken.values[:, 5:7].std(axis=0)) < 0.15 * pose[:, :2].std(axis=0)).all()
    assert activity(shaken)[:5] == pytest.approx(NOISE_FLOOR[:5], abs=1e-4)


def test_head_activity_is_the_mean_speed_in_radians_a_second():
    motion = alone(None)
    turning = replace(motion, head=np.outer(np.sin(0.5 * np.pi * motion.time), [0, 20, 0]))
    assert activity(traces(turning))[5] == pytest.approx(np.radians(20), rel=0.04)


@pytest.mark.parametrize("fps", [15, 24, 60])
def test_the_frame_rate_is_not_measured(fps):
    assert activity(traces(usual(fps=fps))) == pytest.approx(activity(traces(usual())), rel=0.03)


def test_real_clips_keep_their_activity_at_15_frames_a_second(shared, tmp_path):
    names = "grid_brbk7n.mpg", "grid_lbax4n.mpg", "grid_pwij3p.mpg"
    found = [copies_traced(shared / "clips" / name, tmp_path, {"": COPIES["15 fps"]}) for name in names]
    values = np.array([list(map(activity, each)) for each in found])
    assert (3 * values[:, 0, 0]).round().tolist() == [1, 1, 2]  # blinks
    assert changes(values).max() < 0.1


def test_drawn_blinks_are_found(cohort, release):
    hits, found, true = sum(
        blink_counts(
            read_traces(release.case(row).path("landmarks")),
            np.load(cohort.parent / "truth" / f"{row.id}.npz")["blinks"],
        )
        for row in release.recordings
    )
    assert true > 30
    assert 2 * hits / (found + true) >= 0.95


def test_the_filters_are_those_of_scipy_and_pandas():
    values = np.random.default_rng(0).normal(size=(90, 2))
    assert smooth(values, 0.3, "savgol")[4:-4] == pytest.approx(savgol_filter(values, 9, 2, axis=0)[4:-4])
    average = pd.DataFrame(values).ewm(halflife=0.05 * 30 * np.log(2), adjust=False).mean()
    assert smooth(values, 0.3, "ema") == pytest.approx(average.to_numpy())


@pytest.mark.parametrize(
    ("seconds", "fps", "gap", "windows"),
    [
        (5.9, 25, (0, 0), 0),
        (6, 25, (0, 0), 1),
        (20, 25, (0, 0), 8),
        (20, 25, (9, 9.1), 8),
        (20, 25, (9, 9.3), 5),
        (20, 25, (0, 20), 0),
        (20, 3, (0, 0), 0),
        (0.04, 25, (0, 0), 0),
    ],
)
def test_windows_hop_and_never_span_a_gap(seconds, fps, gap, windows):
    signals = trace_signals(traces(usual(seconds, fps), gap), SignalSettings())
    found = window_activity(signals, 6, 2)
    assert found.shape == (windows, 6)
    assert np.isfinite(found).all()
    if windows > 1:
        assert found[1] == pytest.approx(signals.values[60:240].mean(axis=0), rel=1e-4)


@given(rows=arrays(float, (2, 6), elements=st.floats(0, 10)))
def test_ilr_distance_is_aitchison_distance(rows):
    shares = motion_mix(rows)
    assert shares.sum(axis=1) == pytest.approx(1)
    log_ratios = np.log(shares[:, :, None] / shares[:, None, :])
    aitchison = np.sqrt(((log_ratios[0] - log_ratios[1]) ** 2).sum() / 12)
    assert np.linalg.norm(np.subtract(*ilr(shares))) == pytest.approx(aitchison, abs=1e-9)


def test_the_mix_ignores_the_amount_of_movement():
    rows = np.array([[0, 0.1, 0.2, 0.03, 0.05, 0.4]])
    assert motion_mix(7 * rows) == pytest.approx(motion_mix(rows))


def test_prosody_follows_the_envelope_and_not_the_microphone():
    def prosody(rate, gain, depth):
        time = np.arange(4 * rate) / rate
        sound = gain * np.sin(2 * np.pi * 600 * time) * (1 + depth * np.sin(2 * np.pi * time))
        envelope = audio_envelope(Stream(sound[:, None], time, time < 3, ("amplitude",)))
        found = trace_signals(traces(usual(4)), SignalSettings(prosody=True), envelope)
        assert found.valid.sum() == pytest.approx(90, abs=2)
        return found.values[found.valid, 6].mean()

    assert prosody(8000, 0.5, 0.5) == pytest.approx(4 * 0.5, rel=0.1)  # a sine's mean speed
    assert prosody(44100, 0.01, 0.5) == pytest.approx(prosody(8000, 0.5, 0.5), rel=0.01)
    assert prosody(8000, 0.5, 0) < 0.05
    assert prosody(8000, 0, 0) == 0


@pytest.fixture
def small(tmp_path):
    return landmark_release(tmp_path / "release", (2, 0, 1), 0, seconds=8)


def test_landmarks_are_read_once_and_again_when_spans_change(small, monkeypatch):
    case, read, stream = small.case(small.recordings[0]), [], Case.stream
    monkeypatch.setattr(Case, "stream", lambda self, name: read.append(name) or stream(self, name))
    both, ema, again = (
        case_signals(case, SignalSettings(smoothing=kind)) for kind in ("both", "ema", "both")
    )
    assert read == ["landmarks", "pose"]
    assert both.values.tolist() == again.values.tolist() != ema.values.tolist()
    assert case_signals(replace(case, spans=((0, 3),))).valid.sum() == pytest.approx(90, abs=1)


def test_a_release_gives_a_table_with_a_row_for_every_recording(small, tmp_path):
    rows = [replace(small.recordings[0], subject="=1+1"), *small.recordings[1:]]
    rows[1] = replace(rows[1], spans=())
    features(replace(small, recordings=tuple(rows)), tmp_path / "table.csv")
    table = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [row["subject"] for row in table] == ["'=1+1", "p001", "p002"]
    assert [row["face_seconds"] for row in table] == ["8.0", "", "8.0"]
    assert "No face" in table[1]["problem"]
    features(small, tmp_path / "table.csv")
    (tmp_path / "mine.csv").write_text("id,label\n")
    with pytest.raises(InputError, match="not a table that"):
        features(small, tmp_path / "mine.csv")


def test_workers_measure_a_large_release_as_one_process_does(small, monkeypatch):
    release = replace(small, recordings=(replace(small.recordings[0], spans=()), *small.recordings[1:]))
    with monkeypatch.context() as patch:
        patch.setattr("dembench.baselines.microdynamics.extraction._TRACKS_WORTH_WORKERS", 3)
        patch.setattr(Case, "stream", None)  # so this process cannot have done it
        shared_out = features(release, jobs=2).to_csv()
    assert shared_out == features(release, jobs=1).to_csv()


def test_readable_measures_are_in_their_units(tmp_path):
    motion = usual(60)
    speaking = replace(motion, mouth_open=0.2 - 0.2 * np.cos(2 * np.pi * motion.time))
    np.savez(tmp_path / "track.npz", **moved_face(speaking))
    found, gaps = features(tmp_path / "track.npz").recordings[0].measures, np.diff(motion.blinks)
    assert found["blinks_per_minute"] == len(motion.blinks)
    assert found["blink_interval_cv"] == pytest.approx(gaps.std(ddof=1) / gaps.mean(), abs=0.01)
    assert found["mouth_openings_per_minute"] == 60
    assert found["mouth_range_percent"] == pytest.approx(100 * 0.15 * 0.4, rel=0.15)


def test_the_command_measures_a_video_shorter_than_a_window(tmp_path):
    video = film(tmp_path / "face.mp4", alone("head", 1.5, 15), 0, 15)
    done = CliRunner().invoke(app, ["features", str(video), "--json", "--jobs", "1"])
    channels = json.loads(done.stdout)["channels"]
    assert tuple(channels) == CHANNELS
    assert list(channels.values()) == pytest.approx(activity(tracked(video)))
    with pytest.raises(InputError, match="no sound"):
        features(video, settings={"prosody": True})


def test_prosody_comes_from_a_real_video(shared):
    found = features(shared / "clips" / "grid_lbax4n.mpg", settings={"prosody": True}, jobs=1)
    assert 1 < found.recordings[0].channels["prosody"] < 20
