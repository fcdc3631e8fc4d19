"""The pieces of the PROMPT models, each against an independent reference."""

import cv2
import numpy as np
import pytest
import torch
from sklearn.svm import SVC
from videos import blank_frames, face_frames, write

from dembench.baselines.prompt import extraction, features
from dembench.baselines.prompt.au_svm import inner_folds, telling_units, vote_threshold
from dembench.baselines.prompt.clips import clip_rows, clip_windows
from dembench.baselines.prompt.features import hog_clips, normalised_mesh, unit_statistics
from dembench.baselines.prompt.hog_lstm import HogLstm
from dembench.baselines.prompt.mesh_lstm import MeshLstm
from dembench.baselines.prompt.network import LastStateLstm
from dembench.baselines.prompt.svm import SvmSolver
from dembench.baselines.prompt.votes import Votes
from dembench.core.errors import InputError
from dembench.core.model import Case
from dembench.core.stream import Stream, StreamFile
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.openface import draw_intensities, write_hog, write_openface
from dembench.curation.tracking.aligned_face import video_hog
from dembench.curation.tracking.hog import HOG_VALUES, face_hog
from dembench.curation.video.source import Video

# From pyfhog 0.1.4, which wraps dlib: each channel's sum over the cells, the nth weighted by n / 144.
DLIB_SUMS = [
    *(
        1.948,
        1.57,
        2.979,
        4.228,
        22.572,
        1.951,
        1.955,
        5.715,
        4.944,
        6.27,
        5.54,
        22.167,
        2.174,
        2.069,
        27.895,
        2.445,
        2.346,
        2.292,
        8.196,
        7.102,
        23.655,
        6.401,
        24.06,
        28.161,
        4.4,
        8.02,
        7.235,
        14.128,
        14.416,
        14.122,
        14.401,
    )
]


