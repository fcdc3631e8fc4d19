"""One page's live frames: tracked as they come, and analysed over the last half minute."""

import math
import tempfile
import threading
from collections import deque
from pathlib import Path
from typing import Any

import av
import numpy as np

from dembench.baselines.viewing.analysis import Judgement, analysis, judge_track
from dembench.baselines.viewing.page import mesh_edges, packed_mesh
from dembench.baselines.viewing.scoring import Scorer
from dembench.core.errors import InputError
from dembench.core.stream import Stream
from dembench.curation.gate.probe import Noted, Probe
from dembench.curation.settings import GateSettings
from dembench.curation.tracking.head_pose import POSE_CHANNELS
from dembench.curation.tracking.tracker import TrackedFrame, Tracker
from dembench.curation.video.picture import Picture, View

KEPT_SECONDS = 30
MAX_PIXELS = 1920 * 1920

_JUDGE_EVERY_SECONDS = 1
_SHORTEST_STEP_SECONDS = 1 / 125  # a frame that comes sooner is not kept, which bounds the memory
_LATEST_SECONDS = 1e7


class Session:
    """`add` and `analysis` run in different threads, so that frames do not wait for the gate or the model."""

    def __init__(self, gate: GateSettings, scorer: Scorer | None) -> None:
        self._gate, self._scorer = gate, scorer
        self._tracker, self._probe = Tracker(), Probe()
        self._frames: deque[tuple[TrackedFrame, Noted]] = deque()
        self._tracking, self._analysing = threading.Lock(), threading.Lock()
        self._judged: tuple[TrackedFrame, Judgement] | None = None  # up to that frame
        self._edges_sent = False

    def add(self, jpeg: bytes, time: str) -> dict[str, Any]:
        """Track a frame, and return its mesh. A time before the last one starts the analysis afresh."""
        picture = _picture(jpeg, time)
        with self._tracking:
            step = picture.time - self._frames[-1][0].time if self._frames else math.inf
            if step < 0:
                self._frames.clear()
                self._probe = Probe()
            frame = self._tracker.track(picture)
            if not 0 <= step < _SHORTEST_STEP_SECONDS:
                self._frames.append((frame, self._probe(picture, frame)))
            while self._frames[0][0].time < frame.time - max(KEPT_SECONDS, 2 * self._gate.min_seconds):
                self._frames.popleft()
            answer: dict[str, Any] = {"mesh": packed_mesh(frame.landmarks[None], np.array([frame.size]))}
            if frame.valid and not self._edges_sent:
                answer["edges"], self._edges_sent = mesh_edges(frame.landmarks), True
        return answer

    def analysis(self) -> dict[str, Any]:
        with self._tracking:
            if not self._frames:
                raise InputError("No frame has come yet.")
            frames, noted = zip(*self._frames, strict=True)
        arrays: dict[str, Any] = {
            name: np.array([getattr(frame, name) for frame in frames])
            for name in ("time", "valid", "landmarks", "pose")
        }
        with self._analysing:
            judged = self._judged
            if (
                not judged
                or judged[0] not in frames
                or frames[-1].time - judged[0].time >= _JUDGE_EVERY_SECONDS
            ):
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                    np.savez(track := Path(scratch) / "track.npz", **arrays)
                    judged = frames[-1], judge_track(track, noted, self._gate, self._scorer, {})
                self._judged = judged
        landmarks = Stream(arrays["landmarks"], arrays["time"], arrays["valid"], ("x", "y", "z"))
        pose = Stream(arrays["pose"], arrays["time"], arrays["valid"], POSE_CHANNELS)
        return analysis(landmarks, pose, judged[1], self._scorer)

    def close(self) -> None:
        """Wait until no working file is left."""
        with self._analysing:
            self._judged = None


def _picture(jpeg: bytes, time: str) -> Picture:
    decoder = av.VideoCodecContext.create("mjpeg", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options, decoder.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
    try:
        (frame,) = decoder.decode(av.Packet(jpeg))
        if abs(float(time)) < _LATEST_SECONDS:
            return Picture(float(time), View.of(frame, 1), frame)
    except av.FFmpegError, ValueError:
        pass
    raise InputError(f"A frame must be a JPEG of up to {MAX_PIXELS:,} pixels, with its time in seconds.")
