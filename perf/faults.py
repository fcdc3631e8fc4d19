"""Kill, starve and double every command that writes, and compare what it leaves with an undisturbed run.

    python perf/faults.py [--moments N] [--seed S] [--faults kill,full] [COMMAND]...

Each fault is tried at N random moments, on a first write and over an earlier output. With N of 0, those that
come at a step are tried at every step. It needs Linux, and bubblewrap for a file system of its own to fill.
"""

import argparse
import hashlib
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from fault_cases import CASES, INPUTS, Case
from fault_injection import CONTEXT, Command, Ending, Fault

from dembench.core.committing import WORK_FOLDER, finish_commit

FAULTS = {
    "kill": "SIGKILL at a step",
    "timed": "SIGKILL after a random time, with workers",
    "full": "No file can be created from a step on",
    "limit": "No file can grow from a step on",
    "disk": "A file system that is really full",
    "twice": "A second copy runs at a step",
    "crash": "A worker dies of SIGSEGV",
    "damage": "A cache file is damaged",
}
_AT_A_STEP = ("kill", "full", "limit", "twice")
_WARM = [
    *(
        "dembench.cli.app",
        "dembench.cli.demo",
        "dembench.curation.importing.importer",
        "sklearn.linear_model",
    ),
    *("dembench.benchmark.comparing", "dembench.curation.releasing.publishing", "dembench.baselines.tabular"),
]
_CACHES = (f"/{WORK_FOLDER}/", "/private/scores/", "/private/tables/", "-checkpoints/")
_SMALL_DISK = "DEMBENCH_FAULTS_DISK"

type Files = dict[str, str]  # a checksum by path


class Broken(AssertionError):
    pass


def require(holds: object, problem: str) -> None:
    if not holds:
        raise Broken(problem)


class Bench:
    """Every command runs in the same folder, since outputs hold its path, and copies of it are kept aside."""

    def __init__(self, folder: Path, copies: Path, server: str) -> None:
        self.folder, self._copies = folder, copies
        (copies / "input " / "temporary").mkdir(parents=True)
        (copies / "input " / "server.txt").write_text(server)

    def keep(self, name: str) -> None:
        shutil.rmtree(self._copies / name, ignore_errors=True)
        shutil.copytree(self.folder, self._copies / name)

    def restore(self, name: str) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self._copies / name, self.folder)

    def run(self, work: object, fault: Fault | None = None) -> Ending:
        return Command(work, self.folder, fault).ended()

    def succeed(self, work: object) -> Ending:
        ending = self.run(work)
        require(ending.code == 0, f"{work} failed: {ending.said}")
        return ending

    def provide(self, name: str) -> None:
        if (self._copies / f"input {name}").exists():
            return self.restore(f"input {name}")
        self.provide(INPUTS[name][0])
        for step in INPUTS[name][1:]:
            self.succeed(step)
        return self.keep(f"input {name}")


