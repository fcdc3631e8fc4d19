from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from dembench.baselines import MicrodynamicsForest
from dembench.baselines.microdynamics.channels import CHANNELS, window_activity
from dembench.baselines.microdynamics.composition import ilr, motion_mix
from dembench.baselines.microdynamics.geometry import measure_geometry
from dembench.core import InputError, LabelledCases, Stream

WINDOWS = {"window_seconds": 6, "hop_seconds": 2, "baseline_seconds": 15}
UPPER_LIDS = [160, 159, 158, 385, 386, 387]


@pytest.fixture(scope="module")
def face(release):
    """One frame's landmarks, with the eyes open."""
    frames = release.case(release.recordings[0]).stream("landmarks").values
    return np.array(frames[measure_geometry(frames).eye_opening.argmax()], dtype=float)


def activity(face, moving=(), fps=30, seconds=12, gap=(0, 0)):
    time = np.arange(round(fps * seconds)) / fps
    points, pose = np.tile(face, (len(time), 1, 1)), np.zeros((len(time), 6))
    wave, lid_gap = np.sin(2 * np.pi * time)[:, None], face[145, 1] - face[159, 1]
    if "blink" in moving:
        points[:, UPPER_LIDS, 1] += 0.8 * lid_gap * np.exp(-(((time[:, None] % 3 - 1) / 0.1) ** 2))
    if "eyelid" in moving:
        points[:, UPPER_LIDS, 1] += 0.1 * lid_gap * np.sin(time)[:, None]
    if "mouth" in moving:
        points[:, [14, 152], 1] += 3 * wave
    if "brow" in moving:
        points[:, [63, 105, 66], 1] += wave
    if "gaze" in moving:
        points[:, [468, 473], 0] += wave
    if "head" in moving:
        pose[:, 1:2] = 10 * wave
        turns = Rotation.from_euler("y", 10 * wave, degrees=True).as_matrix()
        points = (1 + 0.2 * wave[..., None]) * points @ turns.transpose(0, 2, 1) + 20 * wave[..., None]
    valid = (time < gap[0]) | (time >= gap[1])
    points[~valid] = pose[~valid] = np.nan
    return window_activity(Stream(points, time, valid, ()), Stream(pose, time, valid, ()), **WINDOWS)


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_channel_answers_to_its_own_movement_alone(face, channel):
    found = dict(zip(CHANNELS, activity(face, [channel]).mean(axis=0), strict=True))
    own = found.pop(channel)
    assert own > 0.01
    assert max(found.values()) < 0.02 * own


def test_head_activity_is_the_mean_speed_in_radians_a_second(face):
    assert activity(face, ["head"])[:, 5] == pytest.approx(np.radians(40), rel=0.07)


@pytest.mark.parametrize("fps", [15, 24, 60])
def test_the_frame_rate_is_not_measured(face, fps):
    assert activity(face, CHANNELS, fps).mean(axis=0) == pytest.approx(
        activity(face, CHANNELS).mean(axis=0), rel=0.1
    )


@pytest.mark.parametrize(
    ("seconds", "gap", "windows"),
    [
        (5.9, (0, 0), 0),
        (6, (0, 0), 1),
        (20, (0, 0), 8),
        (20, (9, 9.1), 8),
        (20, (9, 10), 5),
        (20, (0, 20), 0),
    ],
)
def test_windows_hop_and_never_span_a_gap(face, seconds, gap, windows):
    found = activity(face, CHANNELS, fps=25, seconds=seconds, gap=gap)
    assert found.shape == (windows, 6)
    assert np.isfinite(found).all()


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


def labelled(release, split):
    rows, classes = [row for row in release.recordings if row.split == split], release.task().classes
    labels = np.array([classes.index(row.label) for row in rows])
    shares = np.bincount(labels) / max(1, len(labels))
    return LabelledCases(
        [release.case(row) for row in rows], labels, [row.group for row in rows], classes, shares
    )


def test_validation_sets_the_temperature_and_threshold_and_nothing_else(release):
    train, validation, test = (labelled(release, split) for split in ("train", "validation", "test"))
    honest, flipped = MicrodynamicsForest(trees=50), MicrodynamicsForest(trees=50)
    honest.fit(train, validation)
    flipped.fit(train, replace(validation, labels=1 - validation.labels))
    assert flipped.describe()["temperature"] > 10 * honest.describe()["temperature"]
    ranks = [
        model.predict_proba(test.cases)[:, 1].argsort(kind="stable").tolist() for model in (honest, flipped)
    ]
    assert ranks[0] == ranks[1]
    called = honest.predict_proba(test.cases)[:, 1] >= honest.describe()["threshold"]
    assert honest.predict(test.cases).tolist() == called.tolist()


def test_a_window_longer_than_the_clips_says_which_setting_to_change(release):
    with pytest.raises(InputError, match="window_seconds"):
        MicrodynamicsForest(window_seconds=8).fit(labelled(release, "train"), labelled(release, "validation"))
