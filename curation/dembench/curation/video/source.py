"""A video to read: a file or a folder of frames, whole or between two times."""

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from dembench.core.errors import InputError
from dembench.curation.video.container import declared_frames, read_file
from dembench.curation.video.faults import VideoError
from dembench.curation.video.folder import frame_files, frame_times, read_folder
from dembench.curation.video.frame_rate import FOLDER_FPS, MIN_FPS
from dembench.curation.video.limits import refuse_oversized
from dembench.curation.video.picture import Picture
from dembench.curation.video.seeking import keyframe_times

# Timestamps are fractions, and a span's bounds are decimals.
SLACK_SECONDS = 1e-6


@dataclass(frozen=True)
class Video:
    path: Path
    start: float | None = None  # seconds; the span includes `start` and excludes `end`
    end: float | None = None
    folder_fps: float = FOLDER_FPS  # the rate of a folder of frames; a file has its own timestamps

    def __post_init__(self) -> None:
        if not MIN_FPS <= self.folder_fps < math.inf:
            raise InputError(f"A frame rate of {self.folder_fps} is not possible. Give {MIN_FPS} or more.")

    def pictures(self, threads: int = 0, *, quantisers: bool = False) -> Generator[Picture]:
        """Decode in the order shown. With `threads` other than 1, decoding runs ahead of the consumer.

        `quantisers` makes the decoder keep what `Picture.quantiser` reads.
        """
        start = -math.inf if self.start is None else self.start - SLACK_SECONDS
        end = math.inf if self.end is None else self.end - SLACK_SECONDS
        if self.path.is_dir():
            source = read_folder(self.path, self.start or 0, self.folder_fps)
        else:
            source = read_file(self.path, self.start or 0, threads, quantisers)
        count = 0
        with closing(source):
            for picture in source:
                if picture.time >= end:
                    break
                if picture.time >= start:
                    count += 1
                    # Pixels that are not square are shown as more, and timestamps can outrun a declared end.
                    shown = picture.view.width, picture.view.height
                    refuse_oversized(self.path, size=shown, seconds=picture.time, frames=count)
                    yield picture
        if count == 0 and (self.start or self.end):
            raise VideoError(self.path, "empty", "No frame lies between start and end. Check both.")
        if count == 0:
            raise VideoError(self.path, "unreadable", "No frame could be decoded. Get a new copy.")

    def later_starts(self, count: int) -> list[Video]:
        """The same video from up to `count - 1` later starts, about evenly spaced."""
        if self.start or self.end:
            return []
        if self.path.is_dir():
            every = frame_times(frame_files(self.path), self.folder_fps)
            times = [every[len(every) * part // count] for part in range(1, count)]
        else:
            times = keyframe_times(self.path, count)
        return [replace(self, start=time) for time in times if time > 0]

    def estimated_frames(self) -> int | None:
        """How many frames the whole video says that it has."""
        return len(frame_files(self.path)) if self.path.is_dir() else declared_frames(self.path)
