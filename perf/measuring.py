"""What the scripts here share: test clips, and timing whole processes. They need Linux or macOS."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from pathlib import Path

import av

SHARED = Path(__file__).resolve().parents[2] / "shared"
CLIPS = SHARED / "data" / "clips"
PEER_PYTHON = SHARED / "peers" / "python"
DEMBENCH = Path(sys.executable).with_name("dembench")

if not SHARED.is_dir():
    sys.exit(f"This script needs the real clips and the peers in {SHARED}.")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def cost(*command: object) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"This command failed: {' '.join(map(str, command))}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(time.perf_counter() - began, used.ru_utime + used.ru_stime, peak)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(
        *(statistics.median(getattr(c, name) for c in costs) for name in ("wall", "cpu", "megabytes"))
    )


def looped_clip(source: Path, target: Path, seconds: float, height: int | None = None) -> Path:
    """Encode a clip as H.264 at CRF 23, and repeat it until it lasts `seconds` or more."""
    once = target.with_suffix(".once.mp4")
    with av.open(source) as given, av.open(once, "w") as made:
        video = given.streams.video[0]
        rate = Fraction(video.guessed_rate)
        stream = made.add_stream("libx264", rate, {"crf": "23"})
        stream.cctx.height = height or video.cctx.height
        stream.cctx.width = 2 * round(video.cctx.width * stream.cctx.height / video.cctx.height / 2)
        # As the ffmpeg command encodes. PyAV's default cuts frames into slices.
        stream.cctx.thread_type = "FRAME"
        for index, frame in enumerate(given.decode(video)):
            frame.pts, frame.time_base, frame.pict_type = index, 1 / rate, av.video.frame.PictureType.NONE
            made.mux(stream.encode(frame))
        made.mux(stream.encode())
    with av.open(once) as given, av.open(target, "w") as made:
        video = given.streams.video[0]
        stream = made.add_stream_from_template(video)
        for repeat in count():
            if repeat * video.duration * video.time_base >= seconds:
                break
            given.seek(0)
            for packet in given.demux(video):
                if packet.size:
                    packet.pts += repeat * video.duration
                    packet.dts += repeat * video.duration
                    packet.stream = stream
                    made.mux(packet)
    once.unlink()
    return target
