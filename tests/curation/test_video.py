import http.server
import threading
from fractions import Fraction

import cv2
import numpy as np
import pytest
from videos import FPS, LOSSLESS, cut_short, face_frames, write, write_audio

from dembench.core import InputError
from dembench.curation import Video, VideoError
from dembench.curation.video import limits

AS_IT_IS = 1, 0, 0, 0, 1, 0
BT709, BT601, BT2020, LIMITED, FULL = 1, 5, 9, 1, 2


def shown(picture):
    """The whole picture as a player would show it."""
    view = picture.view
    return picture.crop(AS_IT_IS, max(view.width, view.height))[: view.height, : view.width]


def difference(picture, expected):
    return np.abs(shown(picture).astype(float) - expected).mean()


def first(path):
    return next(Video(path).pictures())


def times(video):
    return [picture.time for picture in video.pictures()]


def refusal(path):
    with pytest.raises(VideoError) as caught:
        times(Video(path))
    assert str(path) in str(caught.value)
    return caught.value.code


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p", "yuv420p10le", "yuv422p10le"])
@pytest.mark.parametrize("matrix", [BT601, BT709, BT2020])
@pytest.mark.parametrize("span", [LIMITED, FULL])
def test_colours_come_back_as_they_were_filmed(tmp_path, pix_fmt, matrix, span):
    colours = np.array([(220, 30, 30), (30, 200, 40), (20, 40, 230), (10, 10, 10), (245, 245, 245)], np.uint8)
    bars = np.tile(colours.repeat(32, axis=0), (64, 1, 1))
    path = write(tmp_path / "v.mkv", [bars], pix_fmt=pix_fmt, options=LOSSLESS, colour=(matrix, span))
    assert np.abs(shown(first(path))[32, 16::32].astype(int) - colours).max() <= 3


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("av1.mp4", "libsvtav1", "yuv420p"),
        ("av1.mkv", "libsvtav1", "yuv420p10le"),
        ("hevc.mov", "libx265", "yuv420p10le"),
        ("vp9.webm", "libvpx-vp9", "yuv420p"),
        ("motion-jpeg.avi", "mjpeg", "yuvj422p"),
        ("b-frames.avi", "libx264", "yuv420p"),
        ("rgb.mkv", "ffv1", "bgr0"),
        ("packed.avi", "rawvideo", "yuyv422"),
        ("stream.ts", "libx264", "yuv420p"),
        ("flash.flv", "libx264", "yuv420p"),
        ("program.mpg", "mpeg2video", "yuv420p"),
        ("no-timestamps.h264", "libx264", "yuv420p"),
        ("%d spaces: é.mp4", "libx264", "yuv420p"),
    ],
)
def test_each_format_gives_every_frame_at_its_time(tmp_path, name, codec, pix_fmt):
    path = write(tmp_path / name, face_frames(), codec, pix_fmt)
    assert times(Video(path)) == pytest.approx(np.arange(10) / FPS, abs=1e-3)
    assert difference(first(path), face_frames()[0]) < 3


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_or_mirrored_file_is_shown_upright(tmp_path, quarter_turns, mirrored):
    upright = face_frames()[0]
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -quarter_turns)
    picture = first(write(tmp_path / "v.mp4", [stored], rotation=90 * quarter_turns, hflip=mirrored))
    assert (picture.view.width, picture.view.height) == (320, 240)
    assert difference(picture, upright) < 2


def test_pixels_are_made_square_before_the_picture_is_turned(tmp_path):
    upright = face_frames()[0]
    stored = cv2.resize(np.rot90(upright, -1), (160, 320), interpolation=cv2.INTER_AREA)
    picture = first(write(tmp_path / "v.mp4", [stored], aspect=Fraction(3, 2), rotation=90))
    assert (picture.view.width, picture.view.height) == (320, 240)
    assert difference(picture, upright) < 2.5


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_a_variable_frame_rate_keeps_its_timestamps(tmp_path, name):
    stamps = [0, 0.02, 0.1, 0.133, 0.5, 0.51, 0.9, 1.0, 1.04, 1.08]
    assert times(Video(write(tmp_path / name, face_frames(), times=stamps))) == pytest.approx(stamps)


def test_time_runs_on_where_joined_streams_start_theirs_again(tmp_path):
    part = write(tmp_path / "part.ts", face_frames()).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    assert times(Video(tmp_path / "joined.ts")) == pytest.approx(np.arange(20) / FPS)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("v.mp4", "libx264", {"x264-params": "keyint=12:open-gop=1:b-adapt=0"}),
        ("v.mkv", "libx264", {"x264-params": "keyint=12:open-gop=1:b-adapt=0"}),
        ("v.mov", "libx265", {"x265-params": "keyint=12:log-level=none"}),
        ("v.ts", "libx264", {"g": "12"}),
    ],
)
def test_a_span_holds_exactly_its_frames(tmp_path, name, codec, options):
    path = write(tmp_path / name, face_frames(50), codec, options=options)
    whole = [shown(picture) for picture in Video(path).pictures()]
    for start in range(1, 45):
        span = list(Video(path, start / FPS, (start + 5) / FPS).pictures())
        assert np.array_equal([shown(picture) for picture in span], whole[start : start + 5]), start


