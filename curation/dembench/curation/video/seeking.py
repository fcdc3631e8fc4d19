"""Places in a video file from which decoding can begin."""

from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from dembench.curation.video.opening import declared_seconds, open_file, origin_seconds, video_stream

INDEXED = ("mov", "matroska")


def keyframe_times(path: Path, count: int) -> list[float]:
    """Times from which decoding can begin at once, and which cut the file into about `count` equal parts."""
    with open_file(path) as container:
        stream = video_stream(path, container)
        origin, seconds = origin_seconds(container), declared_seconds(container)
        times = set()
        for part in range(1, count):
            wanted = origin + seconds * part / count
            around = [_keyframe(container, stream, wanted, backward=side) for side in (True, False)]
            if found := [time for time in around if time is not None]:
                times.add(min(found, key=lambda time: abs(time - wanted)) - origin)
        return sorted(times)


def seek_target(path: Path, time: float) -> float | None:
    """Where to seek so as to miss no frame from `time` on, or None to read from the beginning.

    MP4 indexes decoding times, so the keyframe "before" a time can be one that is shown after it.
    """
    with open_file(path) as container:
        stream = video_stream(path, container)
        for target in (time, time - 1):
            found = _keyframe(container, stream, target, backward=True)
            if found is not None and found <= time + 1e-6:
                return target
    return None


def is_seekable(path: Path) -> bool:
    """Whether decoding can begin anywhere but at the beginning."""
    with open_file(path) as container:
        return container.format.name.startswith(INDEXED)


def _keyframe(container: InputContainer, stream: VideoStream, time: float, *, backward: bool) -> float | None:
    """When the keyframe on one side of `time` is shown. Containers without an index would only guess."""
    if not container.format.name.startswith(INDEXED) or not stream.time_base:
        return None
    try:
        container.seek(round(time / stream.time_base), stream=stream, backward=backward)
        shown = next(container.demux(stream)).pts
    except av.FFmpegError:  # if the file is at fault, decoding meets that too and reports it
        return None
    return None if shown is None else float(shown * stream.time_base)
