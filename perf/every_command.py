"""Every command and public function, on a small input and on one ten times the usual size.

Each figure is one whole process with its imports, in a fresh copy of its input, so no cache of dembench's is
warm. Memory is that of the largest process. Where a job is costly and linear in its input, as tracking, MRI
and training are, the large input is what fits in seconds, and is marked with a dagger. Nothing leaves this
machine: `publish` is a dry run, links point at loopback, `gh` is a stand-in, and `fetch`, which only
downloads, is left out.
"""

import argparse
import compileall
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from measuring import DEMBENCH, cost

FAILED = "failed"


class Input(NamedTuple):
    kind: str  # a function in command_inputs.py
    unit: str = ""
    small: int = 0
    usual: int = 0
    fitting: int = 0  # the large size, where ten times the usual one would take too long

    @property
    def large(self):
        return self.fitting or 10 * self.usual


class Job(NamedTuple):
    """{n} is the size, {seed} the seed and {commit} a pull request's commit."""

    name: str
    input: Input
    command: str  # empty if there is only a function
    python: str
    settings: tuple[str, ...] = ()  # for --set; the Python gets them as `settings`


NOTHING = Input("nothing")
VIDEO = Input("video", "s of video", 4, 30, 120)
CLIPS = Input("clips", "people", 4, 200, 20)
CURATED = CLIPS._replace(kind="curated")
RELEASE = Input("release", "clips", 40, 300)
TABLES = Input("tables", "rows", 100, 1000)
TABLE = TABLES._replace(kind="table_release")
SCANS = Input("scans", "scans", 36, 1500)
FEW_SCANS = SCANS._replace(fitting=150)
INTERVIEWS = Input("interviews", "people", 12, 100)
SESSIONS = Input("sessions", "people", 6, 25)
BOARD = Input("board", "entries", 2, 10)

SHORT = "gate.min_seconds=1", "identity.faces=false"
SMALL_VIT = "image_size=28", "patch_size=7", "depth=1", "heads=2", "head_width=8", "width=32", "hidden=64"
SMALL_VIT += "slice_step=14", "epochs=2"
SMALL_LSTM = "filters=[8,8,8]", "units=[8,8,8]", "dense=8", "epochs=2"


def synth(layout, usual, fitting, *settings):
    options = "--subjects {n} --seed {seed}" + " --seconds 2" * (layout == "clips")
    keywords = "subjects={n}, seed={seed}, " + ("seconds=2" if layout == "clips" else "settings=settings")
    command, python = f"synth {layout} --out out {options}", f"curation.synth_{layout}('out', {keywords})"
    return Job(f"synth {layout}", Input("nothing", "people", 2, usual, fitting), command, python, settings)


def importing(layout, given, path="data"):
    python = f"curation.import_cohort('{layout}', '{path}', 'out')"
    return Job(f"import {layout}", given, f"import {layout} {path} --out out", python)


def run(model, given, *settings):
    python = f"benchmark.run('release', '{model}', 'out', settings=settings)"
    return Job(
        f"run {model.split(':')[-1]}", given, f"run release --model {model} --out out", python, settings
    )


def paper(name, given, task, *settings):
    python = f"baselines.{name}_paper('release', 'out', task='{task}', settings=settings)"
    return Job(f"paper {name}", given, f"paper {name} release --task {task} --out out", python, settings)


def board(name, options, python, given=BOARD):
    return Job(f"leaderboard {name}", given, f"leaderboard {name} board {options}", f"leaderboards.{python}")


def function(python, given):
    return Job(python.split("(")[0].split(".")[-1], given, "", python)


