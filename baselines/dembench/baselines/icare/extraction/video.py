"""Everything that is taken from raw video, in one pass over its frames."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from dembench.baselines.icare.extraction.image_network import FACE_PIXELS, ImageNetwork
from dembench.baselines.icare.extraction.skeleton import CHANNELS, BodyFollower, skeleton_measures
from dembench.core.arrays import Booleans, Floats, Pixels
from dembench.core.stream import Stream
from dembench.curation.tracking.head_pose import POSE_CHANNELS
from dembench.curation.tracking.square import Square
from dembench.curation.tracking.tracker import TrackedFrame, track_pictures
from dembench.curation.video.picture import Picture
from dembench.curation.video.source import Video

_TIGHTER = 0.8  # than the tracker's square, since FER2013's faces fill their pictures


def watch(
    video: Video, *, skeleton: bool, network: ImageNetwork | None, face_rate: float
) -> dict[str, Stream]:
    """`landmarks` and `pose`, with `skeleton` if asked for, and `fc6` if there is a network."""
    body = BodyFollower() if skeleton else None
    frames: list[TrackedFrame] = []
    joints: list[Floats] = []
    chosen: dict[int, TrackedFrame] = {}  # for embedding: the first frame in each tick of `face_rate`

    def faces() -> Iterator[Pixels]:
        with closing(video.pictures(threads=1)) as pictures:
            for picture, frame in track_pictures(pictures):
                frames.append(frame)
                if body:
                    joints.append(body.follow(picture, frame.landmarks if frame.valid else None))
                tick = round((frame.time - frames[0].time) * face_rate)
                if network and chosen.setdefault(tick, frame) is frame and frame.valid:
                    yield face_picture(picture, frame.landmarks)

    streams = {}
    if network:
        embedded = network.embed(faces())
        times, valid = _clock(list(chosen.values()))
        values = np.zeros((len(times), network.width), embedded.dtype)
        values[valid] = embedded
        streams["fc6"] = Stream(values, times, valid, network.channels)
    else:
        deque(faces(), maxlen=0)
    times, valid = _clock(frames)
    if body:
        measures = skeleton_measures(np.array(joints))
        streams["skeleton"] = Stream(measures, times, np.isfinite(measures[:, -1]), CHANNELS)
    return streams | {
        "landmarks": Stream(np.array([frame.landmarks for frame in frames]), times, valid, ("x", "y", "z")),
        "pose": Stream(np.array([frame.pose for frame in frames]), times, valid, POSE_CHANNELS),
    }


def face_picture(picture: Picture, landmarks: Floats) -> Pixels:
    """The face with its eyes level."""
    square = Square.around_mesh(landmarks)
    return picture.crop(square._replace(side=_TIGHTER * square.side).to_shown(FACE_PIXELS), FACE_PIXELS)


def _clock(frames: list[TrackedFrame]) -> tuple[Floats, Booleans]:
    return np.array([frame.time for frame in frames]), np.array([frame.valid for frame in frames])
