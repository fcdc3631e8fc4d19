"""Test videos of a drawn face, in any format."""

from fractions import Fraction
from functools import cache

import av
import numpy as np

from dembench.curation import track_frames
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame

FPS = 25
LOSSLESS = {"qp": "0", "preset": "ultrafast"}


@cache
def face_frames(count=10, seed=0, size=(320, 240)):
    random = np.random.default_rng(seed)
    looks, scene = Looks.draw(random), Scene.draw(random, *size)
    motion = Motion.draw(random, Habits(), count / FPS, FPS)
    return tuple(draw_frame(looks, scene, motion, frame) for frame in range(count))


def blank_frames(count):
    return (np.full((240, 320, 3), 128, np.uint8),) * count


def write(path, frames, codec="libx264", pix_fmt="yuv420p", *, options=None, times=None, **extra):
    """`extra` holds colour (a matrix and a range), aspect, rotation, hflip and container options."""
    if options is None and codec == "libx264":
        options = {"crf": "12", "preset": "veryfast", "x264-params": "cpu-independent=1"}
    with av.open(path, "w", options=extra.get("container")) as container:
        stream = container.add_stream(codec, FPS, options)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pix_fmt
        stream.cctx.time_base = tick = Fraction(1, FPS if times is None else 1000)
        conversion = {}
        if "colour" in extra:
            matrix, stream.cctx.color_range = extra["colour"]
            stream.cctx.colorspace = matrix
            conversion = {"dst_colorspace": matrix, "dst_color_range": extra["colour"][1]}
        if "aspect" in extra:
            stream.cctx.sample_aspect_ratio = extra["aspect"]
        if "rotation" in extra:
            stream.set_display_rotation(extra["rotation"], hflip=extra.get("hflip", False))
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame = frame.reformat(format=pix_fmt, **conversion)
            frame.pts, frame.time_base = index if times is None else round(1000 * times[index]), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_audio(path):
    with av.open(path, "w") as container:
        stream = container.add_stream(container.default_audio_codec, 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16), format="s16", layout="mono")
        frame.sample_rate = 16000
        container.mux(stream.encode(frame) + stream.encode())
    return path


def cut_short(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    return path


def landmarks(video):
    return np.array([frame.landmarks for frame in track_frames(video)])


def error_percent(found, expected, points=slice(None)):
    """The median over frames of the mean landmark error, in % of the eye distance."""
    found, expected = found[..., :2], expected[..., :2]
    eye_distance = np.linalg.norm(expected[:, 33] - expected[:, 263], axis=1)
    return 100 * np.median(np.linalg.norm(found - expected, axis=2)[:, points].mean(axis=1) / eye_distance)
