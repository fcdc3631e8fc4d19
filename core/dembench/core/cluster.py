"""The parallel map on a Dask cluster.

Each thread of a Dask worker hands its items to a process of its own, just as a local map does. So an item
meets the same conditions in both, and a decoder that crashes takes no other item with it.
"""

import logging
import multiprocessing
import os
import pickle
import platform
import secrets
import socket
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed, get_worker
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr
from tqdm import tqdm

from dembench.core.errors import DembenchError, InputError
from dembench.core.stored import versions
from dembench.core.worker import Surroundings, Worker, pack

_CONNECT_SECONDS = 10
# A task costs Dask milliseconds, so further items share them. It is several times a large cluster's cores.
_MOST_TASKS = 5000
_SUBMITTED_AT_ONCE = 250
_SHAPING = "ai-edge-litert", "av", "numpy", "opencv-python-headless", "scikit-learn", "scipy"
_KEPT = "What was finished is kept, so run the same command again."

_thread = threading.local()


@cache
def _software() -> dict[str, str]:
    return versions(*_SHAPING) | {"Python": ".".join(platform.python_version_tuple()[:2])}


@dataclass(frozen=True)
class _Caller:
    surroundings: Surroundings = field(default_factory=Surroundings)
    software: dict[str, str] = field(default_factory=_software)
    token: str = field(default_factory=secrets.token_hex)  # a process may hold an earlier caller's code


@dataclass(frozen=True)
class _Parcel:
    """Pickled, so that only the process that runs it imports what it needs."""

    content: bytes
    paths: tuple[str, ...]  # those in it that exist for the caller

    @classmethod
    def of(cls, thing: object) -> _Parcel:
        paths: set[Path] = set()
        content = pack(thing, lambda part: paths.add(part) if isinstance(part, Path) else None)
        return cls(content, tuple(str(path.absolute()) for path in paths if _exists(path)))


@dataclass(frozen=True)
class Cluster:
    client: Any

    def map(self, function: Any, items: Sequence[Any]) -> Generator[tuple[int, bytes | None]]:
        """As `parallel.Outcomes`. Dask itself repeats the items of a worker that dies."""
        name = f"dembench-{secrets.token_hex(8)}"
        waiting: dict[Any, range] = {}
        try:
            if not self.client.nthreads():
                tqdm.write("The cluster has no workers yet. Waiting for one.", file=sys.stderr)
            # A task, not scattered data, so that it can be made again when the workers that hold it die.
            job = self.client.submit(_same, (_Caller(), _Parcel.of(function)), key=f"job-{name}")
            count = min(len(items), _MOST_TASKS)
            for first in range(0, count, _SUBMITTED_AT_ONCE):
                numbers = range(first, min(count, first + _SUBMITTED_AT_ONCE))
                # Dealt in turn, so that items in order of size give tasks of like size.
                shares = [range(number, len(items), count) for number in numbers]
                parcels = [[_Parcel.of(items[index]) for index in share] for share in shares]
                keys = [(name, number) for number in numbers]
                futures = self.client.map(_run, list(map(pack, parcels)), key=keys, job=job, priority=-first)
                waiting.update(zip(futures, shares, strict=True))
            for done in as_completed(waiting, loop=self.client.loop).batches():
                for future, results in zip(done, self.client.gather(done), strict=True):
                    yield from zip(waiting.pop(future), results, strict=True)
                    future.release()
        except KilledWorker:
            raise DembenchError(
                f"The cluster's workers keep dying. Check their memory and time limits. {_KEPT}"
            ) from None
        except CancelledError, ClosedClientError, CommClosedError:
            raise DembenchError(f"The Dask scheduler was lost, or cancelled the job. {_KEPT}") from None
        finally:
            for future in waiting:
                future.release()


@contextmanager
def connected(scheduler: object) -> Iterator[Cluster]:
    try:
        # Dask would start a local cluster for an empty address.
        client = Client(scheduler or "://", timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}': {error}. "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        yield Cluster(client)
    finally:
        # Closing a client that is trying to reconnect logs a traceback.
        with silence_logging_cmgr(logging.CRITICAL):
            client.close()


def _exists(path: Path | str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises for a name that is too long or forbidden


def _same(job: object) -> object:
    return job


def _run(share: bytes, job: tuple[_Caller, _Parcel]) -> list[bytes | None]:
    (caller, function), items = job, pickle.loads(share)
    _refuse_differences(caller, [function, *items])
    dask_worker, worker = get_worker(), _own_worker(caller)
    task = dask_worker.state.tasks[dask_worker.get_current_task()]
    return [worker.call(function.content, item.content, lambda: task.state == "cancelled") for item in items]


def _refuse_differences(caller: _Caller, parcels: Sequence[_Parcel]) -> None:
    host = socket.gethostname()
    for name, wanted in caller.software.items():
        if (found := _software()[name]) != wanted:
            raise InputError(
                f"The worker on {host} has {name} {found}, and this machine {wanted}, so their results could "
                "differ. Start the workers from the same environment."
            )
    for path in (path for parcel in parcels for path in parcel.paths):
        if not _exists(path):
            raise InputError(
                f"The worker on {host} cannot see {path}. Keep the data and the output on a file system that "
                "every worker has at the same path."
            )


def _own_worker(caller: _Caller) -> Worker:
    """This thread's process for this caller."""
    if getattr(_thread, "token", None) != caller.token:
        if hasattr(_thread, "worker"):
            _thread.worker.close()
        # Dask's workers are daemons, which may have no children lest they leave orphans. Ours never stay.
        multiprocessing.current_process().daemon = False
        _thread.token, _thread.worker = caller.token, Worker(caller.surroundings)
    worker: Worker = _thread.worker
    return worker
