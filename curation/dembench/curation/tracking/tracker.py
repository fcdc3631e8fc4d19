"""Following one face through a video."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.files import PathLike
from dembench.curation.tracking.detector import FAR, NEAR, Detector
from dembench.curation.tracking.head_pose import head_pose
from dembench.curation.tracking.mesh import LANDMARKS, Mesh
from dembench.curation.tracking.square import Square
from dembench.curation.video.frame_rate import FOLDER_FPS
from dembench.curation.video.picture import Picture
from dembench.curation.video.source import Video

_BATCH_FRAMES = 16
_BATCH_PIXELS = 20_000_000
# The far detector costs three times the near one, so it runs this often while a video shows nobody.
_FAR_SEARCHES_PER_SECOND = 4


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    time: float  # seconds
    size: tuple[int, int]  # width and height of the upright picture
    valid: bool  # whether it shows a face; if not, the arrays hold NaN
    landmarks: Floats  # (478, 3) in pixels of the upright picture; z is on the scale of x
    pose: Floats  # (6,); see head_pose.py


def track_frames(
    video: PathLike | Video, *, fps: float = FOLDER_FPS, threads: int = 0
) -> Iterator[TrackedFrame]:
    """Yield every frame of a video as it is tracked, in constant memory.

    `fps` is the rate of a folder of JPEG frames. `threads` decode ahead of the model; 0 suits the machine.
    """
    if not isinstance(video, Video):
        video = Video(Path(video), folder_fps=fps)
    for _, frame in track_pictures(video.pictures(threads)):
        yield frame


def track_pictures(source: Iterator[Picture]) -> Iterator[tuple[Picture, TrackedFrame]]:
    tracker = Tracker()
    # Decoder, model and pose each evict the others from the processor's cache, so each takes a few frames.
    for pictures in _batches(source):
        found = [tracker.follow(picture) for picture in pictures]
        yield from zip(pictures, list(map(_frame, pictures, found, strict=True)), strict=True)
        pictures.clear()


def _batches(pictures: Iterator[Picture]) -> Iterator[list[Picture]]:
    for first in pictures:
        more = min(_BATCH_FRAMES - 1, _BATCH_PIXELS // (first.view.width * first.view.height))
        yield [first, *islice(pictures, more)]


def _frame(picture: Picture, landmarks: Floats | None) -> TrackedFrame:
    size = picture.view.width, picture.view.height
    if landmarks is None:
        nothing = np.full((LANDMARKS, 3), np.nan, np.float32), np.full(6, np.nan, np.float32)
        return TrackedFrame(picture.time, size, False, *nothing)
    return TrackedFrame(picture.time, size, True, landmarks, head_pose(landmarks, *size))


class Tracker:
    """Look for the face where it was, and search the whole picture when it is not there.

    What it does next depends on the last frame alone. Each model loads at its first use.
    """

    def __init__(self) -> None:
        self._last: Square | None = None
        self._size = 0, 0
        self._far_search_slot: int | None = None

    @cached_property
    def _mesh(self) -> Mesh:
        return Mesh()

    @cached_property
    def _near(self) -> Detector:
        return Detector(NEAR)

    @cached_property
    def _far(self) -> Detector:
        return Detector(FAR)

    def track(self, picture: Picture) -> TrackedFrame:
        """For pictures that arrive one at a time."""
        return _frame(picture, self.follow(picture))

    def follow(self, picture: Picture) -> Floats | None:
        for square in self._places_to_look(picture):
            if square is not None and (landmarks := self._mesh.fit(picture, square)) is not None:
                self._last = Square.around_mesh(landmarks)
                return landmarks
        self._last = None
        return None

    def _places_to_look(self, picture: Picture) -> Iterator[Square | None]:
        size, slot = (picture.view.width, picture.view.height), int(picture.time * _FAR_SEARCHES_PER_SECOND)
        same_size, same_slot = size == self._size, slot == self._far_search_slot
        self._size, self._far_search_slot = size, slot
        if same_size:
            yield self._last
        yield self._near.find(picture)
        if self._last is not None or not same_slot:
            yield self._far.find(picture)