@contextmanager
def bench_in(folder: Path, copies: Path, warm: list[str] = _WARM) -> Iterator[Bench]:
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    CONTEXT.set_forkserver_preload(warm)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=copies / "input clips")) as server:
        server.handle_error = lambda *_: None  # its clients get killed
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Bench(folder, copies, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@dataclass
class Trial:
    """A case, with its outputs from before and after an undisturbed run."""

    bench: Bench
    case: Case
    rewrite: bool

    def __post_init__(self) -> None:
        self.bench.provide(self.case.needs)
        if self.rewrite:
            self.bench.succeed(self.case.earlier)
        self.bench.keep("before")
        self.old, size, began = self.outputs(), _size(self.bench.folder), time.monotonic()
        self.undisturbed = self.bench.succeed(self.case.command)
        self.seconds, self.grown = time.monotonic() - began, _size(self.bench.folder) - size
        self.new = self.outputs()
        self.bench.keep("after")
        require(self.new != self.old, "It changes nothing, so this case shows nothing.")

    def outputs(self) -> dict[str, Files]:
        return {record: self._files(record) for record in self.case.records.split()}

    def _files(self, record: str) -> Files:
        root = self.bench.folder
        top = root / (Path(record).parent if "/" in record else record)
        return {
            path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in (top, *top.rglob("*"))
            if path.is_file() and path.suffix != ".partial"
            if not any(part in f"/{path.relative_to(top)}" for part in (*_CACHES, "/.git/"))
        }

    def attempt(self, fault: str, draw: random.Random, step: int | None = None) -> bool:
        """Raises `Broken` for a broken promise. Returns whether the fault struck before the command ended."""
        self.bench.restore("before")
        step = step or draw.randint(1, self.undisturbed.steps)
        try:
            struck = getattr(self, f"_{fault}")(step, draw)
            again = self._clear(self.bench.run(self.case.command))
            self._require_new(f"after a rerun that said {again.said[-300:]!r}")
            require(again.code == 0 or "already" in again.said, f"The rerun failed: {again.said}")
            left = [
                str(path.relative_to(self.bench.folder))
                for pattern in ("*.partial", "scratch/*", "commit.json", "folds-*/workspace-*", "piece-*")
                for path in self.bench.folder.rglob(pattern)
                if not path.is_relative_to(self.bench.folder / "temporary")
            ]
            require(not left, f"The rerun left {left}.")
        except Broken as error:
            raise Broken(f"{fault} at step {step} of {self.undisturbed.steps}: {error}") from None
        return bool(struck)

    def _kill(self, step: int, _: random.Random) -> bool:
        ending = self._clear(self.bench.run(self.case.command, Fault("kill", step)))
        self.require_old_or_new()
        return ending.code != 0

    def _timed(self, _: int, draw: random.Random) -> bool:
        command = Command(self.case.command, self.bench.folder, Fault(workers=True))
        if not command.has_ended(draw.uniform(0, self.seconds + 2 * self.case.workers)):
            command.kill()
        ending = self._clear(command.ended())
        self.require_old_or_new()
        return ending.code != 0

    def _full(self, step: int, _: random.Random) -> bool:
        return self._starved(Fault("full", step))

    def _limit(self, step: int, _: random.Random) -> bool:
        return self._starved(Fault("limit", step))

    def _disk(self, _: int, draw: random.Random) -> bool:
        with (ballast := self.bench.folder.with_name("ballast")).open("wb") as file:
            room = draw.randint(0, max(self.grown, 2**14))
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast).free - room)
        try:
            return self._starved(Fault())
        finally:
            ballast.unlink()

    def _starved(self, fault: Fault) -> bool:
        ending = self._clear(self.bench.run(self.case.command, fault))
        if ending.code == 0:
            self._require_new("although it reported success")
        else:
            require("Make room" in ending.said, f"It does not name the full disk: {ending.said[-300:]}")
            self.require_old_or_new()
        return ending.code != 0

    def _twice(self, step: int, _: random.Random) -> bool:
        first = Command(self.case.command, self.bench.folder, Fault("pause", step))
        first.wait_for_pause()
        second = Command(self.case.command, self.bench.folder)
        second.has_ended(2 * self.seconds + 0.5)  # or it is waiting for the first
        first.resume()
        endings = [self._clear(each.ended()) for each in (first, second)]
        for ending in endings:
            refused = "Another dembench command" in ending.said or "already" in ending.said
            require(ending.code == 0 or refused, f"A copy failed: {ending.said[-300:]}")
        self._require_new("after both copies")
        return True

    def _crash(self, _: int, draw: random.Random) -> bool:
        """Its recording is left out for now, or the command stops. The rerun must make up for either."""
        manifest = self.bench.folder / "release/release.json"
        placed = manifest.read_bytes() if manifest.exists() else None
        fault = Fault("crash", draw.randint(1, self.undisturbed.items), workers=True)
        ending = self._clear(self.bench.run(self.case.command, fault))
        require(ending.code in (0, 1), f"It ended with {ending.code}: {ending.said[-300:]}")
        if self.case.command.startswith("curate") and manifest.exists():
            # A release keeps everyone in the split that they got without that recording, so forget those.
            manifest.write_bytes(placed) if placed else manifest.unlink()
        return True

    def _damage(self, step: int, draw: random.Random) -> bool:
        """Of a finished command, or of one that is to be resumed."""
        if draw.random() < 0.5:
            self.bench.restore("after")
        else:
            self._kill(step, draw)
        caches = [
            path
            for path in sorted(self.bench.folder.rglob("*"))
            if any(part in str(path) for part in (*_CACHES, "/private/runs/"))
            if path.is_file() and path.stat().st_size and path.name != ".gitignore"
            if not (self.case.deletes_first and path.parent.name == "measured")  # only `curate` remakes those
        ]
        for path in draw.sample(caches, min(3, len(caches))):
            content = bytearray(path.read_bytes())
            at = draw.randrange(len(content))
            content[at] ^= 1
            path.write_bytes(draw.choice([content, content, content[:at], b""]))
        return bool(caches)

    def _clear(self, ending: Ending) -> Ending:
        require("Traceback" not in ending.said, f"It printed a traceback: {ending.said[-1500:]}")
        require(not ending.survivors, f"{ending.survivors} of its processes lived on.")
        return ending

    def _require_new(self, when: str) -> None:
        for record, found in self.outputs().items():
            differing = sorted({name for name, _ in found.items() ^ self.new[record].items()})
            require(not differing, f"{differing[:5]} differ from an undisturbed run's {when}.")

    def require_old_or_new(self) -> None:
        """No program sees two versions of the files side by side, and dembench sees one of them whole."""
        for record, found in self.outputs().items():
            old, new = self.old[record], self.new[record]
            torn = [name for name in found if found[name] not in (old.get(name), new.get(name))]
            require(not torn, f"{torn} are neither old nor new.")
            changed = [name for name in found.keys() & old.keys() & new.keys() if old[name] != new[name]]
            require(len({found[name] == old[name] for name in changed}) < 2, f"{changed} are a mixture.")
        for record in self.case.records.split():
            for folder in reversed(Path(record).parents):
                finish_commit(self.bench.folder / folder)
        for record, found in self.outputs().items():
            old, new = self.old[record], self.new[record]
            is_new = found.get(record) == new[record] != old.get(record)
            is_old = not is_new and (old.items() <= found.items() or self.case.deletes_first)
            lost = sorted(dict((new if is_new else old).items() - found.items()))
            require(is_old or new.items() <= found.items(), f"{lost[:5]} are lost.")


