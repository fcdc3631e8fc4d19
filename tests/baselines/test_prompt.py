"""The PROMPT models and `paper prompt` on small synthetic cohorts."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from dembench.baselines import prompt_paper
from dembench.baselines.prompt.au_svm import AuSvm
from dembench.baselines.prompt.features import normalised_mesh
from dembench.baselines.prompt.hog_lstm import HogLstm
from dembench.baselines.prompt.mesh_lstm import MeshLstm
from dembench.baselines.viewing.scoring import Scorer
from dembench.core.errors import InputError
from dembench.core.model import LabelledCases
from dembench.curation import import_cohort, synth_prompt
from dembench.curation.gate.verdict import Verdict

MODELS = {
    "mesh": lambda: MeshLstm(epochs=30, learning_rate=0.01, holdout=0),
    "hog": lambda: HogLstm(frames=8, hidden=8, epochs=10, holdout=0),
    "units": lambda: AuSvm(units=11),
}


def imported(folder, *, forms, lighting=0, **more):
    settings = {"forms": forms, "seconds": 0.5, "lighting": lighting}
    root = synth_prompt(folder / "cohort", settings=settings, jobs=1, **more)
    return import_cohort("prompt", root, folder / "release", settings={"split.test": 0.5})


def labelled(release, rows, labels=None):
    labels = np.array([row.label == "dementia" for row in rows] if labels is None else labels, np.intp)
    cases, groups = list(map(release.case, rows)), [row.group for row in rows]
    return LabelledCases(cases, labels, groups, ("control", "dementia"), np.array([0.5, 0.5]))


def halves(release, shuffle=None):
    """Each class's subjects go to either half in turn. `shuffle` deals the labels out anew."""
    people = {row.subject: row.label == "dementia" for row in release.kept.values()}
    if shuffle is not None:
        people = dict(
            zip(people, np.random.default_rng(shuffle).permutation(list(people.values())), strict=True)
        )
    order = sorted(people, key=people.get)
    parts = [[row for row in release.kept.values() if row.subject in order[at::2]] for at in (0, 1)]
    return [labelled(release, rows, [people[row.subject] for row in rows]) for rows in parts]


def fitted(model, train):
    model.fit(train, replace(train, cases=[], labels=train.labels[:0], groups=[]))
    return model


def auroc(model, train, test):
    return roc_auc_score(test.labels, fitted(model, train).predict_proba(test.cases)[:, 1])


def test_the_models_on_a_cohort_with_an_effect(tmp_path, subtests):
    """One test, so that the cohort is drawn once however the tests are shared among processes."""
    release = imported(tmp_path, forms=["openface", "hog", "mesh"], subjects=22, effect=1.5)
    train, test = halves(release)
    for name, make in MODELS.items():
        with subtests.test(f"{name} finds it, and finds nothing in shuffled labels"):
            assert auroc(make(), train, test) > 0.9
            assert 0.25 < np.mean([auroc(make(), *halves(release, seed)) for seed in range(3)]) < 0.75

    with subtests.test("components come from the training frames alone"):
        model = MeshLstm(epochs=1)
        model.fit(train, test)
        streams = [case.stream("landmarks") for case in train.cases]
        frames = np.concatenate([normalised_mesh(each.values[each.valid]) for each in streams])
        expected = PCA(16).fit(frames).explained_variance_ratio_.cumsum()
        assert model.describe()["explained_variance"] == pytest.approx(expected, abs=0.005)
        assert model.describe()["parameters"] == 6466

    with subtests.test("kinds of action unit are never mixed"):
        model = fitted(AuSvm(), train)
        (lost,) = (case for case in [*train.cases, *test.cases] if "action_units" not in case.streams)
        assert model.predict_proba([lost]).tolist() == [[0.5, 0.5]]
        assert f"No action units from OpenFace in {lost.id}" in model.describe()["notes"][0]
        estimated = fitted(AuSvm(source="mesh"), train)
        assert estimated.predict_proba([lost])[0, 1] != 0.5
        assert estimated.describe()["stream"] == "mesh_action_units"

    for name, make in MODELS.items():
        with subtests.test(f"{name} is saved without its recordings, and judges each case by itself"):
            model = fitted(make(), train)
            together, saved = model.predict_proba(test.cases), pickle.dumps(model)
            assert b"free_talk" not in saved
            assert pickle.loads(saved).predict_proba(test.cases[3:4]) == pytest.approx(
                together[3:4], abs=1e-5
            )

    with subtests.test("the viewer scores a short clip, says so, and shows no threshold of votes"):
        model, case = fitted(AuSvm(), train), test.cases[0]
        score = Scorer("au-svm", model, train.classes, True).score(case, Verdict([(0, 1)], (), ()))
        assert list(score.probabilities.values()) == model.predict_proba([case])[0].tolist()
        assert "no run of 1024 frames" in score.caveat
        assert score.threshold is None

    with subtests.test("a damaged file stops nothing"):
        broken = train.cases[0].path("hog")
        whole = broken.read_bytes()
        broken.write_bytes(whole[:-5])
        assert "ends in the middle" in fitted(MODELS["hog"](), train).describe()["notes"][0]
        broken.write_bytes(whole)


def test_one_frame_detects_the_lighting_and_the_audit_says_why(tmp_path):
    release = imported(tmp_path, forms=["video", "openface"], subjects=24, effect=0, lighting=1)
    settings = {"hog_frames": [1], "hog-lstm.hidden": 16, "hog-lstm.epochs": 20, "au_frames": [5]}
    settings |= {"models": ["hog-lstm", "au-svm"], "au_units": [11]}
    findings = prompt_paper(release, tmp_path / "out", task="holdout", settings=settings, jobs=1)
    models = json.loads((tmp_path / "out" / "findings.json").read_text())["data"]["models"]
    assert models["HOG, 1 frame"]["metrics"]["auroc"]["low"] > 0.5
    assert any(line.startswith("One frame of HOG is enough") for line in findings.summary)
    assert "lighting" in findings.summary[-1].partition("without looking at the person")[2]
    assert models["11 AUs, 5 frames"]["metrics"]["auroc"]["low"] < 0.5
    votes = models["11 AUs, 5 frames"]["votes_by_subject"]
    assert votes["best_threshold_accuracy"] >= max(votes["accuracy"], votes["equal_error_accuracy"])
    assert "Best-threshold accuracy (optimistic)" in findings.to_markdown()
    assert (tmp_path / "out" / "predictions" / "hog-1-frame.csv").exists()


def test_a_vote_of_three_classes_is_refused():
    three = LabelledCases([], np.zeros(0, int), [], ("a", "b", "c"), np.full(3, 1 / 3))
    with pytest.raises(InputError, match="two classes"):
        AuSvm().fit(three, three)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hog-lstm.frames": 8}, r"hog_frames=\[8\]"),
        ({"au_units": [18]}, "cannot be 18"),
        ({"svm.cost": 2}, "names no model"),
        ({"mesh-lstm.epoch": 2}, "Did you mean 'epochs'"),
    ],
)
def test_a_bad_setting_stops_the_paper_before_anything_is_read(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        prompt_paper(tmp_path / "no release", tmp_path / "out", settings=settings)
