"""One command in a forked copy of a warm process, with a fault at a chosen moment. It needs Linux.

A step is one creation, renaming or removal of a file or folder, as Python's audit events report it.
"""

import errno
import functools
import multiprocessing
import os
import resource
import secrets
import shlex
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONTEXT = multiprocessing.get_context("forkserver")
_CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir"}
_MOST_SECONDS = 900


@dataclass(frozen=True)
class Fault:
    """`kill`, `full`, `limit` and `pause` come at a step, and `crash` at an item of the parallel map."""

    kind: str = "none"
    at: int = 0
    workers: bool = False  # without them their work is done in this process, and counts among its steps


class Command:
    def __init__(self, work: str | Callable[[], None], folder: Path, fault: Fault | None = None) -> None:
        self._steps, self._items = CONTEXT.RawValue("i"), CONTEXT.RawValue("i")
        self._paused, self._resumed = CONTEXT.RawValue("b"), CONTEXT.RawValue("b")
        self._output, writer = CONTEXT.Pipe(duplex=False)  # a file would be subject to the fault
        shared = self._steps, self._items, self._paused, self._resumed
        self._process = CONTEXT.Process(target=_child, args=(work, folder, fault or Fault(), writer, *shared))
        self._process.start()
        writer.close()
        self._said = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        while chunk := os.read(self._output.fileno(), 2**16):
            self._said += chunk

    def has_ended(self, seconds: float) -> bool:
        self._process.join(seconds)
        return self._process.exitcode is not None

    def wait_for_pause(self) -> None:
        while not self._paused.value and not self.has_ended(0.01):
            pass

    def resume(self) -> None:
        self._resumed.value = 1

    def kill(self) -> None:
        self._process.kill()

    def ended(self) -> Ending:
        if not self.has_ended(_MOST_SECONDS):
            self.kill()
            self._process.join()
        self._reader.join(10)  # the output closes once its workers have left too
        survivors = self._survivors() if self._reader.is_alive() else []
        for pid in survivors:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        said, code = self._said.decode(errors="replace"), self._process.exitcode
        return Ending(code, said, self._steps.value, self._items.value, len(survivors))

    def _survivors(self) -> list[int]:
        found = []
        for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with suppress(ProcessLookupError):
                found += [pid] * (os.getsid(pid) == self._process.pid)
        return found


@dataclass(frozen=True)
class Ending:
    code: int | None
    said: str
    steps: int
    items: int
    survivors: int


def _child(work: Any, folder: Path, fault: Fault, output: Any, steps: Any, items: Any, *pause: Any) -> None:
    os.setsid()
    os.chdir(folder)
    for descriptor in 1, 2:
        os.dup2(output.fileno(), descriptor)
    sys.stdout = sys.stderr = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder / "temporary")
    sys.dont_write_bytecode = True
    _make_small_and_repeatable(demo=isinstance(work, str) and work.startswith("demo"))
    _intercept_maps(fault, items)
    sys.addaudithook(functools.partial(_watch, str(folder), fault, steps, *pause))
    code = 0
    try:
        work() if callable(work) else _run(work)
    except SystemExit as ended:
        code = int(ended.code or 0)
    except BaseException:
        code = 1
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(code)


def _run(commands: str) -> None:
    from dembench.cli.app import main

    for command in commands.split(" && "):
        texts = {path.stem: path.read_text() for path in Path().glob("*.txt")}
        sys.argv = ["dembench", *shlex.split(command.format(**texts))]
        main()


def _make_small_and_repeatable(*, demo: bool) -> None:
    """Keys are the same each time, so that outputs can be compared."""
    drawn = secrets.token_hex
    secrets.token_hex = lambda size: "0" * 64 if size == 32 else drawn(size)
    if demo:
        from dembench.cli import demo as module

        module.run_demo.__kwdefaults__["subjects"] = 8


def _intercept_maps(fault: Fault, count: Any) -> None:
    from dembench.core import parallel

    real = parallel.parallel_map

    def intercepted(function: Any, items: Sequence[Any], *, on_crash: Any = None, **options: Any) -> Any:
        doomed = fault.at - count.value - 1 if fault.kind == "crash" else -1
        count.value += len(items)
        if not fault.workers:
            return [function(item) for item in items]
        numbered = [(at == doomed, item) for at, item in enumerate(items)]
        crashed = on_crash and (lambda pair: on_crash(pair[1]))
        return real(functools.partial(_crashing, function), numbered, on_crash=crashed, **options)

    for name, module in list(sys.modules.items()):
        if name.startswith("dembench.") and vars(module).get("parallel_map") is real:
            module.parallel_map = intercepted
    if not fault.workers:
        parallel.warm_up = lambda *_: None


def _crashing(function: Any, pair: tuple[bool, Any]) -> Any:
    """The worker dies as it does in a decoder, at the item's first renaming or else at its end."""

    def die(event: str = "os.rename", _: object = None) -> None:
        if event == "os.rename":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)

    doomed, item = pair
    if doomed:
        sys.addaudithook(die)
    result = function(item)
    if doomed:
        die()
    return result


def _watch(folder: str, fault: Fault, steps: Any, paused: Any, resumed: Any, event: str, args: Any) -> None:
    opens = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if not (opens or event in _CHANGES) or isinstance(args[0], int):
        return
    path = Path(os.fsdecode(args[0])).absolute()
    creates = event == "os.mkdir" or (opens and args[2] & os.O_CREAT)
    needless = os.path.lexists(path) if event == "os.mkdir" else opens and not creates
    if needless or not path.is_relative_to(folder):
        return
    steps.value += 1
    if fault.kind == "full" and steps.value >= fault.at and creates and not os.path.lexists(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    if steps.value != fault.at:
        return
    if fault.kind == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault.kind == "limit":  # from now on the kernel refuses to write past a file's first bytes
        resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))
    elif fault.kind == "pause":
        paused.value = 1
        while not resumed.value:
            time.sleep(0.01)
