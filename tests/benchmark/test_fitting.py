"""Sharing a task's folds among local workers."""

import json
import os
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from dembench.benchmark import run
from dembench.benchmark.running import fitting
from dembench.curation import import_cohort


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SECONDS_WORTH_WORKERS", 0)
    monkeypatch.setattr(fitting, "_DEEP_LEARNING", set())  # other tests have imported torch
    table = {"subject": range(40), "label": [0, 1] * 20, "x": np.random.default_rng(0).normal(size=40)}
    pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
    return import_cohort("table", tmp_path / "table.csv", tmp_path / "release", settings={"folds": 4})


def fitted_here(release, out, *held, jobs=2):
    class Model:
        def fit(self, train, validation):
            self.held = len(held)

        def predict_proba(self, cases):
            return np.full((len(cases), 2), 0.5)

        def describe(self):
            return {"process": os.getpid()}

    run(release, Model, out, task="folds", jobs=jobs)
    return [each["process"] == os.getpid() for each in json.loads((out / "run.json").read_text())["fitted"]]


def test_slow_folds_go_to_workers_after_the_first(release, tmp_path):
    assert fitted_here(release, tmp_path / "run") == [True, False, False, False]


def test_folds_stay_here_with_one_job_a_deep_library_or_a_model_that_cannot_be_sent(
    release, tmp_path, monkeypatch
):
    assert fitted_here(release, tmp_path / "one", jobs=1) == [True] * 4
    assert fitted_here(release, tmp_path / "locked", threading.Lock()) == [True] * 4
    monkeypatch.setattr(fitting, "_DEEP_LEARNING", {"numpy"})
    assert fitted_here(release, tmp_path / "deep") == [True] * 4


def test_workers_change_no_prediction(release, tmp_path):
    one, two = (
        run(release, LogisticRegression(), tmp_path / str(jobs), task="folds", jobs=jobs) for jobs in (1, 2)
    )
    assert one.predictions.read_bytes() == two.predictions.read_bytes()
