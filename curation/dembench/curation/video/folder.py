"""Pictures from a folder of numbered JPEG frames."""

import re
from collections.abc import Generator, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import av

from dembench.curation.video.faults import VideoError
from dembench.curation.video.limits import DECODER_OPTIONS, refuse_oversized
from dembench.curation.video.picture import Picture, View

_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")


def frame_files(folder: Path) -> list[Path]:
    """The folder's JPEG files in natural order, so that 2 comes before 10."""
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
    ]
    if not files:
        raise VideoError(folder, "empty", "The folder holds no JPEG frames. Name the folder that does.")
    refuse_oversized(folder, frames=len(files))
    return sorted(files, key=natural_key)


def frame_times(files: Sequence[Path], fps: float) -> list[float]:
    """Frames carry no time. Where their names count up by one, a number that is left out is a lost frame."""
    numbers = [int(match[1]) if (match := _LAST_NUMBER.search(path.stem)) else 0 for path in files]
    steps = [after - before for before, after in pairwise(numbers)]
    counting = all(step > 0 for step in steps) and 2 * steps.count(1) > len(steps)
    return [(number - numbers[0] if counting else index) / fps for index, number in enumerate(numbers)]


def read_folder(folder: Path, start: float, fps: float) -> Generator[Picture]:
    """Yield pictures from about `start`, leaving out any that are damaged."""
    files = frame_files(folder)
    times = frame_times(files, fps)
    refuse_oversized(folder, seconds=times[-1])
    timed = zip(files, times, strict=True)
    yield from read_frames((path, time) for path, time in timed if time >= start - 1 / fps)


def read_frames(timed: Iterable[tuple[Path, float]]) -> Generator[Picture]:
    """The picture in each of these files that is not damaged."""
    decoder = av.VideoCodecContext.create("mjpeg", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options = dict(DECODER_OPTIONS)
    for path, time in timed:
        try:
            refuse_oversized(path.parent, jpeg_bytes=path.stat().st_size)
            content = path.read_bytes()
            frames = decoder.decode(av.Packet(content)) if content else []
        except av.FFmpegError:
            continue
        except OSError as error:
            reason = f"{path.name} cannot be read: {error.strerror}."
            raise VideoError(path.parent, "unreadable", reason) from None
        for frame in frames:
            view = View.of(frame, float(decoder.sample_aspect_ratio or 1))
            refuse_oversized(path.parent, size=(view.width, view.height))
            yield Picture(time, view, frame)


def natural_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], path.name
