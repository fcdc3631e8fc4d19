import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from dembench.core import CheckFailed, InputError, Recording, Task
from dembench.core.converting import padded_batch, to_datasets, to_pandas, to_torch
from dembench.core.release import Manifest, Origin, write_release
from dembench.core.stream import StreamFile
from dembench.core.task import Assignment

ROLES = ["train", "train", "test", "test"]


def imported(folder, *, withheld=False, subjects="pqrs"):
    """Four recordings with 1 to 4 frames, of which the second has no OpenFace file, and one excluded."""
    data, rows = folder / "data", []
    data.mkdir()
    for at, role in enumerate(ROLES):
        lines = (f"{frame / 10}, {int(frame != 1)}, {at}\n" for frame in range(at + 1))
        (data / f"{at}.csv").write_text("timestamp, success, AU01_r\n" + "".join(lines))
        streams = {
            "features": StreamFile("", "", ("age", "score"), "row", options={"values": [70 + at, None]})
        }
        if at != 1:
            streams["action_units"] = StreamFile(
                f"{at}.csv", "action_units", format="openface", external=True
            )
        label = "" if withheld and role == "test" else ["CN", "AD"][at % 2]
        attributes = {"age": f"{70 + at}", "site": "007"}
        rows.append(
            Recording(f"00{at}", *subjects[at] * 2, label, role, attributes=attributes, streams=streams)
        )
    classes = ("control", "dementia"), {"CN": "control", "AD": "dementia"}
    folds = [
        tuple(Assignment(0, fold, row.id, role) for row, role in zip(rows, roles, strict=True))
        for fold, roles in enumerate([ROLES, ROLES[::-1]])
    ]
    tasks = [Task("holdout", *classes, folds[0]), Task("folds", *classes, folds[0] + folds[1])]
    origin = Origin("table", str(data), "../data", {}, (), {})
    manifest = Manifest("x", True, ("holdout", "folds"), {}, {}, {}, labels_withheld=withheld, origin=origin)
    rows.append(Recording("gone", "t", "t", "MCI", None, ("no_scan", "too_young")))
    return write_release(folder / "release", manifest, rows, tasks, [], {})


def first_two(stream):
    return stream[:2]


def test_the_table_has_every_recording_with_text_as_text(tmp_path):
    table = to_pandas(imported(tmp_path))
    assert table.iloc[0].dropna().to_dict() == {
        **{"id": "000", "subject": "p", "group": "p", "label": "CN", "split": "train"},
        **{"age": "70", "site": "007", "age_": 70.0},
    }
    assert table["excluded"].dropna().to_dict() == {4: "no_scan, too_young"}
    assert table.attrs["features"] == list(table.select_dtypes("number")) == ["age_", "score"]


def test_a_tasks_table_has_its_classes_and_a_column_for_each_fold(tmp_path):
    release = imported(tmp_path)
    table = to_pandas(release, "folds")
    assert table["label"].tolist() == ["control", "dementia"] * 2
    assert (table["split_0"].tolist(), table["split_1"].tolist()) == (ROLES, ROLES[::-1])
    assert to_pandas(release, "holdout")["split"].tolist() == ROLES


def test_a_torch_dataset_reads_in_spawned_workers_and_pads(tmp_path):
    dataset = to_torch(imported(tmp_path), "train", ["action_units", "features"], "folds", fold=1)
    assert isinstance(dataset, torch.utils.data.Dataset)
    loader = torch.utils.data.DataLoader(
        dataset, 2, num_workers=1, collate_fn=padded_batch, multiprocessing_context="spawn"
    )
    ((streams, classes),) = loader
    assert classes.tolist() == [0, 1]
    np.testing.assert_array_equal(streams["action_units"][..., 0], [[2, np.nan, 2, 0], [3, np.nan, 3, 3]])
    assert streams["action_units_valid"].tolist() == [[True, False, True, False], [True, False, True, True]]
    assert streams["features"].dtype == torch.float32


def test_a_stream_that_a_recording_lacks_has_no_valid_row(tmp_path):
    dataset = to_torch(imported(tmp_path), "train", "action_units")
    streams, _ = padded_batch([dataset[0], dataset[1]])
    assert streams["action_units_valid"].tolist() == [[True], [False]]


def test_streams_are_read_only_with_their_row(tmp_path):
    release = imported(tmp_path)
    (tmp_path / "data/2.csv").unlink()
    dataset = pickle.loads(pickle.dumps(to_torch(release, "test", "action_units", cut=first_two)))
    rows = to_datasets(release, streams="action_units", cut=first_two)["test"]
    assert dataset[1][0]["action_units"].shape == rows[1]["action_units"].shape == (2, 1)
    assert list(rows.with_format(None)["id"]) == ["002", "003"]
    for lazy in (dataset, rows):
        with pytest.raises(InputError, match=r"2\.csv is missing"):
            lazy[0]


def test_withheld_labels_are_missing_in_every_form(tmp_path):
    release = imported(tmp_path, withheld=True)
    parts = to_datasets(release)
    assert {role: list(part["label"]) for role, part in parts.items()} == {"train": [0, 1], "test": [-1, -1]}
    assert parts["test"].features["label"].names == ["control", "dementia"]
    assert (parts["test"][0]["site"], parts["test"][0]["age_"]) == ("007", 72)
    assert to_torch(release, "test", "features")[0][1] == -1
    for task in (None, "holdout"):
        assert to_pandas(release, task)["label"][:4].isna().tolist() == [False, False, True, True]


def test_a_person_on_both_sides_is_refused(tmp_path):
    release = imported(tmp_path, subjects="pqrp")
    for convert in (to_datasets, lambda it: to_torch(it, "train", []), lambda it: to_pandas(it, "holdout")):
        with pytest.raises(CheckFailed, match=r"p \(train and test\)"):
            convert(release)


def test_mistakes_are_explained(tmp_path, monkeypatch):
    release = imported(tmp_path)
    for given, message in (
        (("val", "features"), "no role 'val'"),
        (("test", "feature"), "Did you mean 'features'"),
        (("test", "features", "folds", 2), "from 0 to 1"),
    ):
        with pytest.raises(InputError, match=message):
            to_torch(release, *given)
    assert len(to_pandas(replace(release, manifest=replace(release.manifest, tasks=())))) == 5
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(InputError, match=r"pip install '\.\[datasets\]'"):
        to_datasets(release)


def test_a_curated_release_converts(release):
    table, parts = to_pandas(release), to_datasets(release)
    assert {role: len(part) for role, part in parts.items()} == table["split"].value_counts().to_dict()
    row = release.kept[parts["test"][0]["id"]]
    streams, index = to_torch(release, "test", "landmarks")[0]
    np.testing.assert_array_equal(streams["landmarks"], release.case(row).stream("landmarks").values)
    assert release.task().classes[index] == row.label
