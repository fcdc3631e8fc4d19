"""The sound of an audio or video file, mixed to one channel at the file's own rate."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.limits import MAX_SECONDS, refuse_over
from dembench.core.stream import Stream, StreamFile
from dembench.curation.readers.clock import rows_within
from dembench.curation.video.container import packets_of
from dembench.curation.video.limits import refuse_oversized
from dembench.curation.video.opening import declared_seconds, open_file, origin_seconds
from dembench.curation.video.seeking import INDEXED

MAX_RATE = 768_000
MAX_SAMPLES = 2**29  # read at once: three hours at 48 kHz
MAX_LOST_SECONDS = 600
_SHORTER = "Read a part of it, or lower its sample rate."
# In these, a timestamp counts samples and a packet decodes alone. Any other is decoded from its beginning,
# since a seek would land a few samples off or change the decoder's state.
_EXACT_SEEKS = ("wav", "aiff", "flac")
_UNKNOWN_BYTES = 0x7FFFF000  # from here up, a WAV's size is what a writer to a pipe puts in its place
_GAP_SECONDS = 0.1  # a smaller jump in the timestamps is their rounding


def read_audio(path: Path, file: StreamFile, cache: Path | None) -> Stream:
    """Sample `i` is at `i / rate` on the video's clock. Where sound was lost, samples are 0 and invalid."""
    with open_file(path, "sound or video") as container:
        track = next(iter(container.streams.audio), None)
        if track is None or track.cctx is None or not track.cctx.rate:
            raise InputError(f"{path} has no sound track that can be decoded. Get a copy with the sound.")
        refuse_oversized(path, seconds=declared_seconds(container))
        rate = track.cctx.rate
        refuse_over(path, rate, MAX_RATE, "samples a second")
        declared = rows_within(file.window, int(declared_seconds(container) * rate), rate)
        refuse_over(path, len(declared), MAX_SAMPLES, "samples", _SHORTER)
        rows = rows_within(file.window, MAX_SECONDS * rate, rate)
        parts: list[tuple[int, Floats]] = []
        heard = 0
        for at, samples in _pieces(path, container, track, rows):
            if len(part := samples[max(0, rows.start - at) : rows.stop - at]):
                parts.append((max(at, rows.start), part))
                heard, spanned = heard + len(part), parts[-1][0] + len(part) - parts[0][0]
                refuse_over(path, (spanned - heard) / rate, MAX_LOST_SECONDS, "seconds of lost sound")
                refuse_over(path, spanned, MAX_SAMPLES, "samples", _SHORTER)
    if not parts:
        raise InputError(f"{path} has no sound{' between start and end' if file.window else ''}. Check it.")
    first, stop = parts[0][0], parts[-1][0] + len(parts[-1][1])
    values, valid = np.zeros((stop - first, 1), np.float32), np.zeros(stop - first, bool)
    for at, part in parts:
        place = slice(at - first, at - first + len(part))
        valid[place] = np.isfinite(part)
        np.copyto(values[place, 0], part, where=valid[place])
    times = np.arange(first, stop, dtype=float)
    times /= rate
    return Stream(values, times, valid, ("amplitude",))


def _pieces(
    path: Path, container: InputContainer, track: av.AudioStream, rows: range
) -> Iterator[tuple[int, Floats]]:
    """Each decoded frame that reaches these rows, with the row of its first sample."""
    rate, origin, tick = track.cctx.rate, origin_seconds(container), float(track.time_base or 0)
    to_floats = av.AudioResampler("flt")
    at = None
    try:
        seekable = container.format.name in _EXACT_SEEKS and track.cctx.codec.name.startswith(("pcm", "flac"))
        if seekable and (target := min(rows.start / rate, declared_seconds(container)) - 1) > 0:
            container.seek(int((origin + target) / tick), stream=track)
        for packet in packets_of(path, container, track, check_end=_declares_length(path, container)):
            for frame in track.decode(packet):
                stamped = (at or 0) if frame.pts is None else round((frame.pts * tick - origin) * rate)
                if at is None or stamped > at + _GAP_SECONDS * rate:
                    at = stamped
                if at >= rows.stop:
                    return
                if frame.rate != rate:
                    raise ValueError("its rate changes")
                if at + frame.samples > rows.start:
                    (floats,) = to_floats.resample(frame)
                    channels = np.asarray(floats.to_ndarray(), np.float32).reshape(frame.samples, -1)
                    with np.errstate(all="ignore"):  # a file of floats can hold any
                        mixed = channels @ np.full(channels.shape[1], 1 / channels.shape[1], np.float32)
                    yield at, mixed
                at += frame.samples
    except (av.FFmpegError, ValueError) as error:
        reason = error.strerror if isinstance(error, av.FFmpegError) else error
        raise InputError(f"{path}: its sound cannot be decoded ({reason}). Get a new copy.") from None


def _declares_length(path: Path, container: InputContainer) -> bool:
    """FFmpeg only estimates the length of other formats, such as MP3."""
    if container.format.name == "wav":
        with path.open("rb") as file:
            size = file.read(4096).partition(b"data")[2][:4]
        return 0 < int.from_bytes(size, "little") < _UNKNOWN_BYTES
    return container.format.name.startswith((*_EXACT_SEEKS, *INDEXED))
