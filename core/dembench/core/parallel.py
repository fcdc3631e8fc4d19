"""The one parallel map: a job for each item, in worker processes that may crash without harm."""

import importlib
import pickle
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

import loky

from dembench.core.errors import DembenchError, InputError
from dembench.core.extras import needing_extras
from dembench.core.progress import progress_bar
from dembench.core.worker import Surroundings, Worker, pack

# As items finish: each one's index and its pickled result, or None if it crashed.
type Outcomes = Generator[tuple[int, bytes | None]]

_MOST_WARM = 4  # the job may have few items

_warm: list[Worker] = []
_cluster_map: ContextVar[Callable[[Any, Sequence[Any]], Outcomes] | None] = ContextVar(
    "cluster", default=None
)


@contextmanager
def on_cluster(scheduler: object) -> Iterator[None]:
    """Within this block, long jobs run on a Dask cluster whose workers see the same files.

    `scheduler` is its address, or a cluster object such as dask-jobqueue's.
    """
    with needing_extras("A Dask scheduler"):
        from dembench.core.cluster import connected

    with connected(scheduler) as cluster:
        before = _cluster_map.set(cluster.map)
        try:
            yield
        finally:
            _cluster_map.reset(before)


def has_cluster() -> bool:
    return _cluster_map.get() is not None


def worker_count(jobs: int | None) -> int:
    """`jobs`, or by default the number of cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Use 1 or more, or leave it out to use every core.")
    return jobs or int(loky.cpu_count())


def warm_up(module: str, jobs: int | None) -> None:
    """Start workers for the next map, which import `module` while this process does its own importing."""
    for _ in range(0 if has_cluster() else min(worker_count(jobs), _MOST_WARM)):
        _warm.append(Worker(Surroundings()))
        _warm[-1].begin(_import, module)


def _import(module: str) -> None:
    importlib.import_module(module)


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    on_crash: Callable[[Item], Result] | None = None,
    progress: str | Callable[[], None] | None = None,
) -> list[Result]:
    """Return `function(item)` for each item, in order. `progress` is a bar's title, or is called for each.

    An item that kills its worker twice, as a decoder can, gets `on_crash(item)` as its result. An item may
    run more than once, so what it writes must be the same each time. `jobs` counts local workers only.
    """
    count = min(worker_count(jobs), len(items))
    if not items:
        return []
    cluster_map = _cluster_map.get()
    outcomes = cluster_map(function, items) if cluster_map else _local_map(function, items, count)
    results: dict[int, Result] = {}
    bar = (
        nullcontext(progress)
        if callable(progress)
        else progress_bar(progress or "", len(items), show=bool(progress))
    )
    with bar as advance, closing(outcomes):
        for index, packed in outcomes:
            if packed is not None:
                results[index] = pickle.loads(packed)
            elif on_crash is not None:
                results[index] = on_crash(items[index])
            else:
                raise DembenchError("A worker process died, perhaps out of memory. Try fewer jobs.")
            advance()
    return [results[index] for index in range(len(items))]


def _local_map(function: Any, items: Sequence[Any], count: int) -> Outcomes:
    packed, over = pack(function), threading.Event()
    workers = [_warm.pop() if _warm else Worker(Surroundings()) for _ in range(count)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(index: int) -> tuple[int, bytes | None]:
        worker = idle.get()
        try:
            return index, worker.call(packed, pack(items[index]), over.is_set)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        for done in as_completed([threads.submit(run, index) for index in range(len(items))]):
            yield done.result()
    finally:
        over.set()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()
