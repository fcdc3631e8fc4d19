"""Jobs on a real Dask cluster, on loopback."""

import json
import os
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from mri_scans import bids_release
from releases import SHORT, clip_list, contents, faces
from sklearn.linear_model import LogisticRegression

from dembench.benchmark import load_model, run
from dembench.cli.app import app
from dembench.core import DembenchError, InputError, cluster, on_cluster
from dembench.core.parallel import parallel_map
from dembench.curation import curate, import_cohort, preprocess, synth_prompt
from dembench.curation.synthetic.brains import draw_brain

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def dask():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as running,
        Client(running, set_as_default=False) as client,
    ):
        yield client


def address(client):
    client.wait_for_workers(2)
    return client.scheduler.address


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def command(*words):
    done = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def test_results_keep_their_order_and_a_crash_costs_one_item_and_no_dask_worker(dask, monkeypatch):
    monkeypatch.setattr(cluster, "_MOST_TASKS", 7)
    monkeypatch.setattr(cluster, "_SUBMITTED_AT_ONCE", 3)
    with on_cluster(address(dask)):
        before = set(dask.run(os.getpid).values())
        found = parallel_map(
            lambda n: os._exit(1) if n == 4 else (n, os.getppid()), range(20), on_crash=lambda n: (-n, None)
        )
        with pytest.raises(ValueError, match="invalid literal"):
            parallel_map(int, ["1", "x"])
    assert [n for n, _ in found] == [0, 1, 2, 3, -4, *range(5, 20)]
    assert {parent for _, parent in found} - {None} <= before == set(dask.run(os.getpid).values())


def test_a_release_is_the_local_one_though_a_worker_is_killed_and_downloads_stay_paced(dask, site, tmp_path):
    rows = faces(tmp_path, 6)
    for at in (0, 1):
        rows[at] = rows[at].replace(
            f"{at}.mp4", site.add(f"/{at}.mp4", (tmp_path / f"{at}.mp4").read_bytes())
        )
    clips, out = clip_list(tmp_path, *rows, "absent.mp4,a,p9"), tmp_path / "there"
    settings = SHORT | {"download.pause_seconds": 0.4}
    scheduler, pids = address(dask), dask.run(os.getpid)

    def kill_a_busy_worker():
        wait_for(lambda: any(out.glob("streams/*.npz")))
        busy = wait_for(lambda: [worker for worker, keys in dask.processing().items() if keys])[0]
        psutil.Process(pids[busy]).kill()
        return len(list(out.glob("streams/*.npz")))

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_a_busy_worker)
        sets = [f"--set={key}={value}" for key, value in settings.items()]
        command("curate", clips, "--out", out, *sets, "--scheduler", scheduler)
    assert killing.result() < 6
    assert len(site.requests) == 4
    assert min(second.time - first.time for first, second in pairwise(site.requests)) > 0.15
    assert len(curate(clips, tmp_path / "here", settings=settings).kept) == 6
    assert contents(out) == contents(tmp_path / "here")


def test_folds_give_the_local_run_and_find_a_model_in_the_working_folder(dask, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"subject": range(40), "label": [0, 1] * 20, "x": random.normal(size=40)})
    table.to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.chdir(tmp_path)
    release = import_cohort("table", "table.csv", "release", settings={"folds": 4})
    Path("own_fold_model.py").write_text(
        "import os, numpy\n"
        "class Model:\n"
        "    def fit(self, train, validation): pass\n"
        "    def predict_proba(self, cases): return numpy.full((len(cases), 2), 0.5)\n"
        "    def describe(self): return {'parent': os.getppid()}\n"
    )
    with on_cluster(address(dask)):
        run(release, LogisticRegression(), "there", task="folds")
    own = "--model", "own_fold_model:Model", "--task", "folds", "--out", "own"
    command("run", "release", *own, "--scheduler", address(dask))
    run(release, LogisticRegression(), "here", task="folds")

    for name in ("predictions.csv", "report.json"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()
    cases = [release.case(row) for row in release.kept.values()]
    np.testing.assert_array_equal(*(load_model(out, 3).predict_proba(cases) for out in ("here", "there")))
    parents = [each["parent"] for each in json.loads(Path("own/run.json").read_text())["fitted"]]
    assert len(parents) == 4
    assert set(parents) <= set(dask.run(os.getpid).values())


def test_features_are_extracted_once_for_each_recording_before_the_folds(dask, tmp_path, monkeypatch):
    data = synth_prompt(tmp_path / "data", subjects=8, settings={"forms": ["video"], "seconds": 0.5}, jobs=1)
    release, sizes, original = import_cohort("prompt", data, tmp_path / "release"), [], cluster.Cluster.map
    monkeypatch.setattr(
        cluster.Cluster,
        "map",
        lambda self, job, items: sizes.append(len(items)) or original(self, job, items),
    )
    with on_cluster(address(dask)):
        there = run(release, "au-svm", tmp_path / "there", settings={"frames": 0})
    assert sizes == [len(release.task().used), 1]
    here = run(release, "au-svm", tmp_path / "here", settings={"frames": 0})
    assert there.predictions.read_bytes() == here.predictions.read_bytes()


def test_scans_are_preprocessed_as_they_are_locally(dask, tmp_path):
    scans = dict.fromkeys([f"sub-{n}_T1w" for n in range(4)], draw_brain(0, 0, 0))
    root = bids_release(
        tmp_path, scans, **{"split.repeats": 1, "split.validation": 0, "split.test": 0.4}
    ).root
    shutil.copytree(root, tmp_path / "here")
    command("preprocess", root, "--scheduler", address(dask))
    preprocess(tmp_path / "here", jobs=1)
    assert len(list(root.glob("streams/*"))) == 4
    assert contents(root) == contents(tmp_path / "here")


def test_an_error_stops_the_items_that_are_still_running(dask, tmp_path):
    def hang_or_fail(item):
        if item == "hang":
            (tmp_path / "pid").write_text(str(os.getpid()))
            time.sleep(120)
        while not (tmp_path / "pid").exists():
            time.sleep(0.05)
        raise InputError("failed")

    with on_cluster(address(dask)), pytest.raises(InputError, match="failed"):
        parallel_map(hang_or_fail, ["hang", "fail"])
    wait_for(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
    wait_for(lambda: not any(dask.run(lambda dask_worker: dask_worker.state.executing_count).values()))


def test_workers_with_other_software_or_other_files_are_refused(dask, tmp_path, monkeypatch):
    with on_cluster(address(dask)):
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_exists", lambda path: True)  # here alone
            with pytest.raises(InputError, match=r"cannot see .*only-here"):
                parallel_map(str, [{"video": tmp_path / "only-here"}])
        monkeypatch.setitem(cluster._software(), "av", "1.0")
        with pytest.raises(InputError, match=r"has av .*, and this machine 1\.0"):
            parallel_map(str, [1])
        with pytest.raises(InputError, match="cannot be sent to a worker"):
            parallel_map(str, [threading.Lock()])


def test_a_scheduler_that_goes_away_ends_the_job(capsys):
    with LocalCluster(n_workers=0, silence_logs=50, **LOOPBACK) as empty, on_cluster(empty.scheduler_address):
        threading.Timer(0.5, empty.close).start()
        with pytest.raises(DembenchError, match="scheduler was lost"):
            parallel_map(str, [1])
    assert "no workers yet" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "nothing://127.0.0.1:{}", "", "127.0.0.1:port"])
def test_an_address_without_a_scheduler_is_named(form, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        wanted = form.format(unanswered.getsockname()[1])
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{wanted}'"), on_cluster(wanted):
            pass