def test_hog_is_dlibs():
    y, x = np.mgrid[:112, :112]
    face = np.dstack([(x * x + 3 * y * y) // 23 % 256, x * y * (x + y) % 97, (7 * x + y**3 // 97) % 128])
    found = face_hog(np.array([np.zeros_like(face), face], np.uint8))
    assert found.shape == (2, 12, 12, 31)
    assert not found[0].any()
    assert np.arange(1, 145) @ found[1].reshape(144, 31) / 144 == pytest.approx(DLIB_SUMS, abs=2e-3)


def test_hog_of_a_face_ignores_its_place_size_tilt_and_background(tmp_path):
    face, other = face_frames(1, seed=0)[0], face_frames(1, seed=1)[0]
    striped = face.copy()
    striped[::6, :70] = striped[::6, 250:] = 0
    moved = cv2.warpAffine(striped, cv2.getRotationMatrix2D((140, 120), 15, 0.9), (320, 240))
    hog = [
        video_hog(Video(write(tmp_path / f"{number}.mp4", [picture] * 3))).values[-1].astype(float)
        for number, picture in enumerate([face, moved, other])
    ]
    alike = np.corrcoef(hog)[0]
    assert alike[1] > 0.9
    assert alike[1] > alike[2]


def test_only_a_clip_of_a_video_is_decoded_and_one_without_a_face_is_passed_over(tmp_path, monkeypatch):
    write(tmp_path / "a.mp4", face_frames(10) + blank_frames(15))
    decoded = []
    monkeypatch.setattr(features, "video_hog", lambda video: decoded.append(video) or video_hog(video))
    clips = hog_clips(Case("a", {"video": StreamFile("a.mp4", format="video")}, tmp_path), "video", 6, 1)
    assert [round(video.start, 2) for video in decoded] == [0.4, 0]
    assert all(video.end - video.start < 0.2 for video in decoded)
    assert clips["0"].shape == (6, HOG_VALUES)
    assert clips["0"].any(axis=1).all()


def test_stored_hog_skips_failed_frames_and_must_have_openfaces_size(tmp_path):
    write_hog(tmp_path / "a.hog", [(np.full((12, 12, 31), frame), frame != 12) for frame in range(30)])
    write_hog(tmp_path / "b.hog", [(np.zeros((10, 10, 31)), True)])
    a, b = (Case(name, {"hog": StreamFile(f"{name}.hog", format="hog")}, tmp_path) for name in "ab")
    assert hog_clips(a, "hog", 10, 1)["0"][:, 0].tolist() == [10, 11, 11, *range(13, 20)]
    assert [clip[0, 0] for clip in hog_clips(a, "hog", 10, 99).values()] == [0, 10, 20]
    with pytest.raises(InputError, match="3100 values in a frame"):
        hog_clips(b, "hog", 1, 1)


@pytest.mark.parametrize("fps", [15, 25, 29.97, 30, 60])
def test_a_clip_covers_the_same_time_at_any_frame_rate(fps):
    time = np.arange(round(10 * fps)) / fps
    stream = Stream(time, time, np.ones(len(time), bool), ())
    rows = clip_rows(stream, clip_windows(stream, 90)[0], 90)
    assert time[rows] == pytest.approx(np.arange(90) / 30, abs=1.01 / fps)
    assert len(clip_rows(stream, *clip_windows(stream, 1024), 1024)) == 300


def test_the_mesh_loses_its_place_and_size_and_keeps_its_shape():
    mesh = np.random.default_rng(0).normal(0, [3, 4, 1], (2, 478, 3))
    found = normalised_mesh(mesh)
    assert np.allclose(normalised_mesh(5 * mesh + [100, 50, 7]), found)
    assert np.abs(found).max(axis=1).tolist() == [1, 1]
    assert np.ptp(found[0].reshape(478, 3)[2:] / (mesh[0, 2:] - mesh[0, 1])) < 1e-9


def test_segments_hold_the_mean_and_variance_of_the_frames_that_succeeded(tmp_path):
    random = np.random.default_rng(0)
    motion = Motion.draw(random, Habits(), 3, 30)
    units, failed = draw_intensities(motion, random).round(2), np.arange(90) == 50
    write_openface(tmp_path / "a.csv", motion, units, failed=failed)
    case = Case("a", {"action_units": StreamFile("a.csv", "action_units", format="openface")}, tmp_path)
    segments, second = unit_statistics(case, "action_units", 40)["segments"], np.delete(units[40:80], 10, 0)
    assert len(segments) == 2
    assert np.allclose(segments[1], [second.mean(axis=0), second.var(axis=0)], atol=1e-6)
    assert np.allclose(
        unit_statistics(case, "action_units", 0)["segments"][0, 0], units[~failed].mean(axis=0)
    )


def test_the_networks_have_the_papers_sizes():
    with torch.device("meta"):
        networks = (
            LastStateLstm(MeshLstm.components, MeshLstm.hidden, 2),
            LastStateLstm(HOG_VALUES, HogLstm.hidden, 2),
        )
    assert [sum(each.numel() for each in network.parameters()) for network in networks] == [6466, 22_489_090]


@pytest.mark.parametrize("forget_bias", [0, 6])
def test_running_in_pieces_gives_a_plain_lstms_outputs_and_gradients(forget_bias):
    torch.manual_seed(0)
    network, clips, starts = LastStateLstm(5, 8, 2), torch.randn(3, 200, 5), torch.tensor([0, 77, 199])
    with torch.no_grad():
        network.lstm.bias_hh_l0[8:16] += forget_bias  # with 6, it remembers the first frame
    plain = torch.stack(
        [network.head(network.lstm(clip[at:])[0][-1]) for clip, at in zip(clips, starts, strict=True)]
    )
    pieces = network(clips, starts)
    torch.testing.assert_close(pieces, plain)
    ours, theirs = (
        torch.autograd.grad(each.square().sum(), list(network.parameters())) for each in (pieces, plain)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_svm_is_scikit_learns_with_all_points_and_with_some_left_out(seed):
    random = np.random.default_rng(seed)
    count, width, cost = [8, 60, 300][seed % 3], [2, 34][seed % 2], [0.1, 1, 1, 30][seed % 4]
    positive = np.arange(count) % 2 == 1
    points, new = (
        random.normal(size=(count, width)) + 0.4 * positive[:, None],
        random.normal(size=(20, width)),
    )
    points[1:3] = points[0]  # the same point in both classes
    solver, weights = SvmSolver(points, positive, 1 / width), np.where(positive, 1.3, 0.8)
    for used in (np.ones(count, bool), np.arange(count) > count / 3, np.arange(count) < count / 2):
        svm, decisions = solver.fit(cost * weights * used)
        peer = SVC(C=cost, gamma=1 / width, tol=1e-6).fit(points[used], positive[used], weights[used])
        assert decisions == pytest.approx(peer.decision_function(points), abs=0.02)
        assert svm.decision(new) == pytest.approx(peer.decision_function(new), abs=0.02)


def test_units_are_chosen_by_people_and_not_by_segments():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), [500] + [2] * 39)
    labels, statistics = groups % 2, random.normal(size=(len(groups), 2, 17))
    statistics[:, 0, 3] += 1.5 * labels
    statistics[:, 1, 9] -= 1.5 * labels
    statistics[groups == 0, 0, 12] += 6  # one person, with most of the segments
    assert telling_units(statistics, labels, groups, 2).tolist() == [3, 9]


def test_inner_folds_keep_groups_whole_and_hold_both_classes():
    groups = np.repeat(np.arange(20), 3)
    folds = inner_folds(groups % 2, groups, 5, seed=0)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert np.bincount(2 * folds + groups % 2).tolist() == [6] * 10


@pytest.mark.parametrize("shares", [[0, 0.5, 1, 1], [0, 0, 0.5, 1], [0, 0.1, 0.2, 0.3], [0, 0, 1, 1]])
def test_the_vote_threshold_parts_shares_that_can_be_parted(shares):
    labels = np.array([0, 0, 1, 1])
    assert (np.array(shares) > vote_threshold(np.array(shares), labels)).tolist() == labels.tolist()


def test_optimistic_accuracies_by_hand():
    shares, positive = np.array([0.0, 0.1, 0.4, 0.5, 0.2, 0.3, 0.8, 0.9]), np.arange(8) >= 4
    assert Votes(shares, positive, np.full(8, 0.85)).results() == pytest.approx(
        {
            "accuracy": 5 / 8,
            "best_threshold_accuracy": 6 / 8,
            "best_threshold_recall": 1,
            "best_threshold_precision": 4 / 6,
            "equal_error_accuracy": 4 / 8,
        }
    )


def test_a_new_tracker_does_not_get_the_old_ones_features(tmp_path, monkeypatch):
    (tmp_path / "a.mp4").touch()
    case, calls = Case("a", {"video": StreamFile("a.mp4", format="video")}, tmp_path), []

    def counted(case, source):
        calls.append(case)
        return {"calls": np.array(len(calls))}

    reader = extraction.Extraction(counted, "video", ())
    assert [reader.read(case)["calls"] for _ in range(2)] == [1, 1]
    monkeypatch.setattr(extraction, "TRACKER_VERSION", -1)
    assert reader.read(case)["calls"] == 2
