"""One command under bubblewrap: no network, no environment, read-only files, and limits.

docs/sandbox.md says what this does and does not stop.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

from dembench.core.disk import refuse_full_disk
from dembench.core.errors import CheckFailed
from dembench.leaderboards.entries.entry import MEGABYTE
from dembench.leaderboards.settings import Limits

_NOBODY = 65534
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_LOOK_SECONDS = 0.1
_LOG_BYTES = 2**14


@dataclass(frozen=True)
class Outcome:
    output: bytes
    log: str  # the end of what it wrote to stderr
    failure: str | None  # in our own words, so it may be published


def refuse_unless_confined(hidden: Iterable[Path]) -> None:
    """Fail unless a sandbox works here, and shows none of `hidden`."""
    refusal = "No model was run, because there is no sandbox here:"
    if sys.platform != "linux" or shutil.which("bwrap") is None:
        raise CheckFailed(f"{refusal} that needs Linux and bubblewrap (apt install bubblewrap).")
    for path in hidden:
        if shown := [each for each in _software().values() if path.resolve().is_relative_to(each)]:
            raise CheckFailed(f"{path} lies in {shown[0]}, which models can read. Move it elsewhere.")
    trial = confined([sys.executable, "-I", "-S", "-c", ""], {}, Limits(seconds=60))
    if trial.failure:
        raise CheckFailed(
            f"{refusal} {' '.join(trial.log.split()) or trial.failure} "
            "It needs bubblewrap 0.8 or newer, and user namespaces for unprivileged users."
        )


def confined(command: Sequence[str], mounts: Mapping[str, Path], limits: Limits, place: str = "/") -> Outcome:
    """`mounts` are the files and folders to show, by their path inside. Anyone must be able to read them."""
    with TemporaryFile() as output, TemporaryFile() as log:
        arguments = _arguments(command, _software() | dict(mounts), limits, place)
        only_path = {"PATH": os.environ.get("PATH", os.defpath)}  # bubblewrap's own can be seen from inside
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=log, env=only_path
        )
        try:
            failure = _watch(process, (output, log), limits)
        finally:
            process.kill()  # and with it everything inside
            process.wait()
        refuse_full_disk(Path(gettempdir()))  # or its output may be cut short, through no fault of its own
        output.seek(0)
        log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_BYTES))
        return Outcome(
            b"" if failure else output.read(), log.read(_LOG_BYTES).decode(errors="replace"), failure
        )


def _software() -> dict[str, Path]:
    """The system's programs and libraries, and this Python with its packages."""
    folders = sorted({*_SYSTEM, sys.base_prefix, sys.prefix})
    return {folder: Path(folder).resolve() for folder in folders if Path(folder).exists()}


def _arguments(command: Sequence[str], mounts: Mapping[str, Path], limits: Limits, place: str) -> list[str]:
    outer: list[object] = []
    if os.geteuid() == 0:
        # The kernel does not limit root's processes. So root only moves the mounts to where the user
        # `nobody` can reach them, and hands over.
        reachable = {inside: Path("/tmp", str(number)) for number, inside in enumerate(mounts)}
        outer = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--chdir", "/"]
        outer += [word for inside in mounts for word in ("--ro-bind", mounts[inside], reachable[inside])]
        outer += ["--ro-bind", shutil.which("bwrap"), "/tmp/bwrap"]
        # bubblewrap gives up the right to signal another user. `timeout` keeps it, and so passes death on.
        outer += ["timeout", "--signal=KILL", limits.seconds + 10]
        outer += ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", "/tmp/bwrap"]
        mounts = reachable
    environment = {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    }
    scratch = limits.scratch_megabytes * MEGABYTE
    inner: list[object] = [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--uid", _NOBODY, "--gid", _NOBODY),
        *("--cap-drop", "ALL", "--new-session", "--die-with-parent", "--hostname", "sandbox", "--clearenv"),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *("--proc", "/proc", "--dev", "/dev", "--size", scratch, "--tmpfs", "/tmp"),
        *("--size", scratch, "--tmpfs", "/dev/shm"),
        *(word for inside, outside in mounts.items() for word in ("--ro-bind", outside, inside)),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", place, "--"),
        *("/usr/bin/prlimit", f"--nproc={limits.processes}", f"--data={limits.memory_megabytes * MEGABYTE}"),
        *(f"--fsize={max(scratch, limits.output_megabytes * MEGABYTE + 1)}", "--nofile=1024", "--core=0"),
    ]
    return list(map(str, [*(outer or ["bwrap"]), *inner, "--", *command]))


def _watch(process: subprocess.Popen[bytes], written: Sequence[IO[bytes]], limits: Limits) -> str | None:
    """The kernel's limits are for each process. These are for all of them together."""
    deadline = time.monotonic() + limits.seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_LOOK_SECONDS)
        if any(os.fstat(file.fileno()).st_size > limits.output_megabytes * MEGABYTE for file in written):
            return f"It wrote more than {limits.output_megabytes} MB."
        if process.returncode is not None:
            return "It ended with an error." if process.returncode else None
        if time.monotonic() > deadline:
            return f"It ran for more than {limits.seconds:g} seconds."
        if _resident_bytes(process.pid) > limits.memory_megabytes * MEGABYTE:
            return f"It used more than {limits.memory_megabytes} MB of memory."


def _resident_bytes(ancestor: int) -> int:
    """Of a process and all below it. An orphan in a sandbox is adopted within it, so none is missed."""
    children, pages = defaultdict(list), {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has just ended
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            pages[int(folder.name)] = int(fields[21])
            children[int(fields[1])].append(int(folder.name))
    family = [ancestor]
    for member in family:
        family += children.pop(member, [])
    return sum(pages.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE")
