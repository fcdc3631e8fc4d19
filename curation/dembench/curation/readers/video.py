"""A video file or a folder of JPEG frames, as upright RGB pictures that are decoded when asked for."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from dembench.core.arrays import Floats, Integers, Pixels
from dembench.core.cache import cache_file, cached, file_stamp
from dembench.core.lazy import Box, LazyRows
from dembench.core.limits import refuse_long
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import ALWAYS, frame_rate
from dembench.curation.video.container import packet_times
from dembench.curation.video.faults import VideoError
from dembench.curation.video.folder import frame_files, frame_times, read_frames
from dembench.curation.video.picture import Picture
from dembench.curation.video.seeking import is_seekable
from dembench.curation.video.source import SLACK_SECONDS, Video

# Decoding on costs less than a seek, up to about the distance between keyframes.
_SEEK_SECONDS = 10

type Pictures = Callable[[Integers], Iterator[Picture]]  # those of some rising rows


def windowed_video(path: Path, file: StreamFile) -> Video:
    start, end = file.window or (None, None)
    return Video(path, start, end, frame_rate(path, file))


def from_start(video: Video, times: Floats) -> Floats:
    """A first frame that is a rounding error before the window begins with it."""
    return times if video.start is None else np.maximum(times, video.start)


def read_video(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    video = windowed_video(path, file)
    pictures: Pictures
    if path.is_dir():
        files = frame_files(path)
        times = np.array(frame_times(files, video.folder_fps))
        window = slice(*np.searchsorted(times + SLACK_SECONDS, file.window or ALWAYS))
        files, times = files[window], times[window]
        first = next(read_frames(zip(files, times, strict=True)), None)
        if first is None:
            raise VideoError(path, "empty", "No frame between start and end can be decoded. Check both.")
        pictures = partial(_folder_pictures, files, times)
    else:
        with closing(video.pictures(threads=1)) as decoded:
            first = next(decoded)
        listed = _listed_times(video, first.time)
        times = _decoded_times(video, file, cache) if listed is None else listed
        pictures = partial(_file_pictures, video, times)
    refuse_long(path, times)
    size = first.view.width, first.view.height
    values = LazyRows(_Frames(pictures, size), range(len(times)), (*size[::-1], 3), np.dtype(np.uint8))
    return Stream(values, from_start(video, times), np.ones(len(times), bool), ("red", "green", "blue"))


@dataclass(frozen=True, eq=False)
class _Frames:
    pictures: Pictures
    size: tuple[int, int]  # of the first frame, to which any other size is scaled

    def __call__(self, rows: Integers, box: Box) -> Iterator[Pixels]:
        for picture in self.pictures(rows):
            rgb = picture.rgb()
            yield (rgb if rgb.shape[1::-1] == self.size else cv2.resize(rgb, self.size))[box]


def _listed_times(video: Video, first: float) -> Floats | None:
    """The frames' times by their packets, where that can stand for decoding them."""
    times = np.array(packet_times(video.path, first, video.end))
    times = times[(times > first - SLACK_SECONDS) & (times < (video.end or np.inf) - SLACK_SECONDS)]
    if not len(times) or abs(times[0] - first) > SLACK_SECONDS or (np.diff(times) <= 0).any():
        return None
    # Only decoding the end shows a file that was cut short.
    ending = [picture.time for picture in replace(video, start=times[-1]).pictures(threads=1)]
    return times if len(ending) == 1 else None


def _decoded_times(video: Video, file: StreamFile, cache: Path | None) -> Floats:
    def decode() -> dict[str, Floats]:
        return {"time": np.array([picture.time for picture in video.pictures()])}

    if cache is None:
        return decode()["time"]
    return cached(cache_file(cache, "frame-times", (file, file_stamp(video.path))), decode)["time"]


def _folder_pictures(files: list[Path], times: Floats, rows: Integers) -> Iterator[Picture]:
    pictures = read_frames((files[row], times[row]) for row in rows)
    for row in rows:
        picture = next(pictures, None)
        if picture is None or picture.time != times[row]:
            reason = f"{files[row].name} is damaged. Restore it, or delete it."
            raise VideoError(files[row].parent, "unreadable", reason)
        yield picture


def _file_pictures(video: Video, times: Floats, rows: Integers) -> Iterator[Picture]:
    leap = _SEEK_SECONDS if is_seekable(video.path) else np.inf
    for run in np.split(times[rows], np.flatnonzero(np.diff(times[rows]) > leap) + 1):
        with closing(replace(video, start=run[0]).pictures()) as pictures:
            for time in run:
                picture = next((each for each in pictures if each.time > time - SLACK_SECONDS), None)
                if picture is None or picture.time > time + SLACK_SECONDS:
                    reason = f"The frame at {time:.3f} s is damaged. Get a new copy."
                    raise VideoError(video.path, "unreadable", reason)
                yield picture
