"""Landmarks and head pose of a video, which is tracked when they are first asked for."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from dembench.core.cache import cache_file, file_stamp, is_whole
from dembench.core.errors import InputError, suggestion
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.video import from_start, windowed_video
from dembench.curation.tracking.track_file import TRACKER_VERSION, track, track_streams
from dembench.curation.video.source import Video


def read_tracked(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    if file.array not in (names := track_streams("")):
        raise InputError(f"Tracking {path} gives no stream '{file.array}'. {suggestion(file.array, names)}")
    video = windowed_video(path, file)
    if not path.exists():
        raise InputError(f"{path} is missing. Restore it.")
    if cache is not None:
        key = file.path, file_stamp(path), file.window, video.folder_fps, TRACKER_VERSION
        with suppress(OSError):  # a release may be read-only
            return _kept(video, cache_file(cache, "tracks", key), file.array)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped file
        stream = _kept(video, Path(folder) / "track.npz", file.array)
        return replace(stream, values=np.array(stream.values))


def _kept(video: Video, kept: Path, name: str) -> Stream:
    if not is_whole(kept):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(kept.with_suffix(".lock")):
            if not is_whole(kept):  # another process may have tracked it meanwhile
                track(video, kept, jobs=1)
    stream = track_streams(kept.name)[name].open(kept.parent)
    return replace(stream, coordinates=from_start(video, stream.coordinates))
