"""How far each channel's activity moves when real clips are encoded again, and tracked again."""

import csv
import sys
import tempfile
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from microdynamics_faces import read_traces

from dembench.baselines.microdynamics import signals
from dembench.baselines.microdynamics.signals import CHANNELS, SignalSettings, trace_signals
from dembench.core import Stream
from dembench.curation import track

# Frames a second, size and CRF.
COPIES = {"15 fps": (15, 1, 18), "half size, CRF 32": (None, 0.5, 32), "both": (15, 0.5, 32)}


def encode(source: Path, target: Path, fps: int | None, size: float, crf: int) -> Path:
    """As ffmpeg's fps and scale filters do it."""
    with av.open(source) as given, av.open(target, "w") as made:
        video = given.streams.video[0]
        rate, graph = Fraction(fps or video.guessed_rate), av.filter.Graph()
        stream = made.add_stream("libx264", rate, {"crf": str(crf), "threads": "1"})
        stream.cctx.options |= {"preset": "veryfast" if crf < 20 else "medium"}
        stream.cctx.width, stream.cctx.height = (
            2 * round(side * size / 2) for side in (video.cctx.width, video.cctx.height)
        )
        steps = (
            ("fps", str(rate)),
            ("scale", f"{stream.cctx.width}:{stream.cctx.height}"),
            ("format", "yuv420p"),
        )
        nodes = (
            graph.add_buffer(template=video),
            *(graph.add(*step) for step in steps),
            graph.add("buffersink"),
        )
        graph.link_nodes(*nodes).configure()
        for frame in chain(given.decode(video), [None]):
            graph.push(frame)
            while True:
                try:
                    kept = graph.pull()
                except av.BlockingIOError, av.EOFError:
                    break
                kept.pict_type = av.video.frame.PictureType.NONE
                made.mux(stream.encode(kept))
        made.mux(stream.encode())
    return target


def copies_traced(clip: Path, folder: Path, copies: dict[str, tuple] = COPIES) -> list[Stream]:
    """The clip's own traces, then each copy's. Tracks that are in `folder` are reused."""
    found = []
    for number, copy in enumerate([None, *copies.values()]):
        if not (path := folder / f"{clip.stem}.{number}.npz").exists():
            track(encode(clip, folder / "copy.mp4", *copy) if copy else clip, path, jobs=1)
        found.append(read_traces(path))
    return found


def activity(traces: Stream) -> np.ndarray:
    found = trace_signals(traces, SignalSettings())
    return found.values[found.valid].mean(axis=0)


def changes(values: np.ndarray) -> np.ndarray:
    """From (clips, 1 + copies, channels). It is 0 from 0 to 0, and infinite from 0 to anything else."""
    gap = np.abs(values[:, 1:] - values[:, :1])
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gap == 0, 0, gap / values[:, :1])


def show(title: str, found: np.ndarray) -> None:
    print(f"{title}, {len(found)} clips")
    for name, row in zip(COPIES, np.median(found, axis=0), strict=True):
        print(f"  {name:18}", *(f"{value:7.1%}" for value in row))


def main(folder: Path) -> None:
    from measuring import CLIPS

    with (CLIPS / "clips.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["person"] != "-" and "noface" not in row["file"]]
    held = np.array([int(row["person"][1:]) % 2 == 0 and row["person"] != "p42" for row in rows])
    traces = [copies_traced(CLIPS / row["file"], folder) for row in rows]
    values = np.array([list(map(activity, each)) for each in traces])
    print(" " * 20, *(f"{name:>7}" for name in CHANNELS), "  median change")
    for title, chosen in ("All", held | ~held), ("Tuned on", ~held), ("Held out", held):
        show(title, changes(values)[chosen])
    show("With a blink", changes(values)[values[:, 0, 0] > 0])
    signals.NOISE_FLOOR, signals._MOUTH_CEILING = 0, 1e6
    show("With no floor or ceiling", changes(np.array([list(map(activity, each)) for each in traces])))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
