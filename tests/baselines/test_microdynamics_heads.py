"""The heads, alignment and the paper's experiments, on made-up landmarks."""

import json
from dataclasses import replace

import numpy as np
import pytest
from microdynamics_faces import landmark_release
from microdynamics_heads import HEADS, other_site
from scipy.spatial.transform import Rotation
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dembench.baselines import MicrodynamicsForest, microdynamics_paper
from dembench.baselines.microdynamics.alignment import aligned
from dembench.baselines.microdynamics.composition import summarise
from dembench.baselines.microdynamics.linear import MicrodynamicsLinear, Mixes, augmented
from dembench.benchmark.running.folds import fit_fold
from dembench.benchmark.running.models import find_model
from dembench.core import InputError, LabelledCases

FEW = {"rf": {"trees": 30}, "et": {"trees": 30}, "gbdt": {"trees": 30}, "ada": {"trees": 20}}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return landmark_release(tmp_path_factory.mktemp("planted"), (30, 10, 40), 2, seconds=10)


def labelled(release, split, labels=None):
    rows = [row for row in release.recordings if row.split == split]
    labels = np.array([row.label == "b" for row in rows], int) if labels is None else labels
    groups = [row.group for row in rows]
    return LabelledCases(list(map(release.case, rows)), labels, groups, ("a", "b"), np.array([0.5, 0.5]))


@pytest.mark.parametrize("head", HEADS)
def test_a_head_finds_a_planted_effect_and_nothing_in_labels_without_one(planted, head):
    def auroc(labels_of):
        sizes = {"train": 30, "validation": 10, "test": 40}
        train, validation, test = (labelled(planted, name, labels_of(size)) for name, size in sizes.items())
        model = find_model(f"microdynamics-{head}", FEW.get(head), 0).make()
        model.fit(train, validation)
        return roc_auc_score(test.labels, model.predict_proba(test.cases)[:, 1])

    assert auroc(lambda size: None) >= 0.85
    assert 0.25 < auroc(lambda size: np.arange(size) // 2 % 2) < 0.75  # 2.7 standard errors


def test_validation_sets_the_temperature_and_threshold_and_nothing_else(planted):
    train, validation, test = (labelled(planted, split) for split in ("train", "validation", "test"))
    honest, flipped = MicrodynamicsForest(trees=30), MicrodynamicsForest(trees=30)
    honest.fit(train, validation)
    flipped.fit(train, replace(validation, labels=1 - validation.labels))
    assert flipped.describe()["temperature"] > 10 * honest.describe()["temperature"]
    ranks = [model.predict_proba(test.cases)[:, 1].argsort(kind="stable") for model in (honest, flipped)]
    assert ranks[0].tolist() == ranks[1].tolist()
    called = honest.predict_proba(test.cases)[:, 1] >= honest.describe()["threshold"]
    assert honest.predict(test.cases).tolist() == called.tolist()


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"window_seconds": 11}, "window_seconds"),
        ({"prosody": True}, "no stream 'audio'"),
        ({"without": ("blink", "eyelid", "mouth", "brow", "gaze")}, "two channels"),
    ],
)
def test_settings_that_leave_nothing_to_fit_say_why(planted, settings, says):
    with pytest.raises(InputError, match=says):
        MicrodynamicsForest(**settings).fit(labelled(planted, "train"), labelled(planted, "validation"))


def test_scaling_by_the_baseline_removes_differences_between_people(planted):
    test, model = labelled(planted, "test"), MicrodynamicsForest(trees=30, scale="baseline")
    model.fit(labelled(planted, "train"), labelled(planted, "validation"))
    assert roc_auc_score(test.labels, model.predict_proba(test.cases)[:, 1]) < 0.8


def test_the_linear_heads_terms_are_the_papers():
    random = np.random.default_rng(0)
    mixes, centre = [random.dirichlet(np.ones(6), count) for count in (1, 4, 9)], random.dirichlet(np.ones(6))
    found, ones = Mixes(mixes, centre), np.ones(6)
    assert found.features(ones) == pytest.approx(np.array(list(map(summarise, mixes))))
    assert found.divergence(ones) == pytest.approx(
        np.mean([entropy(m, m.mean(axis=0), axis=1).mean() for m in mixes])
    )
    pairs = [np.log(m[:, :, None] / m[:, None]).var(axis=0).sum() / 12 for m in mixes]
    assert found.aitchison_variance(ones) == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize("dropout", [0, 0.5, 1])
