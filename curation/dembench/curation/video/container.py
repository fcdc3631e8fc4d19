"""Pictures from a video file."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from dembench.curation.video.faults import VideoError
from dembench.curation.video.limits import DECODER_OPTIONS
from dembench.curation.video.opening import (
    declared_seconds,
    open_file,
    origin_seconds,
    truncated,
    video_stream,
)
from dembench.curation.video.picture import Picture, View
from dembench.curation.video.seeking import INDEXED, seek_target

_MISSING_END_SECONDS = 0.5
_RESTART_FRAMES = 5  # a shorter step back is one frame out of order
_NUDGE_SECONDS = 1e-4  # such a frame is shown just after the one before it


def read_file(path: Path, start: float, threads: int, quantisers: bool) -> Generator[Picture]:
    """Yield pictures from some time at or before `start`. Time 0 is where a player starts the file."""
    with open_file(path) as container:
        stream = video_stream(path, container)
        stream.cctx.options = dict(DECODER_OPTIONS)
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
        if quantisers and stream.cctx.name == "h264":
            stream.cctx.options["export_side_data"] = "venc_params"
            # With a thread for each frame, FFmpeg can export a frame's quantisers before it has read them.
            stream.cctx.thread_type = "SLICE"
        origin = origin_seconds(container)
        if start > 0 and (target := seek_target(path, origin + start)) is not None:
            container.seek(round(target / (stream.time_base or 1)), stream=stream)
        size, view = None, None
        for time, frame in _timed(_frames(path, container, stream), stream, origin):
            if view is None or size != (frame.width, frame.height):
                # The container's pixel aspect is that of the first size; the decoder knows any later one.
                aspect = (stream if view is None else stream.cctx).sample_aspect_ratio
                size, view = (frame.width, frame.height), View.of(frame, float(aspect or 1))
            yield Picture(time, view, frame)


def declared_frames(path: Path) -> int | None:
    with open_file(path) as container:
        stream = video_stream(path, container)
        return stream.frames or round(declared_seconds(container) * (stream.guessed_rate or 0)) or None


def packet_times(path: Path, start: float, end: float | None) -> list[float]:
    """When the frames from about `start` to about `end` are shown. Empty where only decoding would tell."""
    with open_file(path) as container:
        stream = video_stream(path, container)
        # VP8 gives packets of their own to frames that are never shown.
        if not container.format.name.startswith(INDEXED) or stream.cctx.name == "vp8":
            return []
        origin, tick, times = origin_seconds(container), float(stream.time_base or 0), []
        try:
            if start > 0 and (target := seek_target(path, origin + start)) is not None:
                container.seek(round(target / (tick or 1)), stream=stream)
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    if packet.pts is None:
                        return []
                    times.append(packet.pts * tick - origin)
                    if end is not None and packet.dts is not None and packet.dts * tick - origin > end:
                        break
        except av.FFmpegError:  # decoding meets that too, and reports it
            return []
        return sorted(times)


def packets_of(
    path: Path, container: InputContainer, stream: av.stream.Stream, *, check_end: bool = True
) -> Iterator[Any]:
    """One track's packets. After the last, refuse a file that ends early."""
    end, cut_off = 0.0, False
    ticks = [float(track.time_base or 0) for track in container.streams]
    for packet in container.demux():  # every track, since the declared duration is the longest one's
        if packet.pts is not None:
            end = max(end, (packet.pts + (packet.duration or 0)) * ticks[packet.stream_index])
        if packet.size:
            cut_off = packet.is_corrupt
        if packet.stream is stream:
            yield packet
    declared = (container.duration or 0) / av.time_base
    if check_end and 0 < end < declared - _MISSING_END_SECONDS:
        raise truncated(path, f"it ends at {end:.1f} s of {declared:.1f} s")
    if check_end and cut_off:
        raise truncated(path, "it ends in the middle of a frame")


def _frames(path: Path, container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Decode past a damaged packet, as players do."""
    try:
        for packet in packets_of(path, container, stream):
            with suppress(av.InvalidDataError):
                yield from stream.decode(packet)
    except av.FFmpegError as error:
        raise VideoError(path, "unreadable", f"Decoding failed: {error.strerror}. Get a new copy.") from None


def _timed(
    frames: Iterator[av.VideoFrame], stream: VideoStream, origin: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Give frames their own timestamps, always rising. Where they are absent, go on at the nominal rate."""
    period, tick = 1 / float(stream.guessed_rate or 25), float(stream.time_base or 0)
    # AVI stores decoding times only, and FFmpeg's guess at the others is out of order with B-frames.
    in_decoding_order = stream.container.format.name == "avi"
    # Broadcast-style streams can be joined end to end, and then their clock starts again.
    may_restart = av.format.Flags.ts_discont in av.format.Flags(stream.container.format.flags)
    time, offset = -period, -origin
    for index, frame in enumerate(frames):
        stamp = frame.dts if in_decoding_order else frame.pts
        if stamp is None:
            time += period
        else:
            restarted = may_restart and stamp * tick + offset < time - _RESTART_FRAMES * period
            if restarted or (in_decoding_order and index == 0):
                offset = time + period - stamp * tick
            time = max(stamp * tick + offset, time + _NUDGE_SECONDS)
        yield time, frame
