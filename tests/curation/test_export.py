from fractions import Fraction

import av
import numpy as np
import pytest
from releases import SHORT, clip_list, faces
from videos import face_frames, write

from dembench.curation import Video, curate, export_clips
from dembench.curation.video.export import export_span


def stored(video):
    return [(picture.time, picture.frame.to_ndarray()) for picture in video.pictures()]


@pytest.mark.parametrize(
    "extra",
    [{}, {"rotation": 90}, {"aspect": Fraction(4, 3)}, {"times": np.cumsum([0.02, 0.07, 0.03] * 20) - 0.02}],
    ids=["plain", "rotated", "anamorphic", "variable rate"],
)
def test_a_lossless_span_has_exactly_its_frames_and_no_packet_more(tmp_path, extra):
    span = Video(write(tmp_path / "v.mp4", face_frames(60), **extra), 0.9, 1.58)
    count, clip = export_span(span, tmp_path / "clip.mp4", lossless=True), Video(tmp_path / "clip.mp4")
    (times, frames), (new_times, new_frames) = (zip(*stored(video), strict=True) for video in (span, clip))
    assert count == len(frames) in (17, 18)
    np.testing.assert_array_equal(new_frames, frames)
    np.testing.assert_allclose(new_times, np.subtract(times, times[0]), atol=1e-4)
    assert next(clip.pictures()).view.to_stored == next(span.pictures()).view.to_stored
    with av.open(clip.path) as container:
        assert sum(packet.size > 0 for packet in container.demux()) == count


def test_the_sound_is_that_of_the_span_and_the_metadata_is_gone(tmp_path):
    time = np.arange(3 * 16000) / 16000
    tone = (np.sin(2 * np.pi * np.where((time >= 1) & (time < 2), 1000, 300) * time) * 9000).astype(np.int16)
    with av.open(tmp_path / "v.mkv", "w") as container:
        container.metadata["title"] = "A private title"
        picture, sound = (
            container.add_stream("libx264", 25),
            container.add_stream("flac", 16000, layout="mono"),
        )
        picture.cctx.width, picture.cctx.height = 320, 240
        for rgb in face_frames(75):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        samples = av.AudioFrame.from_ndarray(tone[None], format="s16", layout="mono")
        samples.sample_rate, samples.pts = 16000, 0
        container.mux(picture.encode() + sound.encode(samples) + sound.encode())
    export_span(Video(tmp_path / "v.mkv", 1, 2), tmp_path / "clip.mp4")
    with av.open(tmp_path / "clip.mp4") as container:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    power = np.abs(np.fft.rfft(heard[:48000])) ** 2
    assert len(heard) == pytest.approx(48000, abs=1024)
    assert power[950:1050].sum() > 0.995 * power.sum()
    assert b"private" not in (tmp_path / "clip.mp4").read_bytes()


def test_one_lost_video_does_not_stop_the_export(tmp_path):
    rows = [f"{row},../{at}" for at, row in enumerate(faces(tmp_path, 2))]
    release = curate(
        clip_list(tmp_path, *rows, header="source,label,subject,id"), tmp_path / "out", settings=SHORT
    )
    (tmp_path / "0.mp4").unlink()
    done = export_clips(release, tmp_path / "clips")
    assert "no such file" in done.failed["../0"]
    assert done.files["../1"].parent == tmp_path / "clips" / "clips"
    assert len(stored(Video(done.files["../1"]))) == 10
