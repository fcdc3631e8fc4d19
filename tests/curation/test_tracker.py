from fractions import Fraction
from itertools import islice

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from videos import blank_frames, cut_short, error_percent, face_frames, landmarks, write

from dembench.core import InputError
from dembench.curation import Video, VideoError, track, track_frames
from dembench.curation.tracking.head_pose import HEAD_LANDMARKS, HEAD_POINTS, head_pose
from dembench.curation.tracking.relay import track_in_relay

REFERENCE_CLIPS = [
    "grid_lbax4n.mpg",
    "grid_s1_bbaf2n.mpg",
    "opendbm_subj01.mp4",
    "openwillis_baseline.mp4",
    "pexels_expressions.mp4",
    "pyfeat_single_face.mp4",
]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return landmarks(write(tmp_path_factory.mktemp("plain") / "v.mp4", face_frames()))


@pytest.mark.parametrize("name", REFERENCE_CLIPS)
def test_landmarks_match_face_mesh(shared, name):
    expected = np.load(shared / "landmarks" / f"{name.split('.')[0]}.npz")["landmarks"]
    found = landmarks(shared / "clips" / name)
    assert found.shape == expected.shape
    assert np.isfinite(found).all()
    assert error_percent(found, expected) <= 0.2
    assert error_percent(found, expected, points=slice(468, None)) <= 0.2
    eye_distance = np.linalg.norm(expected[:, 33] - expected[:, 263], axis=1).mean()
    assert np.median(np.abs(found - expected)[..., 2]) <= 0.002 * eye_distance


@pytest.mark.parametrize(
    ("name", "with_face"),
    [
        ("pyfeat_face_noface.mov", range(72)),
        ("pyfeat_noface_face.mov", range(96, 168)),
        ("pyfeat_no_face.mp4", []),
        ("intel_asl_book.mkv", range(109)),  # too small for the near detector
    ],
)
def test_a_face_is_found_only_where_there_is_one(shared, name, with_face):
    frames = track_frames(shared / "clips" / name)
    assert [index for index, frame in enumerate(frames) if frame.valid] == list(with_face)


def test_a_lost_face_is_found_again_at_once(tmp_path):
    face = face_frames()
    moved = [np.roll(frame, 70, axis=1) for frame in face]
    found = landmarks(write(tmp_path / "v.mp4", [*face, *blank_frames(5), *moved]))
    assert np.isnan(found[10:15]).all()
    assert np.isfinite(found[15]).all()
    assert error_percent(found[15:] - [70, 0, 0], found[:10]) < 1


def test_a_turned_anamorphic_ten_bit_file_gives_the_plain_landmarks(tmp_path, plain):
    stored = [
        cv2.resize(np.rot90(frame, -1), (480, 320), interpolation=cv2.INTER_CUBIC) for frame in face_frames()
    ]
    path = write(tmp_path / "v.mp4", stored, pix_fmt="yuv420p10le", rotation=90, aspect=Fraction(1, 2))
    assert error_percent(landmarks(path), plain) < 1


def test_a_size_change_gives_landmarks_in_each_frames_own_pixels(tmp_path, plain):
    large = [cv2.resize(frame, (640, 480), interpolation=cv2.INTER_CUBIC) for frame in face_frames()]
    parts = write(tmp_path / "1.ts", face_frames()), write(tmp_path / "2.ts", large)
    (tmp_path / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    track(tmp_path / "v.ts", tmp_path / "out.npz")
    found = np.load(tmp_path / "out.npz")
    assert found["size"].tolist() == [[320, 240]] * 10 + [[640, 480]] * 10
    assert found["valid"].all()
    assert error_percent((found["landmarks"][10:] - 0.5) / 2, plain) < 1


def test_a_folder_of_jpegs_is_a_video(tmp_path, plain):
    for index, frame in enumerate(face_frames()):
        cv2.imwrite(str(tmp_path / f"{index + 5}.jpg"), frame[..., ::-1])
    assert error_percent(landmarks(tmp_path), plain) < 1


def test_the_file_holds_what_the_stream_yields(tmp_path):
    path = write(tmp_path / "v.mp4", [*face_frames(), *blank_frames(5)])
    summary = track(path, tmp_path / "out.npz")
    stored, frames = np.load(tmp_path / "out.npz"), list(track_frames(path))
    for name in ("landmarks", "time", "valid", "pose", "size"):
        np.testing.assert_array_equal(stored[name], [getattr(frame, name) for frame in frames])
    assert (summary.frames, summary.face_frames, summary.fps) == (15, 10, 25)
    assert (summary.seconds, summary.face_seconds) == (0.6, 0.4)


def test_frames_are_yielded_before_the_end_is_read(tmp_path):
    path = cut_short(write(tmp_path / "v.mkv", face_frames(200)))
    frames = track_frames(path)
    assert all(frame.valid for frame in islice(frames, 5))
    with pytest.raises(VideoError):
        list(frames)


def test_a_failure_leaves_the_old_output(tmp_path):
    (out := tmp_path / "out" / "track.npz").parent.mkdir()
    out.write_bytes(b"earlier")
    with pytest.raises(VideoError):
        track(cut_short(write(tmp_path / "v.mkv", face_frames(50))), out)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"earlier"]


