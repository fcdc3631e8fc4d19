"""Writing a span of a video as a file of its own.

It is encoded anew. Copying packets would be quicker, but keeps seconds of footage from before the cut.
"""

import heapq
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from dembench.core.files import atomic_writer
from dembench.curation.video.opening import open_file, origin_seconds
from dembench.curation.video.picture import Picture
from dembench.curation.video.source import Video

_TICK = Fraction(1, 90_000)
_SAMPLE_RATE = 48_000


def export_span(video: Video, target: Path, *, lossless: bool = False) -> int:
    """Write and count exactly the frames that tracking saw, with their sound and without any metadata."""
    with (
        closing(video.pictures()) as pictures,
        atomic_writer(target) as file,
        av.open(file, "w", "mp4") as container,
    ):
        first = next(pictures)
        picture_track = _picture_track(container, first, lossless)
        sound = _sound(video, first.time)
        first_sound = next(sound, None)
        sound_track = container.add_stream("aac", _SAMPLE_RATE, layout="stereo") if first_sound else None
        count, last_tick = 0, -1
        timed_pictures = ((picture.time - first.time, picture.frame) for picture in chain([first], pictures))
        timed_sound = chain([first_sound] if first_sound else [], sound)
        for time, frame in heapq.merge(timed_pictures, timed_sound, key=lambda timed: timed[0]):
            if isinstance(frame, av.VideoFrame):
                last_tick = frame.pts = max(last_tick + 1, round(time / _TICK))
                frame.time_base, frame.pict_type = _TICK, av.video.frame.PictureType.NONE
                container.mux(picture_track.encode(frame))
                count += 1
            elif sound_track and isinstance(frame, av.AudioFrame):
                container.mux(sound_track.encode(frame))
        container.mux(picture_track.encode())
        if sound_track:
            container.mux(sound_track.encode())
    return count


def _picture_track(container: av.container.OutputContainer, first: Picture, lossless: bool) -> av.VideoStream:
    frame = first.frame
    options = ({"qp": "0"} if lossless else {"crf": "16"}) | {"preset": "veryfast"}
    options["x264-params"] = "cpu-independent=1"  # with AVX-512, the same frames otherwise give varying files
    # The rate only gives the last frame a duration, since every frame has its own timestamp.
    track = container.add_stream("libx264", 30, options)
    codec = track.cctx
    codec.width, codec.height = frame.width, frame.height
    track.time_base = codec.time_base = _TICK
    supported = {each.name for each in codec.codec.video_formats or ()}
    odd = frame.width % 2 or frame.height % 2
    codec.pix_fmt = frame.format.name if frame.format.name in supported and not odd else "yuv444p"
    if not frame.format.is_rgb:
        codec.colorspace, codec.color_range = frame.colorspace, frame.color_range
    xx, xy, _, yx, yy, _ = first.view.to_stored
    codec.sample_aspect_ratio = Fraction(abs((yx + yy) / (xx + xy))).limit_denominator(1000)
    if display := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
        track.set_display_matrix(np.frombuffer(bytes(display), np.int32).tolist())
    return track


def _sound(video: Video, start: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """The samples from `start` to the span's end, each batch with its time from `start`."""
    if video.path.is_dir():
        return
    with open_file(video.path) as container:
        if not container.streams.audio or container.streams.audio[0].cctx is None:
            return
        zero = origin_seconds(container) + start
        wanted = math.inf if video.end is None else round((video.end - start) * _SAMPLE_RATE)
        resampler, written = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE), 0
        for packet in container.demux(container.streams.audio[0]):
            if packet.pts is not None and packet.pts * packet.time_base < zero - 1:
                continue
            with suppress(av.InvalidDataError):
                for frame in (each for whole in packet.decode() for each in resampler.resample(whole)):
                    at = written if frame.time is None else round((frame.time - zero) * _SAMPLE_RATE)
                    if at >= wanted:
                        return
                    # Containers round timestamps, so only a real gap or overlap breaks the count.
                    at = written if written and abs(at - written) < _SAMPLE_RATE / 50 else at
                    skipped = max(0, written - at)
                    samples = frame.to_ndarray()[:, skipped : int(min(wanted - at, frame.samples))]
                    if samples.size:
                        piece = av.AudioFrame.from_ndarray(
                            np.ascontiguousarray(samples, np.float32), "fltp", "stereo"
                        )
                        piece.sample_rate, piece.pts = _SAMPLE_RATE, at + skipped
                        piece.time_base = Fraction(1, _SAMPLE_RATE)
                        written = at + skipped + piece.samples
                        yield (at + skipped) / _SAMPLE_RATE, piece