OPENED = "core.Release.open('release')"
JOBS = [
    Job("demo", Input("nothing", "people", 40), "demo", ""),
    function("cli.run_demo('out', subjects={n})", Input("nothing", "people", 14)),
    Job("models", NOTHING, "models", "benchmark.available_models()"),
    synth("clips", 40, 20),
    synth("prompt", 48, 20, "seconds=1"),
    synth("icare", 12, 20),
    synth("adni", 120, 20),
    Job("track", VIDEO, "track video.mp4 --out out.npz", "curation.track('video.mp4', 'out.npz')"),
    Job("track_frames", VIDEO._replace(fitting=40), "", "for _ in curation.track_frames('video.mp4'): pass"),
    Job(
        "curate",
        CLIPS,
        "curate clips.csv --out out",
        "curation.curate('clips.csv', 'out', settings=settings)",
        SHORT,
    ),
    function(f"curation.review_flags({OPENED})", RELEASE),
    importing("adni", SCANS),
    importing("prompt", INTERVIEWS),
    importing("icare", SESSIONS),
    importing("table", TABLES, "table.csv"),
    Job("relocate", SCANS, "relocate release data", "curation.relocate('release', 'data')"),
    Job("preprocess", FEW_SCANS, "preprocess release", "curation.preprocess('release')"),
    Job("verify", RELEASE, "verify release", "curation.verify('release')"),
    Job("diff", RELEASE, "diff release release", "curation.diff_releases('release', 'release')"),
    Job(
        "publish",
        RELEASE,
        "publish release --dry-run --allow-unchecked-faces",
        "curation.publish('release', dry_run=True, allow_unchecked_faces=True)",
    ),
    Job(
        "rebuild",
        CLIPS._replace(kind="links"),
        "rebuild release --out out",
        "curation.rebuild('release', 'out', settings=settings)",
        ("download.pause_seconds=0",),
    ),
    Job("withdraw", RELEASE, "withdraw release p1", "curation.withdraw('release', 'p1')"),
    Job("export", CURATED, "export release --out out", "curation.export_clips('release', 'out')"),
    Job("tasks", SCANS, "tasks release", f"{OPENED}.task()"),
    function(f"core.to_pandas({OPENED})", TABLE),
    function(f"core.to_datasets({OPENED})", TABLE),
    Job("to_torch", RELEASE, "", f"core.padded_batch(list(core.to_torch({OPENED}, 'test', 'pose')))"),
    run("microdynamics-rf", RELEASE),
    run("sklearn.linear_model:LogisticRegression", TABLE),
    function("benchmark.load_model('run')", Input("fitted", "clips", 40)),
    Job(
        "score",
        TABLES,
        "score a.csv --labels labels.csv --by sex --by age --out out",
        "benchmark.score('a.csv', 'labels.csv', by=['sex', 'age']).save('out')",
    ),
    Job(
        "compare",
        TABLES,
        "compare a.csv b.csv c.csv --labels labels.csv --out out",
        "benchmark.compare(['a.csv', 'b.csv', 'c.csv'], 'labels.csv').save('out')",
    ),
    Job("audit", RELEASE, "audit release", "benchmark.audit('release')"),
    paper(
        "microdynamics", RELEASE._replace(fitting=300), "holdout", "sequences=[]", "microdynamics-rf.trees=30"
    ),
    paper("prompt", INTERVIEWS._replace(fitting=100), "holdout", "models=['au-svm']"),
    paper("icare", SESSIONS._replace(fitting=25), "liking", *SMALL_LSTM),
    paper("ovitad", FEW_SCANS, "ad-cn", *SMALL_VIT),
    Job(
        "features",
        Input("track", "s of a track", 4, 60),
        "features track.npz",
        "baselines.features('track.npz')",
    ),
    Job("features RELEASE", RELEASE, "features release", "baselines.features('release')"),
    Job(
        "view",
        VIDEO._replace(fitting=40),
        "view video.mp4 --out out.html",
        "baselines.view('video.mp4', 'out.html')",
    ),
    Job("live_view", VIDEO._replace(fitting=40), "", "with baselines.live_view('video.mp4'): pass"),
    Job(
        "finetune",
        Input("faces", "pictures", 32, 28_709, 640),
        "finetune fer.csv --out out.safetensors",
        "baselines.finetune('fer.csv', 'out.safetensors', settings=settings)",
        ("weights=tiny.safetensors", "epochs=1"),
    ),
    Job("slices", FEW_SCANS, "slices release --out out", "baselines.export_slices('release', 'out')"),
    board("init", "--labels labels.csv", "init_board('board', 'labels.csv')", TABLES),
    board("submit", "b.csv --name new", "submit('board', 'b.csv', 'new')"),
    board("check", "", "check('board')"),
    function("leaderboards.check_commit('board', '{commit}', 'author')", BOARD),
    board("accept", "--commit {commit} --author author", "accept('board', '{commit}', 'author')"),
    board("secret", "", "board_secret('board')"),
    board("launch", "--repo lab/board", "launch('board', 'lab/board')"),
    board("run", "", "run_models('board')", RELEASE._replace(kind="sandboxed")),
    board("build", "--out out", "build_site('board', 'out')"),
]


