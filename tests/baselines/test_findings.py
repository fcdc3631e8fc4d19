"""What all the papers share: the base of a model, trials, and findings."""

import json
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from scipy.special import expit

from dembench.baselines import Findings
from dembench.baselines.charts import chart
from dembench.baselines.fitted import Baseline
from dembench.baselines.trials import open_study
from dembench.benchmark.reporting.tables import Table
from dembench.core import Case, InputError, LabelledCases, Recording
from dembench.core.release import Manifest, write_release
from dembench.core.stream import StreamFile
from dembench.core.task import Assignment, Task


@dataclass(kw_only=True)
class OneColumn(Baseline):
    fits: ClassVar[int] = 0
    column: int = 0

    def _read(self, case):
        value = case.stream("features").values[0, self.column]
        return None if np.isnan(value) else value

    def _lacking(self):
        return "value"

    def _advice(self):
        return "Fill the column."

    def _fit(self, train, validation):
        OneColumn.fits += 1

    def _probabilities(self, inputs):
        return expit(np.outer(inputs, [-1, 1]))


def row(*values):
    return {
        "features": StreamFile("", "", tuple("xy"[: len(values)]), format="row", options={"values": values})
    }


def labelled(values, labels):
    cases = [Case(f"r{at}", {} if value is None else row(value), Path()) for at, value in enumerate(values)]
    return LabelledCases(
        cases, np.array(labels, int), [c.id for c in cases], ("a", "b"), np.array([0.7, 0.3])
    )


def test_bad_recordings_get_the_class_shares_and_a_note():
    model, cases = OneColumn(), labelled([-1, 2, np.nan, None], [0, 1, 0, 1])
    model.fit(cases, labelled([], []))
    assert model.predict_proba(cases.cases)[:, 1] == pytest.approx([expit(-1), expit(2), 0.3, 0.3])
    bad, uncalibrated = model.describe()["notes"]
    assert "No value in r2. r3 could not be read. Recording r3 has no stream" in bad
    assert "no temperature" in uncalibrated
    assert b"r3" not in pickle.dumps(model)
    assert pickle.loads(pickle.dumps(model)).predict(cases.cases).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(("bad", "says"), [(np.nan, "Fill the column"), (None, "no stream 'features'")])
def test_too_few_usable_recordings_stop_the_fit(bad, says):
    with pytest.raises(InputError, match=f"Only 2 of 5.*{says}"):
        OneColumn().fit(labelled([-1, 1, bad, bad, bad], [0, 1, 0, 1, 0]), labelled([], []))


def test_the_threshold_comes_from_validation():
    model, shifted = OneColumn(), labelled([1, 2, 3, 4], [0, 0, 1, 1])
    model.fit(labelled([-1, 1], [0, 1]), shifted)
    assert model.predict(shifted.cases).tolist() == [0, 0, 1, 1]


@pytest.fixture(scope="module")
def thirds(tmp_path_factory):
    """Three folds. Column 0 tells the classes apart in the first third only, and column 1 in the others."""
    rows, roles = [], ("validation", "test", "train")
    for at in range(24):
        sign = (1 if at % 2 else -1) * (1 if at < 8 else -1)
        rows.append(Recording(f"{at:02}", f"s{at}", f"s{at}", "ab"[at % 2], None, streams=row(sign, -sign)))
    placed = [Assignment(0, k, f"{at:02}", roles[(at // 8 - k) % 3]) for k in range(3) for at in range(24)]
    task = Task("thirds", ("a", "b"), {"a": "a", "b": "b"}, tuple(placed))
    manifest = Manifest("thirds", True, ("thirds",), {}, {}, {})
    return write_release(tmp_path_factory.mktemp("thirds"), manifest, rows, [task], [], {})


def test_a_trial_is_fitted_once(thirds, tmp_path):
    before = OneColumn.fits
    for column in (0, 1, 0):
        with open_study(thirds, tmp_path, jobs=1) as study:
            study.trial(OneColumn, {"column": column})
    assert OneColumn.fits - before == 2 * 3


def test_each_fold_chooses_on_its_own_validation_set(thirds, tmp_path):
    with open_study(thirds, tmp_path, jobs=1) as study:
        trials = [study.trial(OneColumn, {"column": column}) for column in (0, 1)]
        assert trials[0].validation_aurocs == [1, 0, 0]
        best, which = study.best_on_validation(trials)
        assert which == [best.model(fold).column for fold in range(3)] == [0, 1, 1]
        right = best.test.decided == np.arange(24) % 2
        assert right.tolist() == [False] * 16 + [True] * 8
        assert best.report.metrics["accuracy"].value == pytest.approx(1 / 3)
        assert study.compare(dict(zip("xy", trials, strict=True))).comparisons[0].difference < 0
        untuned = replace(
            study.task, assignments=[r for r in study.task.assignments if r.role != "validation"]
        )
        with pytest.raises(InputError, match="validation set"):
            study.best_on_validation([study.trial(OneColumn, task=untuned)])


def test_findings_are_saved_with_their_figures_and_keep_text_as_text(tmp_path):
    hostile = '"><script>$\\oops$'
    with chart("line", hostile, hostile) as drawn:
        drawn.axes[0].plot([0, 1])
        drawn.axes[0].set_title(hostile)
    tables, data = [Table(hostile, [hostile], [[hostile]])], {"values": np.arange(2)}
    findings = Findings(
        hostile, summary=[hostile], method="", tables=tables, charts=[drawn], data=data, synthetic=True
    )
    page = findings.save(tmp_path).read_text()
    assert "<script>" not in page
    assert "Synthetic data" in page
    assert "data:image/png;base64,iVBOR" in page
    assert (tmp_path / "figures" / "line.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((tmp_path / "findings.json").read_text())["data"] == {"values": [0, 1]}