def test_the_video_cannot_be_named_as_the_output(tmp_path):
    path = write(tmp_path / "v.mp4", face_frames())
    with pytest.raises(InputError, match=r"\.npz"):
        track(path, path)


class TestSeveralCores:
    @pytest.fixture(autouse=True)
    def short_stretches(self, monkeypatch):
        monkeypatch.setattr("dembench.curation.tracking.relay._MIN_FRAMES_PER_RUNNER", 20)

    def outputs(self, path):
        for jobs in (1, 3):
            track(path, path.with_suffix(".npz"), jobs=jobs)
            yield path.with_suffix(".npz").read_bytes()

    def test_runners_hand_over_and_give_the_same_bytes(self, tmp_path):
        path = write(tmp_path / "v.mp4", face_frames(450), options={"g": "30", "preset": "veryfast"})
        with track_in_relay(Video(path), 450, 2, tmp_path, lambda: None, None) as legs:
            assert len(legs) == 2
        alone, shared = self.outputs(path)
        assert alone == shared

    @pytest.mark.parametrize("first", [0, 1])
    def test_a_later_runner_cannot_switch_to_another_person(self, tmp_path, first):
        # Whichever face the detector prefers, in one of the two cases it is the one that arrives late.
        people = [list(face_frames(60, seed=seed)) for seed in (1, 2)]
        people[1 - first][:10] = blank_frames(10)
        path = write(tmp_path / "v.mp4", list(np.concatenate(people, axis=2)), options={"g": "10"})
        alone, shared = self.outputs(path)
        assert alone == shared
        assert (np.load(path.with_suffix(".npz"))["landmarks"][:, 4, 0] // 320 == first).all()

    def test_a_file_cut_short_is_still_refused(self, tmp_path):
        path = cut_short(write(tmp_path / "v.mkv", face_frames(200), options={"g": "10"}), 0.8)
        with pytest.raises(VideoError, match="cut short"):
            track(path, tmp_path / "out.npz", jobs=3)


@given(angles=st.tuples(*[st.floats(-45, 45)] * 3), x=st.floats(-2, 2), z=st.floats(4, 20))
def test_head_pose_recovers_a_known_turn_and_place(angles, x, z):
    head = Rotation.from_euler("XYZ", angles, degrees=True).apply(HEAD_POINTS) + np.array([x, 0.5, z])
    seen = np.zeros((478, 3))
    seen[HEAD_LANDMARKS, :2] = 1280 * head[:, :2] / head[:, 2:] + [640, 360]
    assert head_pose(seen, 1280, 720) == pytest.approx([*angles, x, 0.5, z], abs=0.05)


@pytest.mark.parametrize("name", ["opendbm_subj01", "opendbm_subj02"])
def test_head_pose_agrees_with_openface(shared, name):
    table = pd.read_csv(shared / "features" / "openface" / f"{name}.openface.csv", skipinitialspace=True)
    expected = np.degrees(table[["pose_Rx", "pose_Ry", "pose_Rz"]].to_numpy())
    found = np.array([frame.pose[:3] for frame in track_frames(shared / "clips" / f"{name}.mp4")])
    assert np.abs(found - expected).mean(axis=0).max() < 3
    assert min(np.corrcoef(found[:, axis], expected[:, axis])[0, 1] for axis in (0, 1)) > 0.7