def test_tags_that_are_not_utf8_do_not_matter(tmp_path):
    path = write(tmp_path / "v.mkv", [np.zeros((32, 32, 3), np.uint8)] * 5)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    assert len(list(Video(path).pictures())) == 5


def test_a_span_past_the_end_is_empty(tmp_path):
    with pytest.raises(VideoError, match="between start and end"):
        times(Video(write(tmp_path / "v.mp4", face_frames()), start=30))


def test_jpeg_frames_are_read_in_natural_order_at_the_given_rate(tmp_path):
    for number in range(1, 13):
        cv2.imwrite(str(tmp_path / f"frame{number}.JPG"), np.full((16, 16), 20 * number, np.uint8))
    (tmp_path / "._frame1.jpg").write_bytes(b"what macOS leaves behind")
    (tmp_path / "notes.txt").write_text("not a frame")
    pictures = list(Video(tmp_path, folder_fps=10).pictures())
    assert [shown(picture).mean() for picture in pictures] == pytest.approx(range(20, 260, 20), abs=1)
    assert [picture.time for picture in pictures] == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_as_its_exif_says(tmp_path, orientation):
    jpeg = cv2.imencode(".jpg", face_frames()[0])[1].tobytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0" + bytes([orientation]) + bytes(6)
    (tmp_path / "1.jpg").write_bytes(jpeg[:2] + b"\xff\xe1\0" + bytes([len(exif) + 2]) + exif + jpeg[2:])
    assert difference(first(tmp_path), cv2.imread(str(tmp_path / "1.jpg"))[..., ::-1]) < 1


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [([5, 6, 7, 10, 11], [0, 1, 2, 5, 6]), ([0, 33, 67, 100], [0, 1, 2, 3])],
)
def test_lost_jpeg_frames_leave_a_gap_where_the_names_count_frames(tmp_path, numbers, expected):
    for number in numbers:
        cv2.imwrite(str(tmp_path / f"visit2_{number}.jpg"), np.zeros((16, 16), np.uint8))
    assert times(Video(tmp_path, folder_fps=1)) == expected


def test_a_damaged_jpeg_is_left_out(tmp_path):
    jpeg = cv2.imencode(".jpg", face_frames()[0])[1].tobytes()
    for number, content in enumerate([jpeg, b"not a picture", b"", jpeg]):
        (tmp_path / f"{number}.jpg").write_bytes(content)
    assert times(Video(tmp_path, folder_fps=1)) == [0, 3]


def test_a_repeated_timestamp_shifts_no_later_frame(tmp_path):
    stamps = [0, 0.04, 0.04, 0.12, 0.16, 0.16, 0.24, 0.28, 0.32, 0.36]
    found = times(Video(write(tmp_path / "v.mkv", face_frames(), "ffv1", times=stamps)))
    assert found == pytest.approx(stamps, abs=1e-3)
    assert (np.diff(found) > 0).all()


def test_a_clock_that_starts_late_is_no_long_video(tmp_path):
    path = write(tmp_path / "v.mkv", face_frames(), times=50_000 + np.arange(10) / FPS)
    assert times(Video(path)) == pytest.approx(np.arange(10) / FPS, abs=1e-6)


def test_each_unusable_file_has_its_reason(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "page.mp4").write_text("<html>Not found</html>" * 100)
    (tmp_path / "folder").mkdir()
    assert refusal(tmp_path / "absent.mp4") == "missing"
    assert refusal(tmp_path / "empty.mp4") == refusal(tmp_path / "folder") == "empty"
    assert refusal(tmp_path / "page.mp4") == "unreadable"


@pytest.mark.parametrize("name", ["a.mp4", "a.m4a", "a.wav", "a.mp3", "a.flac"])
def test_sound_alone_is_no_video(tmp_path, name):
    assert refusal(write_audio(tmp_path / name)) == "no_video"


@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
@pytest.mark.parametrize(
    ("name", "container"),
    [
        ("v.mp4", None),
        ("v.mp4", {"movflags": "faststart"}),
        ("v.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("v.mkv", None),
        ("v.avi", None),
        ("v.flv", None),
    ],
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, container, share):
    path = write(tmp_path / name, face_frames(100), container=container)
    assert len(times(Video(path))) == 100
    assert refusal(cut_short(path, share)) == "truncated"


def test_a_picture_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 320 * 240 - 1)
    assert refusal(write(tmp_path / "v.mp4", face_frames())) == "too_large"


def test_an_impossible_frame_rate_is_refused(tmp_path):
    with pytest.raises(InputError, match="frame rate"):
        Video(tmp_path, folder_fps=0)


def test_a_playlist_fetches_nothing(tmp_path):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/1.ts"
        (tmp_path / "v.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        assert refusal(tmp_path / "v.m3u8") == "unreadable"
        server.shutdown()
    assert requests == []


def test_real_clips_have_as_many_frames_as_opencv_reads(shared):
    for path in sorted((shared / "clips").glob("*.m*")):
        capture, count = cv2.VideoCapture(str(path)), 0
        while capture.grab():
            count += 1
        found = times(Video(path))
        assert len(found) == count, path.name
        assert (np.diff(found) > 0).all(), path.name
