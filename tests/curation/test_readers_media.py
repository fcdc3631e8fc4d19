"""Pictures, tracks and sound, against one plain pass over the same file."""

import os
import pickle
import tracemalloc
import wave
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pytest
import soundfile
from videos import cut_short, face_frames, landmarks, write

from dembench.core import InputError
from dembench.core.stream import StreamFile
from dembench.curation.readers import tracked

RATE = 16_000


def read(path, format, array="", window=None, cache=None, **options):
    file = StreamFile(path.name, array, format=format, window=window, options=options)
    return file.open(path.parent, cache)


def ramp(count, shape=(48, 64, 3)):
    return [np.full(shape, 4 * number % 256, np.uint8) for number in range(count)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.ts", "libx264"),
        ("a.webm", "libvpx"),
    ],
)
def test_any_frame_of_a_video_is_the_one_that_a_full_decode_gives(tmp_path, name, codec):
    path = write(tmp_path / name, ramp(60), codec, options={"g": "12", "bf": "2"})
    with av.open(path) as container:
        expected = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    stream = read(path, "video", cache=tmp_path)
    np.testing.assert_allclose(stream.coordinates, np.arange(60) / 25, atol=1e-6)
    np.testing.assert_array_equal(stream.values[[59, 3, 37, 3]], expected[[59, 3, 37, 3]])
    np.testing.assert_array_equal(list(pickle.loads(pickle.dumps(stream))[5::9].values), expected[5::9])
    np.testing.assert_array_equal(read(path, "video", window=(0.56, 1.4)).values, expected[14:35])


def test_uneven_frames_far_apart_keep_their_times(tmp_path):
    times = [0, 0.04, 0.5, 15, 15.1, 40]
    stream = read(write(tmp_path / "a.mp4", ramp(6), times=times, options={"g": "2", "qp": "0"}), "video")
    np.testing.assert_allclose(stream.coordinates, times)
    np.testing.assert_allclose(stream.values[:, 0, 0, 0], 4 * np.arange(6), atol=1)


@pytest.mark.parametrize("colour", [(1, 1), (5, 2)])
def test_pictures_are_upright_and_in_their_own_colours(tmp_path, colour):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:24, :32], picture[24:] = (200, 40, 30), (20, 180, 90)
    stream = read(write(tmp_path / "a.mp4", [picture] * 2, rotation=90, colour=colour), "video")
    assert stream.values.shape == (2, 64, 48, 3)
    np.testing.assert_allclose(
        stream.values[0, 8::16, 8::16][:, ::2], np.rot90(picture)[8::16, 8::32], atol=4
    )


def test_a_real_clip_agrees_with_opencv(shared):
    path = shared / "clips/nasa_rotated.mp4"
    capture, stream = cv2.VideoCapture(str(path)), read(path, "video")
    for frame in stream.values:
        assert np.abs(frame - capture.read()[1][..., ::-1].astype(int)).mean() < 2
    assert not capture.read()[0]


