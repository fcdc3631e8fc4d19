"""Joining a picture and its sound, which sites serve apart, without an ffmpeg program."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from dembench.core.files import atomic_writer
from dembench.curation.video.opening import open_file, video_stream


def merge(video: Path, audio: Path, target: Path) -> None:
    """Copy the packets as they are into Matroska, which takes any codec."""
    with (
        open_file(video) as picture,
        open_file(audio) as sound,
        atomic_writer(target) as file,
        av.open(file, "w", "matroska") as merged,
    ):
        tracks: list[Iterator[Any]] = [picture.demux(video_stream(video, picture))]
        copies: dict[str, Any] = {
            "video": merged.add_stream_from_template(video_stream(video, picture), opaque=True)
        }
        for track in sound.streams.audio[:1]:
            tracks.append(sound.demux(track))
            copies["audio"] = merged.add_stream_from_template(track, opaque=True)
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0)):
            if packet.size:
                packet.stream = copies[packet.stream.type]
                merged.mux(packet)
