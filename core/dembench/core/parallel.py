"""The one parallel map: a job for each item, in worker processes that may crash without harm."""

import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

from dembench.core.errors import DembenchError, InputError
from dembench.core.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A worker whose parent was killed leaves after this long.
_IDLE_SECONDS = 5
_MOST_WARM = 4  # the job may have few items
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")
# Decoded frames are large. On one heap of huge pages that is not handed back, they take fewer page faults and
# address lookups. Only glibc reads this.
_MALLOC = f"hugetlb=1 arena_max=1 mmap_threshold={2**25} top_pad={2**25} trim_threshold={2**27}"
_HUGE_PAGES = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC.split())}

_warm: list[loky.ProcessPoolExecutor] = []


def worker_count(jobs: int | None) -> int:
    """`jobs`, or by default the number of cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Use 1 or more, or leave it out to use every core.")
    return jobs or int(loky.cpu_count())


def warm_up(module: str, jobs: int | None) -> None:
    """Start workers for the next map, which import `module` while this process does its own importing."""
    for _ in range(min(worker_count(jobs), _MOST_WARM)):
        _warm.append(_new_worker())
        _warm[-1].submit(_import, module)


def _import(module: str) -> None:
    importlib.import_module(module)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    on_crash: Callable[[Item], Result] | None = None,
    progress: str | None = None,
) -> list[Result]:
    """Return `function(item)` for each item, in order. `progress` is the title of a bar to show.

    An item that kills its worker, as a decoder can, gets `on_crash(item)` as its result.
    Each worker is a pool of its own, so a crash names its item and disturbs no other.
    """
    count = min(worker_count(jobs), len(items))
    if not items:
        return []
    workers = [_warm.pop() if _warm else _new_worker() for _ in range(count)]
    idle: SimpleQueue[int] = SimpleQueue()
    for slot in range(count):
        idle.put(slot)

    def run(item: Item) -> Result:
        slot = idle.get()
        try:
            result: Result = workers[slot].submit(function, item).result()
        except TerminatedWorkerError:
            workers[slot] = _new_worker()
            if on_crash is None:
                raise DembenchError("A worker process died, perhaps out of memory. Try fewer jobs.") from None
            result = on_crash(item)
        finally:
            idle.put(slot)
        advance()
        return result

    with (
        progress_bar(progress or "", len(items), show=progress is not None) as advance,
        ThreadPoolExecutor(count) as threads,
    ):
        try:
            return list(threads.map(run, items))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.shutdown(wait=idle.qsize() < count, kill_workers=idle.qsize() < count)


def _new_worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(max_workers=1, timeout=_IDLE_SECONDS, env=_ONE_THREAD | _HUGE_PAGES)