def test_a_pass_over_a_video_holds_a_few_frames(tmp_path):
    path = write(tmp_path / "a.mp4", ramp(200, (120, 160, 3)))
    read(path, "video")
    tracemalloc.start()
    count = sum(1 for _ in read(path, "video").values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200
    assert peak < 10 * 120 * 160 * 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_that_was_cut_short_is_named(tmp_path, name):
    noise = np.random.default_rng(0).integers(256, size=(60, 48, 64, 3), dtype=np.uint8)
    with pytest.raises(InputError, match=f"{name}: The file is cut short"):
        read(cut_short(write(tmp_path / name, noise)), "video")


def test_a_folder_is_in_natural_order_and_names_a_damaged_frame(tmp_path):
    for number, frame in enumerate(ramp(12), start=1):
        cv2.imwrite(str(tmp_path / f"f{number}.jpg"), frame)
    (tmp_path / "f5.jpg").unlink()
    (tmp_path / "f12.jpg").write_bytes(b"none")
    stream = read(tmp_path, "video", window=(0.3, 9), fps=10)
    assert stream.coordinates[:2].tolist() == [0.3, 0.5]
    np.testing.assert_allclose(stream.values[:-1, 0, 0, 0], 4 * np.array([3, 5, 6, 7, 8, 9, 10]), atol=1)
    with pytest.raises(InputError, match=r"f12\.jpg is damaged"):
        stream.values[-1]


def test_a_window_is_tracked_once_until_the_video_or_its_track_changes(tmp_path, monkeypatch):
    path, calls, track = write(tmp_path / "a.mp4", face_frames()), [], tracked.track
    monkeypatch.setattr(tracked, "track", lambda *given, **named: calls.append(track(*given, **named)))

    def opened(name, window=(0, 0.2)):
        return read(path, "tracked", name, window, tmp_path / "cache")

    with ThreadPoolExecutor(2) as threads:
        points, pose = threads.map(opened, ["landmarks", "pose"])
    assert (len(calls), pose.values.shape, type(points.values)) == (1, (5, 6), np.memmap)
    np.testing.assert_array_equal(points.values, landmarks(path)[:5])
    del points, pose
    cut_short(next(tmp_path.rglob("*.npz")))
    assert (len(opened("pose")), len(calls)) == (5, 2)
    os.utime(path, (1, 1))
    assert (len(opened("pose")), len(calls)) == (5, 3)
    assert opened("pose", (0.28, 0.36)).coordinates == pytest.approx([0.28, 0.32])


def test_a_cache_that_cannot_be_written_does_not_stop_tracking(tmp_path):
    path = write(tmp_path / "a.mp4", face_frames()[:2])
    assert read(path, "tracked", "pose", cache=path).valid.tolist() == [True, True]


def write_sound(path, codec, starts=(0, 1, 2, 3)):
    samples = np.random.default_rng(0).integers(-9000, 9000, (len(starts), RATE, 2), np.int16)
    mono = samples.reshape(-1, 2).mean(axis=1, keepdims=True) / 2**15
    if codec == "libmp3lame":  # at this rate, PyAV 19 declares a delay that is 529 samples short
        soundfile.write(path, samples.reshape(-1, 2) / 2**15, RATE)
        return mono
    with av.open(path, "w") as container:
        track = container.add_stream(codec, RATE, layout="stereo")
        for start, second in zip(starts, samples, strict=True):
            frame = av.AudioFrame.from_ndarray(second.reshape(1, -1), "s16", "stereo")
            frame.sample_rate, frame.pts = RATE, start * RATE
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return mono


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s24le"),
        ("a.flac", "flac"),
        ("a.mkv", "flac"),
        ("a.mp4", "aac"),
        ("a.mp3", "libmp3lame"),
    ],
)
def test_a_window_of_sound_is_exact_to_the_sample(tmp_path, name, codec):
    written = write_sound(tmp_path / name, codec)
    whole = read(tmp_path / name, "audio")
    assert (whole.values.dtype, whole.coordinates[0], whole.valid.all()) == (np.float32, 0, True)
    if codec in ("aac", "libmp3lame"):  # noise agrees with itself at no other shift
        assert np.corrcoef(whole.values[: len(written), 0], written[:, 0])[0, 1] > 0.5
    else:
        np.testing.assert_array_equal(whole.values, written)
    part = read(tmp_path / name, "audio", window=(2.3, 3.10001))
    np.testing.assert_array_equal(part.values, whole.values[36_800:49_601])
    np.testing.assert_array_equal(part.coordinates, np.arange(36_800, 49_601) / RATE)


def test_sound_after_a_dropout_keeps_its_time(tmp_path):
    written = write_sound(tmp_path / "a.mkv", "pcm_s16le", starts=(0, 2))
    stream = read(tmp_path / "a.mkv", "audio")
    assert stream.valid[::RATE].tolist() == [True, False, True]
    np.testing.assert_array_equal(stream.values[2 * RATE :], written[RATE:])


def test_real_sound_agrees_with_the_standard_library_and_begins_on_the_videos_clock(shared):
    path = shared / "features/audio/fsdd_seven_three_16k.wav"
    with wave.open(str(path)) as file:
        expected = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15
    np.testing.assert_array_equal(read(path, "audio").values[:, 0], expected)
    assert read(shared / "clips/pyfeat_face_noface.mov", "audio").coordinates[0] == pytest.approx(
        2.43, abs=0.01
    )


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp4", "aac"), ("a.mkv", "flac")]
)
def test_sound_that_was_cut_short_is_named(tmp_path, name, codec):
    write_sound(tmp_path / name, codec)
    with pytest.raises(InputError, match=name):
        read(cut_short(tmp_path / name), "audio")


def test_a_wav_that_was_written_to_a_pipe_is_whole(tmp_path):
    written = write_sound(path := tmp_path / "a.wav", "pcm_s16le")
    head, mark, rest = path.read_bytes().partition(b"data")
    path.write_bytes(head + mark + b"\xff" * 4 + rest[4:])
    np.testing.assert_array_equal(read(path, "audio").values, written)


def test_a_silent_film_and_a_window_past_the_end_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4 has no sound track"):
        read(write(tmp_path / "a.mp4", ramp(2)), "audio")
    write_sound(tmp_path / "a.wav", "pcm_s16le")
    with pytest.raises(InputError, match=r"a\.wav has no sound between start and end"):
        read(tmp_path / "a.wav", "audio", window=(9, 10))
