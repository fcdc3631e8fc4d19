"""What it costs to schedule 100,000 recordings, on local workers and on a loopback Dask cluster.

Each item is sent and returned as `curate` sends a recording, and does no work. The peer is Dask's own
`Client.map` with `gather`, which has none of the isolation or checks.

usage: python perf/cluster_scale.py [RECORDINGS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from distributed import Client, LocalCluster

from dembench.core import on_cluster
from dembench.core.parallel import parallel_map
from dembench.curation.measuring import Tracked
from dembench.curation.tracking.track_file import TrackSummary
from dembench.curation.video.source import Video


def pretend(job: tuple[Video, int], root: Path) -> Tracked:
    summary = TrackSummary(10_800, 10_800, 360.0, 360.0, 30.0, 1280, 720)
    return Tracked("0" * 64, summary, 2000.0, job[0].path.name, ("1" * 64, "2" * 64), "3" * 64)


def report(title: str, items: list[tuple[Video, int]], call: Callable[[], list[Tracked]]) -> float:
    began, cpu = time.perf_counter(), time.process_time()
    found = call()
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert [each.file for each in found] == [video.path.name for video, _ in items]
    print(
        f"{title}: {seconds:.0f} s, {1000 * seconds / len(items):.2f} ms each. In this process: "
        f"{1000 * cpu / len(items):.2f} ms of CPU each, {psutil.Process().memory_info().rss / 1e6:.0f} MB.",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as scratch:
        items = [(Video(Path(scratch, f"{at}.mp4")), 1) for at in range(count)]
        job = partial(pretend, root=Path(scratch))
        report("Local workers", items, lambda: parallel_map(job, items, jobs=2))
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
        with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
            with on_cluster(cluster):
                ours = report("Dask", items, lambda: parallel_map(job, items))
            with Client(cluster) as client:
                peer = report("Client.map", items, lambda: client.gather(client.map(job, items, pure=False)))
        print(f"Client.map takes {peer / ours:.2f}x our time on Dask.")
