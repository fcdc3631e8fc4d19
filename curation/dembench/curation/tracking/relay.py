"""Tracking one video on several cores, with exactly the result of tracking it on one.

Each frame's crop comes from the frame before, so frames cannot be shared out. Instead, runners start at
evenly spaced points. Each goes on into the next one's stretch until both report the very same landmarks for
a frame, which takes about a second of video. From there on they would agree, so it hands over. If they never
agree, as when they follow different people, it carries on and the other's work is dropped.
"""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from dembench.curation.tracking.mesh import LANDMARKS
from dembench.curation.tracking.tracker import TrackedFrame, track_pictures
from dembench.curation.video.picture import Picture
from dembench.curation.video.source import Video

# Notes something of each frame while its pixels are at hand, from that frame and the one before alone.
type Watcher = Callable[[Picture, TrackedFrame], Any]

_MIN_FRAMES_PER_RUNNER = 300
_MAX_RUNNERS = 3  # each has a decoder and models of its own, and memory is to stay under 400 MB at 1080p
_HANDOVER_FRAMES = 2000  # how far into its stretch a runner can be handed over to

# Every field of a tracked frame but the landmarks, which are the bulk and wait on disk.
ROW = np.dtype([("time", "<f8"), ("valid", "?"), ("pose", "<f4", 6), ("size", "<i4", 2)])
_LANDMARK_BYTES = LANDMARKS * 3 * 4


@dataclass(frozen=True, eq=False)
class Leg:
    """Consecutive frames from one runner: its last `len(rows)`, after the `skipped` that another covered."""

    rows: np.ndarray
    landmarks: IO[bytes]
    skipped: int
    noted: list[Any]

    def copy_landmarks(self, target: IO[bytes]) -> None:
        self.landmarks.seek(self.skipped * _LANDMARK_BYTES)
        shutil.copyfileobj(self.landmarks, target, 2**20)


@contextmanager
def track_in_relay(
    video: Video,
    frames: int,
    cores: int,
    scratch: Path,
    advance: Callable[[], None],
    new_watcher: Callable[[], Watcher] | None,
) -> Iterator[list[Leg]]:
    """Yield the legs that make up a video of about `frames` frames."""
    wanted = min(cores, _MAX_RUNNERS, frames // _MIN_FRAMES_PER_RUNNER)
    stretches = [video, *(video.later_starts(wanted) if wanted > 1 else [])]
    # A lone runner keeps a second core busy best with a few frames being decoded ahead.
    decoder_threads = 4 if len(stretches) == 1 and cores > 1 else min(2, cores // len(stretches))
    race = _Race(decoder_threads, advance, new_watcher)
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for _ in stretches]
        with ThreadPoolExecutor(len(stretches)) as threads:
            try:
                runs = [
                    threads.submit(race.run, at, stretch, files[at]) for at, stretch in enumerate(stretches)
                ]
                legs = []
                handover: tuple[int, int] | None = 0, 0
                while handover is not None:
                    runner, skipped = handover
                    rows, noted = runs[runner].result()
                    legs.append(Leg(rows[skipped:], files[runner], skipped, noted[skipped:]))
                    handover = race.handovers.get(runner)
            finally:
                race.over.set()
        yield legs


@dataclass
class _Race:
    decoder_threads: int
    advance: Callable[[], None]
    new_watcher: Callable[[], Watcher] | None
    over: threading.Event = field(default_factory=threading.Event)
    # Values are a runner and the index of a frame in its stretch.
    offers: dict[tuple[float, int], tuple[int, int]] = field(default_factory=dict)
    handovers: dict[int, tuple[int, int]] = field(default_factory=dict)

    def run(self, runner: int, stretch: Video, landmarks: IO[bytes]) -> tuple[np.ndarray, list[Any]]:
        noted: list[Any] = []
        return np.fromiter(self._rows(runner, stretch, landmarks, noted), ROW), noted

    def _rows(
        self, runner: int, stretch: Video, landmarks: IO[bytes], noted: list[Any]
    ) -> Iterator[tuple[Any, ...]]:
        watch = self.new_watcher and self.new_watcher()
        pictures = stretch.pictures(self.decoder_threads, quantisers=watch is not None)
        for index, (picture, frame) in enumerate(track_pictures(pictures)):
            content = frame.landmarks.tobytes()
            result = frame.time, hash(content)
            offer = self.offers.get(result)
            if offer is not None and offer[0] > runner:
                self.handovers[runner] = offer
                return
            if self.over.is_set():
                return
            if runner > 0 and 0 < index < _HANDOVER_FRAMES:  # a watcher needs the frame before
                self.offers[result] = runner, index
            landmarks.write(content)
            if watch:
                noted.append(watch(picture, frame))
            self.advance()
            yield frame.time, frame.valid, frame.pose, frame.size