def _size(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def _on_a_small_disk(arguments: list[str]) -> None:
    """Start again with a file system that no other process sees."""
    if _SMALL_DISK not in os.environ and shutil.which("bwrap"):
        place = os.environ[_SMALL_DISK] = str(Path(tempfile.gettempdir(), "dembench-faults"))
        Path(place).mkdir(exist_ok=True)
        mounts = ["--dev-bind", "/", "/", "--size", str(2**29), "--tmpfs", place]
        os.execvp("bwrap", ["bwrap", "--die-with-parent", *mounts, sys.executable, *arguments])


def _attempts(
    bench: Bench, name: str, rewrite: bool, faults: list[str], options: argparse.Namespace
) -> Iterator[tuple[str, str]]:
    """Each fault that was tried, and whether it `struck`, `missed` or found something `broken`."""
    trial = Trial(bench, CASES[name], rewrite)
    can_crash = trial.case.workers and trial.undisturbed.items
    for fault in (each for each in faults if each != "crash" or can_crash):
        draw = random.Random(f"{options.seed} {name} {rewrite} {fault}")
        every = range(1, trial.undisturbed.steps + 1) if fault in _AT_A_STEP else [None]
        for step in [None] * options.moments or every:
            try:
                yield fault, "struck" if trial.attempt(fault, draw, step) else "missed"
            except Broken as error:
                print(f"BROKEN {name}, {error}", flush=True)
                yield fault, "broken"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join(CASES))
    parser.add_argument("--moments", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", default=",".join(FAULTS))
    options = parser.parse_args()
    _on_a_small_disk(sys.argv)
    os.environ["OMP_NUM_THREADS"] = "1"
    faults = [each for each in options.faults.split(",") if each != "disk" or _SMALL_DISK in os.environ]
    counts = Counter[tuple[str, str]]()
    warm = [*_WARM, "dembench.baselines.microdynamics.experiments", "dembench.curation.download.batch"]
    with (
        tempfile.TemporaryDirectory() as copies,
        bench_in(Path(os.environ.get(_SMALL_DISK, copies), "work").resolve(), Path(copies), warm) as bench,
    ):
        for name in options.commands or CASES:
            for rewrite in (False, True) if CASES[name].earlier else (False,):
                found = Counter(_attempts(bench, name, rewrite, faults, options))
                counts += found
                print(
                    f"{name}, {'rewrite' if rewrite else 'first write'}: {found.total()} faults", flush=True
                )
    print("\n| Fault | Survived | Did not bite | Broken |\n|---|---|---|---|")
    for fault in faults:
        print("|", FAULTS[fault], *(f"| {counts[fault, end]}" for end in ("struck", "missed", "broken")), "|")
    sys.exit(any(end == "broken" for _, end in counts))


if __name__ == "__main__":
    main()