def program(job, **values):
    """The command line and the Python, each as the arguments of a process, or None."""
    sets = [word for pair in job.settings for word in ("--set", pair)]
    parts = [
        part
        for part in ("cli", "core", "curation", "benchmark", "baselines", "leaderboards")
        if f"{part}." in job.python
    ]
    lines = [f"from dembench import {', '.join(parts)}", job.python.format(**values)]
    if "settings" in job.python:
        lines[1:1] = (
            "from dembench.core.settings import gather_settings",
            f"settings = gather_settings(None, {job.settings})",
        )
    return (
        [DEMBENCH, *shlex.split(job.command.format(**values)), *sets] if job.command else None,
        [sys.executable, "-c", "\n".join(lines)] if job.python else None,
    )


def measured(arguments, given):
    """Wall seconds, CPU seconds and megabytes, in a copy of the input that is made of hard links."""
    if arguments is None:
        return [""] * 3
    with tempfile.TemporaryDirectory(dir=given.parent) as scratch:
        copy = shutil.copytree(given, Path(scratch, "work"), symlinks=True, copy_function=linked)
        with contextlib.chdir(copy):
            try:
                found = cost("env", f"PATH={copy}{os.pathsep}{os.environ['PATH']}", *arguments)
            except SystemExit as failure:  # the other rows are still worth having
                print(failure, file=sys.stderr)
                return [FAILED] * 3
    return f"{found.wall:.2f}", f"{found.cpu:.2f}", f"{found.megabytes:.0f}"


def linked(source, target):
    """git writes some of its files in place."""
    (shutil.copy if ".git" in Path(source).parts else os.link)(source, target)


def rows(job, sizes, seed, store, url):
    given = job.input
    for size in dict.fromkeys(getattr(given, each) or given.small for each in sizes):
        # Another process makes it, as a process's peak memory starts at its parent's.
        folder = store / f"{given.kind}-{size}"
        if given.kind == "links":  # the server's port changes
            shutil.rmtree(folder, ignore_errors=True)
        if not (folder / ".made").exists():
            maker = Path(__file__).with_name("command_inputs.py")
            subprocess.run(
                [sys.executable, maker, *map(str, (given.kind, size, seed, store, url))], check=True
            )
        commit = (folder / "commit").read_text().strip() if given.kind == "board" else ""
        figures = [
            each for way in program(job, n=size, seed=seed, commit=commit) for each in measured(way, folder)
        ]
        about = f"{size:,} {given.unit}{' †' * (size == given.fitting)}" if size else ""
        yield [f"`{job.name}`", f"{given.usual:,}" if given.usual else "", about, *figures]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the rows whose names start with one of these")
    parser.add_argument("--seed", type=int, default=0, help="of every input")
    parser.add_argument("--size", choices=["small", "large"], help="only this one")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs here, and use them again")
    asked = parser.parse_args()
    jobs = [job for job in JOBS if job.name.startswith(tuple(asked.names or [""]))]
    if not jobs:
        parser.error(f"The rows are: {', '.join(job.name for job in JOBS)}.")
    for part in Path(__file__).resolve().parents[1].glob("*/dembench"):
        compileall.compile_dir(part, quiet=1)  # as pip does, and as PYTHONDONTWRITEBYTECODE would prevent
    with tempfile.TemporaryDirectory() as scratch:
        store = (asked.keep or Path(scratch)).resolve() / f"seed-{asked.seed}"
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=store)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url, sizes = (
                f"http://127.0.0.1:{server.server_port}",
                [asked.size] if asked.size else ["small", "large"],
            )
            print("| Job | Usual | Input | Command: wall s | CPU s | MB | Python: wall s | CPU s | MB |")
            print("|---|--:|---|" + "--:|" * 6)
            failures = 0
            for job in jobs:
                for row in rows(job, sizes, asked.seed, store, url):
                    print(f"| {' | '.join(row)} |", flush=True)
                    failures += FAILED in row
            server.shutdown()
    sys.exit(f"{failures} rows failed." if failures else 0)


if __name__ == "__main__":
    main()
