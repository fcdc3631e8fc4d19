"""A video file or a folder of JPEG frames, as upright RGB pictures that are decoded when asked for."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from dembench.core.arrays import Floats, Integers, Pixels
from dembench.core.cache import cache_file, cached, file_stamp
from dembench.core.lazy import Box, LazyRows
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import frame_rate
from dembench.curation.video.container import packet_times
from dembench.curation.video.faults import VideoError
from dembench.curation.video.folder import frame_files, frame_times
from dembench.curation.video.seeking import is_seekable
from dembench.curation.video.source import SLACK_SECONDS, Video

# Decoding on costs less than a seek, up to about the distance between keyframes.
_SEEK_SECONDS = 10


def windowed_video(path: Path, file: StreamFile) -> Video:
    start, end = file.window or (None, None)
    return Video(path, start, end, frame_rate(path, file))


def from_start(video: Video, times: Floats) -> Floats:
    """A first frame that is a rounding error before the window begins with it."""
    return times if video.start is None else np.maximum(times, video.start)


def read_video(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    video = windowed_video(path, file)
    with closing(video.pictures(threads=1)) as pictures:
        first = next(pictures)
    times = _listed_times(video, first.time)
    if times is None:
        times = _decoded_times(video, file, cache)
    size = first.view.width, first.view.height
    values = LazyRows(_Frames(video, times, size), range(len(times)), (*size[::-1], 3), np.dtype(np.uint8))
    return Stream(values, from_start(video, times), np.ones(len(times), bool), ("red", "green", "blue"))


def _listed_times(video: Video, first: float) -> Floats | None:
    """The frames' times by their names or packets, where that can stand for decoding them."""
    if video.path.is_dir():
        times = np.array(frame_times(frame_files(video.path), video.folder_fps))
    else:
        times = np.array(packet_times(video.path, first, video.end))
    times = times[(times > first - SLACK_SECONDS) & (times < (video.end or np.inf) - SLACK_SECONDS)]
    if video.path.is_dir():
        return times
    if not len(times) or abs(times[0] - first) > SLACK_SECONDS or (np.diff(times) <= 0).any():
        return None
    # Only decoding the end shows a file that was cut short.
    ending = [picture.time for picture in replace(video, start=times[-2:][0]).pictures(threads=1)]
    return times if len(ending) == len(times[-2:]) else None


def _decoded_times(video: Video, file: StreamFile, cache: Path | None) -> Floats:
    def decode() -> dict[str, Floats]:
        return {"time": np.array([picture.time for picture in video.pictures()])}

    if cache is None:
        return decode()["time"]
    return cached(cache_file(cache, "frame-times", (file, file_stamp(video.path))), decode)["time"]


@dataclass(frozen=True, eq=False)
class _Frames:
    video: Video
    times: Floats
    size: tuple[int, int]  # of the first frame, to which any other size is scaled

    def __call__(self, rows: Integers, box: Box) -> Iterator[Pixels]:
        times = self.times[rows]
        leap = 1 if self.video.path.is_dir() else _SEEK_SECONDS if is_seekable(self.video.path) else np.inf
        for run in np.split(times, np.flatnonzero(np.diff(times) > leap) + 1):
            with closing(replace(self.video, start=run[0]).pictures()) as pictures:
                for time in run:
                    picture = next((each for each in pictures if each.time > time - SLACK_SECONDS), None)
                    if picture is None or picture.time > time + SLACK_SECONDS:
                        reason = f"The frame at {time:.3f} s is damaged. Get a new copy."
                        raise VideoError(self.video.path, "unreadable", reason)
                    rgb = picture.rgb()
                    yield (rgb if rgb.shape[1::-1] == self.size else cv2.resize(rgb, self.size))[box]
