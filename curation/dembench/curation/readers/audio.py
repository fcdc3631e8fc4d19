"""The sound of an audio or video file, mixed to one channel at the file's own rate."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import rows_within
from dembench.curation.video.limits import MAX_SECONDS, refuse_oversized
from dembench.curation.video.opening import declared_seconds, open_file, origin_seconds, truncated

# In these, a timestamp counts samples and a packet decodes alone. Any other is decoded from its beginning,
# since a seek would land a few samples off or change the decoder's state.
_EXACT_SEEKS = ("wav", "aiff", "flac")
_GAP_SECONDS = 0.1  # a smaller jump in the timestamps is their rounding
_MISSING_END_SECONDS = 0.5


def read_audio(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    """Sample `i` is at `i / rate` on the video's clock. Where sound was lost, samples are 0 and invalid."""
    with open_file(path, "sound or video") as container:
        track = next(iter(container.streams.audio), None)
        if track is None or track.codec_context is None or not track.rate:
            raise InputError(f"{path} has no sound track that can be decoded. Get a copy with the sound.")
        refuse_oversized(path, seconds=declared_seconds(container))
        rate = track.rate
        rows = rows_within(file.window, MAX_SECONDS * rate, rate)
        parts = []
        for at, samples in _pieces(path, container, track, rows):
            if len(part := samples[max(0, rows.start - at) : rows.stop - at]):
                parts.append((max(at, rows.start), part))
    if not parts:
        raise InputError(f"{path} has no sound{' between start and end' if file.window else ''}. Check it.")
    first, stop = parts[0][0], parts[-1][0] + len(parts[-1][1])
    values, valid = np.zeros((stop - first, 1), np.float32), np.zeros(stop - first, bool)
    for at, part in parts:
        place = slice(at - first, at - first + len(part))
        values[place, 0], valid[place] = part, True
    times = np.arange(first, stop, dtype=float)
    times /= rate
    return Stream(values, times, valid, ("amplitude",))


def _pieces(
    path: Path, container: InputContainer, track: av.AudioStream, rows: range
) -> Iterator[tuple[int, Floats]]:
    """Each decoded frame that reaches these rows, with the row of its first sample."""
    rate, origin, tick = track.rate, origin_seconds(container), float(track.time_base or 0)
    to_floats = av.AudioResampler("flt")
    at, cut_off = None, False
    try:
        seekable = container.format.name in _EXACT_SEEKS and track.codec.name.startswith(("pcm", "flac"))
        if seekable and (target := min(rows.start / rate, declared_seconds(container)) - 1) > 0:
            container.seek(int((origin + target) / tick), stream=track)
        for packet in container.demux(track):
            cut_off = packet.is_corrupt if packet.size else cut_off
            for frame in packet.decode():
                assert isinstance(frame, av.AudioFrame)
                stamped = (at or 0) if frame.pts is None else round((frame.pts * tick - origin) * rate)
                if at is None or stamped > at + _GAP_SECONDS * rate:
                    at = stamped
                if at >= rows.stop:
                    return
                if frame.rate != rate:
                    raise ValueError("its rate changes")
                if at + frame.samples > rows.start:
                    (floats,) = to_floats.resample(frame)
                    channels = floats.to_ndarray().reshape(frame.samples, -1)
                    yield at, channels @ np.full(channels.shape[1], 1 / channels.shape[1], np.float32)
                at += frame.samples
    except (av.FFmpegError, ValueError) as error:
        reason = error.strerror if isinstance(error, av.FFmpegError) else error
        raise InputError(f"{path}: its sound cannot be decoded ({reason}). Get a new copy.") from None
    declared = ((track.start_time or 0) + (track.duration or 0)) * tick - origin
    if container.format.name.startswith(("mov", *_EXACT_SEEKS)) and (
        cut_off or (at or 0) / rate < declared - _MISSING_END_SECONDS
    ):
        raise truncated(path, f"its sound breaks off at {(at or 0) / rate:.1f} s")
