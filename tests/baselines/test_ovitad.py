"""The models on phantom brains, the paper's experiments, and the export of slices."""

import json
import pickle
import shutil
from dataclasses import replace

import cv2
import nibabel
import numpy as np
import pytest
from ovitad_plain import scan_case
from sklearn.metrics import classification_report, confusion_matrix

from dembench.baselines import ovitad_paper
from dembench.baselines.ovitad.exporting import export_slices
from dembench.baselines.ovitad.leakage import shuffled
from dembench.baselines.ovitad.models import Ovitad
from dembench.baselines.ovitad.outcomes import metrics
from dembench.baselines.ovitad.slice_model import SliceModel, scan_probabilities
from dembench.baselines.ovitad.slices import read_slices
from dembench.baselines.training import model as deep_model
from dembench.baselines.voting import majority_vote
from dembench.benchmark import score
from dembench.benchmark.running.models import find_model
from dembench.core import LabelledCases, Release
from dembench.core.errors import InputError
from dembench.curation import import_cohort
from dembench.curation.synthetic.adni import synth_adni
from dembench.curation.synthetic.brains import draw_brain

SMALL = {"image_size": 32, "patch_size": 16, "depth": 1, "heads": 2, "head_width": 8, "width": 32}
SMALL |= {"hidden": 64, "dropout": 0, "slice_step": 14}
SMALL |= {"epochs": 14, "batch_size": 16, "learning_rate": 0.002, "rate_decay": 0.95}
CLASSES = ("CN", "MCI", "AD")


def people(folder, numbers, effect=1.0):
    cases, labels = [], np.array(numbers) % 3
    for number, label in zip(numbers, labels, strict=True):
        nibabel.save(draw_brain(number, effect * label / 2, 0, modality="fMRI"), folder / f"{number}.nii")
        cases.append(scan_case(folder / f"{number}.nii"))
    return LabelledCases(cases, labels, list(map(str, numbers)), CLASSES, np.full(3, 1 / 3))


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    return people(folder, range(6)), people(folder, range(6, 9))


@pytest.mark.parametrize(("effect", "lowest", "highest"), [(1, 0.7, 1), (0, 0.1, 0.55)])
def test_a_small_ovitad_finds_planted_atrophy_and_nothing_else(tmp_path, effect, lowest, highest):
    train, validation, test = (people(tmp_path, range(*at), effect) for at in ((30,), (30, 39), (39, 69)))
    model = Ovitad(**SMALL)
    model.fit(train, validation)
    assert lowest <= np.mean(model.predict(test.cases) == test.labels) <= highest
    accuracies = [epoch.validation_accuracy for epoch in model.history]
    assert accuracies[model.best_epoch - 1] == max(accuracies)
    assert [epoch.rate for epoch in model.history] == pytest.approx(0.002 * 0.95 ** np.arange(14))


def test_the_defaults_are_the_papers_schedule():
    plan = Ovitad()._plan()
    assert (plan.optimiser, plan.epochs, plan.batch_size, plan.patience) == ("adam", 40, 64, 0)
    assert (plan.rate(0), plan.rate(2), plan.choose_by) == (3e-5, pytest.approx(3e-5 * 0.49), "accuracy")


@pytest.mark.parametrize("name", ["vit", "vit-224-8", "deepvit", "cait", "resnet50"])
def test_every_model_trains_and_predicts_the_same_once_saved(few, name):
    sizes = {"image_size": 36, "channels": 2, "slice_step": 20} if name == "resnet50" else SMALL
    model = find_model(name, sizes | {"epochs": 1}, 0).make()
    model.fit(*few)
    assert all(parameter.isfinite().all() for parameter in model.network.parameters())
    found = model.predict_proba(few[1].cases)
    assert found.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(few[1].cases), found)


def test_a_bad_scan_is_left_out_and_named(few, tmp_path):
    (train, validation), shape = few, (45, 54, 45, 2)
    nibabel.save(
        nibabel.Nifti1Image(np.zeros(shape, np.uint8), np.diag([4, 4, 4, 1])), tmp_path / "blank.nii"
    )
    nibabel.save(draw_brain(0, 0, 0), tmp_path / "structural.nii")
    (tmp_path / "torn.nii").write_bytes(train.cases[0].path("preprocessed").read_bytes()[:9000])
    blank, torn, structural = (
        scan_case(tmp_path / f"{name}.nii") for name in ("blank", "torn", "structural")
    )
    model = Ovitad(**SMALL | {"epochs": 1})
    longer = replace(train, labels=np.arange(8) % 3, groups=list("abcdefgh"))
    model.fit(
        replace(longer, cases=[*train.cases, blank, torn]),
        replace(validation, cases=[], labels=train.labels[:0]),
    )
    found = model.predict_proba([torn, validation.cases[0], structural])
    assert (found == 1 / 3).all(axis=1).tolist() == [True, False, True]
    assert set(model.slices([torn, validation.cases[0]]).owners) == {1}
    notes = " ".join(model.describe()["notes"])
    assert all(words in notes for words in ("anything in blank", "cut short", "structural is T1"))
    with pytest.raises(InputError, match="mixes T1 scans, such as structural, with fMRI"):
        model.fit(replace(longer, cases=[*train.cases, blank, structural]), validation)


def test_a_scans_likeliest_class_is_the_majority_vote():
    random = np.random.default_rng(0)
    owners = np.repeat(np.arange(2000), random.integers(1, 7, 2000))
    slices = random.dirichlet([0.3] * 3, len(owners))
    voted = scan_probabilities(slices, owners, 2000)
    assert np.array_equal(voted.argmax(axis=1), majority_vote(slices, owners, 2000))


