"""A small copy of a video that every browser plays, to go inside a page."""

import io
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import av
import cv2

from dembench.core.arrays import Pixels
from dembench.core.errors import InputError
from dembench.core.progress import progress_bar
from dembench.curation.video.source import Video

# With these, a page stays under about 250 MB.
MAX_FRAMES, MAX_SECONDS = 54_000, 1800

_LONGER_SIDE = 640
_TICK = Fraction(1, 90_000)
# Without B-frames the file needs no edit list, so browsers agree on each frame's time.
_OPTIONS = {"crf": "26", "preset": "superfast", "bf": "0", "g": "60"}


@dataclass(frozen=True)
class Preview:
    mp4: bytes  # H.264, upright, with no sound and no metadata
    origin: float  # the time in the video at which it starts


def make_preview(video: Video, *, threads: int = 0, progress: bool) -> Preview:
    declared = video.estimated_frames()
    if video.start is None and video.end is None:
        _refuse_long(video, declared or 0, 0)
    file, tick = io.BytesIO(), -1
    with (
        closing(video.pictures(threads)) as pictures,
        av.open(file, "w", "mp4") as container,
        progress_bar("Copying", declared, show=progress) as advance,
    ):
        first = next(pictures)
        scale = min(1, _LONGER_SIDE / max(first.view.width, first.view.height))
        width, height = (
            2 * max(1, round(side * scale / 2)) for side in (first.view.width, first.view.height)
        )
        track = container.add_stream("libx264", 30, _OPTIONS, width=width, height=height, time_base=_TICK)
        track.cctx.thread_count = threads
        for count, picture in enumerate(chain([first], pictures), start=1):
            _refuse_long(video, count, picture.time - first.time)
            rgb: Pixels = cv2.resize(picture.rgb(), (width, height), interpolation=cv2.INTER_AREA)
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            tick = max(tick + 1, round((picture.time - first.time) / _TICK))
            frame.pts, frame.time_base = tick, _TICK
            container.mux(track.encode(frame))
            advance()
        container.mux(track.encode())
    return Preview(file.getvalue(), first.time)


def _refuse_long(video: Video, frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise InputError(
            f"{video.path} is too long for one page, which holds {MAX_SECONDS // 60} minutes and "
            f"{MAX_FRAMES:,} frames. Choose a part with --start and --end."
        )
