"""A worker process that runs one item at a time, so that a crash names its item and disturbs no other."""

import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cloudpickle
import loky
from loky.process_executor import TerminatedWorkerError

from dembench.core.errors import InputError

_IDLE_SECONDS = 5  # then the process leaves, and the next item starts another
_POLL_SECONDS = 0.2
_TRIES = 2  # a process can be killed through no fault of its item
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)
# Decoded frames are large. On one heap of huge pages that is not handed back, they take fewer page faults and
# address lookups. Only glibc reads this.
_MALLOC = f"hugetlb=1 arena_max=1 mmap_threshold={2**25} top_pad={2**25} trim_threshold={2**27}"
_HUGE_PAGES = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC.split())}
# Left unset, loky prints a traceback for a crash that is reported in plain words.
_QUIET = {"PYTHONFAULTHANDLER": os.environ.get("PYTHONFAULTHANDLER", "")}


class Abandoned(Exception):
    """No one waits for the result any more. After a `CancelledError`, Dask would never free the thread."""


class CannotSend(InputError):
    """A function or an item cannot be pickled here, or cannot be unpickled in a worker."""


@dataclass(frozen=True)
class Surroundings:
    """What a worker takes over from the caller, who may be on another machine."""

    folder: str = field(default_factory=os.getcwd)
    import_paths: tuple[str, ...] = field(default_factory=lambda: tuple(sys.path))
    variables: dict[str, str] = field(
        default_factory=lambda: {key: text for key, text in os.environ.items() if key.startswith("DEMBENCH_")}
    )


class Worker:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._pool = self._new_pool()

    def begin(self, function: Callable[[str], object], argument: str) -> None:
        """Start the process on this, and do not wait."""
        self._pool.submit(function, argument)

    def call(self, function: bytes, item: bytes, abandoned: Callable[[], bool]) -> bytes | None:
        """The pickled result of a pickled function, or None if the item keeps killing the process."""
        for _ in range(_TRIES):
            if abandoned():
                raise Abandoned
            try:
                future = self._pool.submit(_call, function, item)
                while not wait([future], _POLL_SECONDS).done:
                    if abandoned():
                        self._pool.shutdown(kill_workers=True)
                        self._pool = self._new_pool()
                        raise Abandoned
                result: bytes = future.result()
                return result
            except TerminatedWorkerError:
                self._pool = self._new_pool()
        return None

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def _new_pool(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            env=_ONE_THREAD | _HUGE_PAGES | _QUIET | self._surroundings.variables,
            initializer=_settle_in,
            initargs=(self._surroundings, os.getpid()),
        )


def pack(thing: object, note: Callable[[object], None] | None = None) -> bytes:
    """Pickle it. `note` is shown every object in it."""
    pickler = cloudpickle.Pickler(file := io.BytesIO())
    if note:
        pickler.persistent_id = note
    try:
        pickler.dump(thing)
    except Exception as error:  # whatever it holds may refuse, in its own way
        raise CannotSend(f"This job cannot be sent to a worker: {error}.") from None
    return file.getvalue()


def _unpack(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise CannotSend(f"A worker lacks code that this job needs: {error}. Install it there.") from None


_unpack_function = lru_cache(1)(_unpack)


def _call(function: bytes, item: bytes) -> bytes:
    return pack(_unpack_function(function)(_unpack(item)))


def _settle_in(surroundings: Surroundings, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller to act on
    with suppress(OSError):  # a job that needs the folder says what it misses there
        os.chdir(surroundings.folder)
    sys.path += [path for path in surroundings.import_paths if path not in sys.path]
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    """An orphan would go on writing beside a rerun. Windows does not tell, so there it ends its item."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)
