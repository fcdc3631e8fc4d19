"""Opening a video file, and what it declares about itself."""

from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from dembench.curation.video.faults import VideoError
from dembench.curation.video.limits import DECODER_OPTIONS, refuse_oversized

# A file can be a playlist of other addresses. These keep FFmpeg to the file itself.
_CONTAINERS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,flv,asf,ogg,mxf,nut,dv,ivf,h264,hevc,obu,yuv4mpegpipe,gif"
)
_AUDIO_FILES = "wav,mp3,flac,aac,aiff"  # opened so that they get the right reason
_OPEN_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": f"{_CONTAINERS},{_AUDIO_FILES}"}


def origin_seconds(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def declared_seconds(container: InputContainer) -> float:
    """The declared length. Matroska declares when its clock ends instead."""
    declared = (container.duration or 0) / av.time_base
    return (
        max(0, declared - origin_seconds(container))
        if container.format.name.startswith("matroska")
        else declared
    )


def open_file(path: Path, kind: str = "video") -> InputContainer:
    if not path.is_file():
        raise VideoError(path, "missing", "There is no such file. Check the path.")
    if path.stat().st_size == 0:
        raise VideoError(path, "empty", "The file is empty. Copy or download it again.")
    try:
        return av.open(f"file:{path}", options=_OPEN_OPTIONS | DECODER_OPTIONS)
    except OSError as error:
        raise VideoError(path, "unreadable", f"The file cannot be read: {error.strerror}.") from None
    except av.FFmpegError:
        with path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":  # an MP4 usually keeps its index at the very end
                raise truncated(path, "its index is missing or damaged") from None
        raise VideoError(path, "unreadable", f"This is not a {kind} file. Check what it holds.") from None


def video_stream(path: Path, container: InputContainer) -> VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not moving:
        raise VideoError(path, "no_video", "The file has no video track. Get a copy with the picture.")
    stream = moving[0]
    if stream.cctx is None:
        raise VideoError(path, "unreadable", "Its video codec is unknown. Convert it to H.264.")
    refuse_oversized(path, size=(stream.cctx.width, stream.cctx.height), seconds=declared_seconds(container))
    last = stream.index_entries[-1] if len(stream.index_entries) else None
    if last is not None and last.pos + last.size > path.stat().st_size:
        raise truncated(path, "its index points past its end")
    return stream


def truncated(path: Path, evidence: str) -> VideoError:
    return VideoError(path, "truncated", f"The file is cut short: {evidence}. Copy or download it again.")
