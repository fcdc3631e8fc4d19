"""`view`: one offline page for a video."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dembench.baselines.viewing.analysis import Judgement, analysis, judge_track, score_wording
from dembench.baselines.viewing.page import mesh_edges, packed, packed_mesh, view_page
from dembench.baselines.viewing.preview import make_preview
from dembench.baselines.viewing.scoring import Score, Scorer
from dembench.baselines.viewing.settings import ViewSettings
from dembench.core.errors import InputError
from dembench.core.files import PathLike, atomic_writer
from dembench.core.parallel import worker_count
from dembench.core.settings import check_settings
from dembench.core.stream import Span, Stream, StreamFile
from dembench.curation.gate.probe import Probe
from dembench.curation.tracking.head_pose import POSE_CHANNELS
from dembench.curation.tracking.track_file import track_watched
from dembench.curation.video.source import Video


@dataclass(frozen=True)
class View:
    page: Path
    seconds: float
    spans: tuple[Span, ...]  # the usable ones
    gated: tuple[tuple[float, float, str], ...]  # the rest: start, end and a reason code
    score: Score | None  # None without a run
    synthetic: bool  # whether the run was fitted on synthetic data
    summary: tuple[str, ...]


def view(
    video: PathLike,
    out: PathLike,
    *,
    run: PathLike | None = None,
    fold: int = 0,
    start: float | None = None,
    end: float | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> View:
    """Write a page that holds the video, its mesh, its traces and, given a run, its model's score."""
    chosen, page, cores = check_settings(ViewSettings, settings), Path(out), worker_count(jobs)
    source = chosen_video(video, start, end, chosen)
    if page.suffix.lower() != ".html":
        raise InputError(f"{page} does not end in .html. Name the page to write, such as view.html.")
    scorer = None if run is None else Scorer.of(run, fold)
    source.estimated_frames()  # refuses most bad files before a folder is made for the page
    with atomic_writer(page) as file, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        preview, track = make_preview(source, threads=cores, progress=progress), Path(scratch) / "track.npz"
        tracked, noted = track_watched(source, track, Probe, jobs=cores, progress=progress)
        judgement = judge_track(track, noted, chosen.gate, scorer, _raw_streams(source))
        data = _page_data(track, judgement, scorer)
        file.write(view_page(source.path.resolve().name, preview, scorer, data).encode())
    spans, gated = judgement.verdict.spans, judgement.verdict.unusable
    summary = [f"The gate keeps {sum(to - since for since, to in spans):.1f} of {tracked.seconds:.1f} s."]
    if judgement.score and scorer:
        summary.append("{}: {}. {}".format(*score_wording(judgement.score, scorer.name)))
    if synthetic := bool(scorer and scorer.synthetic):
        summary.append("The model was fitted on synthetic data, and says nothing about real people.")
    return View(page, tracked.seconds, spans, gated, judgement.score, synthetic, tuple(summary))


def chosen_video(path: PathLike, start: float | None, end: float | None, settings: ViewSettings) -> Video:
    if not 0 <= (start or 0) < (math.inf if end is None else end):
        raise InputError("--start and --end are seconds from 0, and the start must come first.")
    return Video(Path(path), start, end, settings.folder_fps)


def _raw_streams(video: Video) -> dict[str, StreamFile]:
    """For models that read more than the track."""
    whole = video.start is None and video.end is None
    window = None if whole else (video.start or 0, math.inf if video.end is None else video.end)
    path, options = str(video.path.absolute()), {"fps": video.folder_fps}
    return {
        name: StreamFile(path, format=name, window=window, options=options) for name in ("video", "audio")
    }


def _page_data(track: Path, judgement: Judgement, scorer: Scorer | None) -> dict[str, Any]:
    with np.load(track) as arrays:
        time, valid, points, angles, sizes = map(
            arrays.__getitem__, ("time", "valid", "landmarks", "pose", "size")
        )
    landmarks, pose = Stream(points, time, valid, ("x", "y", "z")), Stream(angles, time, valid, POSE_CHANNELS)
    frontal = np.nan_to_num(np.abs(angles[:, :2]).sum(axis=1), nan=np.inf).argmin()
    return {
        "times": packed(time, "<f8"),
        "mesh": packed_mesh(points, sizes),
        "edges": mesh_edges(points[frontal]) if valid[frontal] else [],
        "analysis": analysis(landmarks, pose, judgement, scorer),
    }
