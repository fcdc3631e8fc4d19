"""Tracking a whole video into an .npz file, in constant memory."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from dembench.core.errors import InputError
from dembench.core.files import PathLike, atomic_writer
from dembench.core.parallel import worker_count
from dembench.core.progress import progress_bar
from dembench.core.stream import Span, StreamFile
from dembench.curation.tracking.head_pose import POSE_CHANNELS
from dembench.curation.tracking.mesh import LANDMARKS
from dembench.curation.tracking.relay import ROW, Watcher, track_in_relay
from dembench.curation.video.frame_rate import FOLDER_FPS
from dembench.curation.video.source import Video

# Raise this when the tracker's output changes, so that releases track their clips again.
TRACKER_VERSION = 1

# A frame that stays up longer than this is a hole in the video, not time with a face.
_LONGEST_FRAME_SECONDS = 0.5
_FRAMES_AT_ONCE = 2000


@dataclass(frozen=True)
class TrackSummary:
    frames: int
    face_frames: int
    seconds: float
    face_seconds: float
    fps: float  # the mean rate
    width: int  # of the first frame, upright
    height: int


def track(
    video: PathLike | Video,
    out: PathLike,
    *,
    fps: float = FOLDER_FPS,
    jobs: int | None = None,
    progress: bool = False,
) -> TrackSummary:
    """Write `landmarks`, `time`, `valid`, `pose` and `size` for every frame.

    The arrays are those of `track_frames`, whatever `jobs` is. `fps` is the rate of a folder of JPEG frames.
    """
    if not isinstance(video, Video):
        video = Video(Path(video), folder_fps=fps)
    out = Path(out)
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out} does not end in .npz. Name the file to write, such as track.npz.")
    return track_watched(video, out, None, jobs=jobs, progress=progress)[0]


def track_watched(
    video: Video, out: Path, new_watcher: Callable[[], Watcher] | None, *, jobs: int | None, progress: bool
) -> tuple[TrackSummary, list[Any]]:
    """As `track`, and also return what a watcher noted of each frame, in the same decode."""
    frames = video.estimated_frames()
    with (
        atomic_writer(out) as file,
        progress_bar("Tracking", frames, show=progress) as advance,
        track_in_relay(video, frames or 0, worker_count(jobs), out.parent, advance, new_watcher) as legs,
    ):
        rows = np.concatenate([leg.rows for leg in legs])
        _write_npz(file, rows, [leg.copy_landmarks for leg in legs])
    return _summarise(rows), [note for leg in legs for note in leg.noted]


def track_streams(path: str) -> dict[str, StreamFile]:
    """The streams in a file that `track` wrote."""
    return {
        "landmarks": StreamFile(path, "landmarks", ("x", "y", "z")),
        "pose": StreamFile(path, "pose", POSE_CHANNELS),
    }


def copy_spans(source: Path, target: Path, spans: Sequence[Span] | None) -> None:
    """Copy a track, with no face outside these spans, where it may be someone else's."""
    whole = track_streams(source.name)["landmarks"].open(source.parent)
    valid = whole.valid if spans is None else whole.within(spans).valid
    rows = np.empty(len(whole), ROW)
    with np.load(source) as arrays:
        for name in ROW.names or ():
            rows[name] = arrays[name]
    rows["valid"], rows["pose"][~valid] = valid, np.nan

    def copy_landmarks(member: IO[bytes]) -> None:
        for start in range(0, len(rows), _FRAMES_AT_ONCE):
            part = slice(start, start + _FRAMES_AT_ONCE)
            member.write(np.where(valid[part, None, None], whole.values[part], np.float32("nan")).tobytes())

    with atomic_writer(target) as file:
        _write_npz(file, rows, [copy_landmarks])


def _write_npz(file: IO[bytes], rows: np.ndarray, landmarks: Sequence[Callable[[IO[bytes]], None]]) -> None:
    # A bare ZipInfo has a fixed date, so the same track gives the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open(zipfile.ZipInfo("landmarks.npy"), "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), LANDMARKS, 3)}
            np.lib.format.write_array_header_1_0(member, header)
            for write in landmarks:
                write(member)
        for name in rows.dtype.names or ():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(rows[name]))


def _summarise(rows: np.ndarray) -> TrackSummary:
    steps = np.diff(rows["time"])
    shown_for = np.append(steps, np.median(steps) if steps.size else 0)
    seconds = float(shown_for.sum())
    return TrackSummary(
        frames=len(rows),
        face_frames=int(rows["valid"].sum()),
        seconds=round(seconds, 3),
        face_seconds=round(float(shown_for[rows["valid"]].clip(max=_LONGEST_FRAME_SECONDS).sum()), 3),
        fps=round(len(rows) / seconds, 3) if seconds else 0.0,
        width=int(rows["size"][0, 0]),
        height=int(rows["size"][0, 1]),
    )
