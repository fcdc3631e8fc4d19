import json

import numpy as np
import pandas as pd
import pytest

from dembench.core.files import sha256
from dembench.core.release import Manifest, Recording, write_release
from dembench.core.stream import StreamFile
from dembench.core.task import Assignment, Task
from dembench.leaderboards import build_site, init_board


@pytest.fixture(scope="session")
def labels():
    """40 subjects with one recording each."""
    rows = np.arange(40)
    sex = np.array(["f", "m"])[rows // 2 % 2]
    return pd.DataFrame(
        {"id": [f"r{row:02}" for row in rows], "subject": rows, "label": rows % 2, "sex": sex}
    )


@pytest.fixture(scope="session")
def predicted(labels):
    def predictions(skill, seed=0, truth=labels):
        noise = np.random.default_rng(seed).normal(size=len(truth))
        return truth[["id"]].assign(probability=1 / (1 + np.exp(-noise - skill * (truth["label"] - 0.5))))

    return predictions


@pytest.fixture
def board(tmp_path, labels):
    labels.to_csv(tmp_path / "labels.csv", index=False)
    return init_board(tmp_path / "board", tmp_path / "labels.csv").root


@pytest.fixture(scope="session")
def built():
    def leaderboard_json(board, **options):
        site = build_site(board, board.with_name(f"{board.name}-site"), jobs=1, **options)
        return json.loads(site.page.with_name("leaderboard.json").read_text(encoding="utf-8"))

    return leaderboard_json


@pytest.fixture(scope="session")
def small_release():
    """12 people to train on and 12 to test. The mean of the stream `signal` is its recording's label.

    Its first frame is not valid. Besides `holdout` there are the tasks `twice`, two folds repeated twice, and
    `sessions`.
    """

    def make(root, **manifest):
        (root / "streams").mkdir(parents=True)
        rows = []
        for number in range(24):
            key, label, path = f"rec{number:02}", number % 2, f"streams/{number}.npz"
            values = np.array([[9], [label], [label]], np.float32)
            np.savez(root / path, signal=values, time=np.arange(3.0) + number, valid=np.arange(3) > 0)
            split, streams = (
                "test" if number >= 12 else "train",
                {"signal": StreamFile(path, "signal", ("x",))},
            )
            names, site = (
                (key, f"p{number}", f"p{number}", ["control", "dementia"][label]),
                {"site": "ab"[label]},
            )
            rows.append(Recording(*names, split, attributes=site, streams=streams))
        holdout = tuple(Assignment(0, 0, row.id, row.split) for row in rows)
        twice = tuple(
            Assignment(repeat, fold, row.id, "test" if number // (2 + 2 * repeat) % 2 == fold else "train")
            for repeat in (0, 1)
            for fold in (0, 1)
            for number, row in enumerate(rows)
        )
        classes = ("control", "dementia"), {"control": "control", "dementia": "dementia"}
        tasks = [Task("holdout", *classes, holdout), Task("twice", *classes, twice)]
        tasks.append(Task("sessions", *classes, holdout, "session"))
        sums = {f"streams/{number}.npz": sha256(root / f"streams/{number}.npz") for number in range(24)}
        names = tuple(task.name for task in tasks)
        return write_release(
            root, Manifest("small", False, names, {}, {}, sums, **manifest), rows, tasks, [], {}
        )

    return make