@pytest.mark.parametrize("seed", range(4))
def test_the_metrics_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, decided = random.integers(3 - seed // 2, size=30), random.integers(3 - seed % 2, size=30)
    found = metrics(confusion_matrix(truth, decided, labels=range(3)))
    expected = classification_report(truth, decided, output_dict=True, zero_division=0)
    assert found["accuracy"] == pytest.approx(expected["accuracy"])
    for name in ("precision", "recall", "f1"):
        for mean in ("macro", "weighted"):
            assert found[f"{name}_{mean}"] == pytest.approx(
                expected[f"{mean} avg"][name.replace("f1", "f1-score")]
            )


def test_a_leaky_split_keeps_the_size_of_each_role_in_each_class():
    roles, labels = np.random.default_rng(0).integers(3, size=(2, 200))
    dealt = shuffled(roles, labels, np.random.default_rng(1))
    assert np.array_equal(confusion_matrix(labels, dealt), confusion_matrix(labels, roles))
    assert np.mean(dealt == roles) < 0.5


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """With no atrophy, so that whatever a model gets right beyond chance, it has memorised."""
    folder = tmp_path_factory.mktemp("adni")
    root = synth_adni(folder / "root", subjects=15, effect=0, settings={"modality": "fMRI"}, jobs=1)
    import_cohort("adni", root, folder / "release")
    return Release.open(folder / "release")


def test_leaky_splits_inflate_accuracy_and_leave_nothing_to_score(scans, tmp_path, monkeypatch):
    settings = SMALL | {"patch_size": 32, "epochs": 30, "rate_decay": 1}
    import_cohort("adni", scans.root.with_name("root"), tmp_path / "once", settings={"split.repeats": 1})
    scans, out = Release.open(tmp_path / "once"), tmp_path / "out"
    before = (scans.root / "release.json").read_bytes()
    findings = ovitad_paper(scans, out, task="ad-cn", settings=settings, jobs=1)
    leaks = {leak["split_by"]: leak for leak in findings.data["leakage"]}
    accuracy = {
        unit: np.mean([at["slice"]["accuracy"] for at in leak["test"]]) for unit, leak in leaks.items()
    }
    assert accuracy["slice"] > max(0.8, accuracy["person"] + 0.2)
    assert leaks["person"]["person_trained_on"] == 0 < leaks["scan"]["person_trained_on"] < 1
    assert leaks["slice"]["person_trained_on"] == 1
    figures = {"confusion-ovitad", "training-ovitad", "attention-heads", "attention-global", "leakage"}
    assert {path.stem for path in (out / "figures").iterdir()} == figures

    (predictions,) = out.rglob("*.csv")
    (result,) = findings.data["results"]
    assert (
        score(predictions, scans, task="ad-cn").metrics["accuracy"].value
        == result["metrics"]["accuracy"]["value"]
    )
    assert (scans.root / "release.json").read_bytes() == before
    for fold, found in zip(scans.task("ad-cn").folds(), result["test"], strict=True):
        heights = np.concatenate([read_slices(scans.case(scans.kept[key])).z for key in fold["test"]])
        assert found["subject"]["count"] == len(fold["test"])
        assert found["slice"]["count"] == np.sum(heights % SMALL["slice_step"] == 0)

    monkeypatch.delattr(deep_model, "train_network")
    monkeypatch.delattr(SliceModel, "retrained")
    assert ovitad_paper(scans, out, task="ad-cn", settings=settings, jobs=1).data == findings.data


def test_the_paper_covers_five_tasks_over_three_repeats(scans, tmp_path):
    settings = SMALL | {"epochs": 1, "slice_step": 20, "leakage": "false", "models": "cait"}
    findings = ovitad_paper(scans, tmp_path, settings=settings, jobs=1)
    results = findings.data["results"]
    assert [each["task"] for each in results] == ["ad-cn-mci", "admci-cn", "ad-cnmci", "ad-cn", "cn-mci"]
    assert {len(each[role]) for each in results for role in ("validation", "test")} == {3}
    assert [len(table.rows) for table in findings.tables()] == [5, 10, 10, 1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"epoch": 1}, "Did you mean 'epochs'"),
        ({"models": "ovitad,swin"}, "cannot be 'swin'"),
        ({"models": "resnet50", "heads": 2}, "Unknown setting 'heads'"),
        ({"models": "ovitad,resnet50", "image_size": 28}, "'image_size' cannot be 28"),
        ({"models": "ovitad,vit", "image_size": 28}, "'patch_size' cannot be 32"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_fitted(scans, tmp_path, settings, words):
    with pytest.raises(InputError, match=words):
        ovitad_paper(scans, tmp_path / "out", settings=settings)
    assert not (tmp_path / "out").exists()


def test_exported_pngs_are_the_models_slices_and_a_rerun_tidies_up(scans, tmp_path):
    export_slices(scans, tmp_path, task="cn-mci", jobs=1)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("scans/*")}
    shutil.rmtree(min(kept))
    export = export_slices(scans, tmp_path, task="ad-cn", jobs=1)
    index = json.loads(export.index.read_text())["scans"]
    assert {tmp_path / scan["folder"] for scan in index} == set(tmp_path.glob("scans/*"))
    assert {scan["class"] for scan in index} == {"AD", "CN"}
    reused = (set(kept) - {min(kept)}) & set(export.folders.values())
    assert reused
    assert all(path.stat().st_mtime_ns == kept[path] for path in reused)
    tested = [scan["id"] for scan in index if scan["roles"][2] == "test"]
    assert tested == scans.task("ad-cn").folds()[2]["test"]
    files = sorted(export.folders[tested[0]].iterdir())
    expected = read_slices(scans.case(scans.kept[tested[0]])).pixels
    assert np.array_equal([cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files], expected)