def test_augmented_mixes_are_mixes(dropout):
    random = np.random.default_rng(0)
    mix, centre = random.dirichlet(np.ones(6), 5), random.dirichlet(np.ones(6))
    found = np.array([augmented(mix, centre, random, 0.3, dropout) for _ in range(100)])
    assert found.sum(axis=2) == pytest.approx(1)
    assert found.min() > 0
    assert (found == centre).all(axis=1).mean() == pytest.approx(dropout, abs=0.07)
    assert not np.isclose(found, mix).all(axis=(1, 2)).any()


def test_the_regulariser_damps_the_channel_that_swings_and_says_nothing(planted):
    def powers(regularisation):
        model = MicrodynamicsLinear(regularisation=regularisation, window_seconds=2)
        model.fit(labelled(planted, "train"), labelled(planted, "validation"))
        return model.describe()["powers"]

    free, held = powers(0), powers(0.1)
    assert held["blink"] < 0.5 < free["blink"]
    assert held["gaze"] > 0.9


@pytest.mark.parametrize(
    ("method", "shift"),
    [
        ("coral", np.linalg.inv([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]) / 4),
        ("procrustes", Rotation.from_euler("z", 50, degrees=True).as_matrix()),
        ("ot", np.linalg.inv([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]) / 4),
    ],
)
def test_alignment_undoes_a_shift_that_moving_the_mean_does_not(method, shift):
    random, labels = np.random.default_rng(0), np.arange(300) % 2
    source, target = random.normal(0, [0.3, 2, 0.5], (2, 300, 3)) + np.outer(labels, [2, 0, 0])
    head, moved = LogisticRegression().fit(source, labels), target @ shift + 5
    assert head.score(moved - moved.mean(axis=0) + source.mean(axis=0), labels) < 0.75
    assert head.score(aligned(moved, source, method), labels) > 0.83


def test_alignment_helps_at_another_site_and_is_recorded(tmp_path):
    release = landmark_release(tmp_path, (30, 6, 30), 1, seconds=10, at_test=other_site)
    task = release.task()

    def fitted(method):
        found = fit_fold(
            find_model("microdynamics-lr", {"alignment": method}, 0), release, task, task.folds()[0]
        )
        return np.mean((found.test.scores[:, 1] > 0.5) == np.arange(30) % 2), found.description

    accuracy, description = fitted("none")
    assert "alignment" not in description
    for method in "coral", "procrustes", "ot":
        better, description = fitted(method)
        assert better > accuracy + 0.1
        assert description["alignment"] == {"method": method, "unlabelled_set_sizes": [30]}
        assert "fewer than 10 recordings was not aligned" in description["notes"][1]


QUICK = {"sequences": [], "heads": ["lr"], "microdynamics-rf.trees": 20}
QUICK |= {"sweep": {"window_seconds": [4, 12], "hop_seconds": [], "smoothing": ["ema"], "pca_variance": []}}


def test_the_paper_gives_its_table_and_figures(planted, tmp_path):
    findings = microdynamics_paper(planted, tmp_path, settings=QUICK, jobs=1)
    data = json.loads((tmp_path / "findings.json").read_text())["data"]
    assert [row[0] for row in findings.tables()[0].rows] == ["microdynamics-rf", "microdynamics-lr"]
    assert len(list((tmp_path / "figures").glob("figure-[3-7]-*.png"))) == 5
    drops = {name: each["against_main"]["difference"]["value"] for name, each in data["ablation"].items()}
    assert min(drops, key=drops.get) == "without gaze"
    assert data["sweeps"]["validation_auroc"]["window_seconds"][1] == ["12", None]
    assert findings.synthetic


def test_the_paper_takes_three_classes_and_no_validation_set(tmp_path):
    release = landmark_release(tmp_path / "release", (9, 0, 9), 2, seconds=6, classes="abc")
    settings = QUICK | {"heads": ["linear"], "microdynamics-rf.without": ["blink", "eyelid", "brow"]}
    findings = microdynamics_paper(release, tmp_path / "out", settings=settings, jobs=1)
    assert list(findings.data["ablation"]) == ["without mouth", "without gaze", "without head"]
    assert "no sweeps" in findings.notes[-1]
    assert "no Figure 6" in findings.notes[-2]


@pytest.mark.parametrize("key", ["window", "microdynamics-rf.tree", "forest.trees", "sweep.window"])
def test_a_mistyped_setting_stops_the_paper_before_any_work(planted, tmp_path, key):
    with pytest.raises(InputError, match=key.removeprefix("microdynamics-rf.")):
        microdynamics_paper(planted, tmp_path / "out", settings=QUICK | {key: 3})
    assert not (tmp_path / "out").exists()
