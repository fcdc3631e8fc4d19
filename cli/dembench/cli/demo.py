"""`demo`: the whole flow on a synthetic cohort."""

from dataclasses import dataclass
from pathlib import Path

from dembench.benchmark import Run, run
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.release import Release
from dembench.curation import curate, synth_clips
from dembench.leaderboards import Site, build_site, init_board, submit

MODEL = "microdynamics-rf"


@dataclass(frozen=True)
class Demo:
    release: Release
    run: Run
    site: Site


def run_demo(out: PathLike, *, subjects: int = 40, jobs: int | None = None, progress: bool = False) -> Demo:
    """Draw a cohort, curate it, run the baseline on it, and rank that beside chance and the shortcut."""
    folder = Path(out)
    board = folder / "board"
    with output_folder(folder, "demo", ()):
        clips = synth_clips(folder / "clips", subjects=subjects, jobs=jobs, progress=progress)
        settings = {"name": "demo cohort", "split.test": 0.3}
        release = curate(clips, folder / "release", settings=settings, jobs=jobs, progress=progress)
        result = run(release, MODEL, folder / "runs" / MODEL, progress=progress)
        # The demo can be run again in one folder, any number of times.
        init_board(board, release, title="Demo leaderboard", new_version=True, settings={"quota": 1000})
        submit(board, result.predictions.parent, MODEL, replace=True)
        return Demo(release, result, build_site(board, folder / "site", jobs=jobs, progress=progress))
