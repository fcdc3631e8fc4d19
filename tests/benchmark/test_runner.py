import json
import shutil
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from dembench.baselines import Chance
from dembench.benchmark import load_model, run, score
from dembench.benchmark.running.models import find_model
from dembench.core import CheckFailed, InputError, Release
from dembench.core.settings import gather_settings
from dembench.core.stored import write_document
from dembench.core.task import Assignment

MODEL = "microdynamics-rf"


@pytest.fixture
def copy(release, tmp_path):
    return Release.open(shutil.copytree(release.root, tmp_path / "copy"))


def with_rows(release, change):
    rows = (json.dumps(asdict(change(row))) + "\n" for row in release.recordings)
    (release.root / "recordings.jsonl").write_text("".join(rows))
    return release.root


def with_assignments(release, assignments):
    write_document(
        release.root / "tasks" / "holdout.json", asdict(replace(release.task(), assignments=assignments))
    )
    return release.root


@pytest.fixture
def own_model(tmp_path, monkeypatch, request):
    """Writes a model into the working folder, as a user would, and returns its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())

    def write(returned):
        module = f"model_{abs(hash(request.node.name))}"
        (tmp_path / f"{module}.py").write_text(
            "class Mine:\n"
            "    def __init__(self, level: 'NotImported' = None, model_config=None, layers=(), seed=0):\n"
            "        self.level = level\n"
            "    def fit(self, train, validation): pass\n"
            f"    def predict_proba(self, cases): return {returned}\n"
        )
        return f"{module}:Mine"

    return write


def test_the_planted_effect_is_found_and_the_stored_run_scores_the_same(release, tmp_path):
    done = run(release, MODEL, tmp_path)
    assert done.report.metrics["auroc"].value >= 0.9
    assert done.report.synthetic
    assert score(done.predictions, release.root) == done.report
    provenance = json.loads((tmp_path / "run.json").read_text())
    assert (provenance["task"]["digest"], provenance["settings"]["window_seconds"]) == (
        release.task().digest,
        6,
    )


def test_labels_unrelated_to_the_faces_give_chance(copy, tmp_path):
    found = []
    for seed in range(12):
        random, labels = np.random.default_rng(seed), {}
        for split in ("train", "validation", "test"):
            people = sorted({row.subject for row in copy.recordings if row.split == split})
            labels |= zip(
                people, random.permutation(["control", "dementia"] * (len(people) // 2)), strict=True
            )
        root = with_rows(copy, lambda row, labels=labels: replace(row, label=labels[row.subject]))
        found.append(run(root, MODEL, tmp_path / "run", settings={"trees": 20}).report.metrics["auroc"].value)
    assert np.mean(found) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    "model",
    ["shortcut", MODEL, "sklearn.ensemble:ExtraTreesClassifier", make_pipeline(LinearSVC())],
    ids=str,
)
def test_a_run_is_repeatable(copy, tmp_path, model):
    """It is seeded, blind to test labels and to the order and company of cases, and can be used again."""
    before = run(copy, model, tmp_path / "before").predictions.read_text()
    other = {"control": "dementia", "dementia": "control"}
    root = with_rows(copy, lambda row: replace(row, label=other[row.label]) if row.split == "test" else row)
    assert run(root, model, tmp_path / "after").predictions.read_text() == before

    saved, rows = load_model(tmp_path / "before"), [line.split(",") for line in before.splitlines()[1:]]
    cases = [copy.case(copy.kept[row[0]], getattr(saved, "facts", ())) for row in rows]
    np.testing.assert_allclose(saved.predict_proba(cases[::-2]), np.array(rows)[::-2, 1:3].astype(float))
    assert str(copy.root).encode() not in (tmp_path / "before" / "models" / "fold-0.pkl").read_bytes()


def test_a_model_may_name_types_that_only_a_type_checker_imports():
    class Typed:
        def __init__(self, depth: int = 1, table: Unimported = None, seed: int = 0):  # noqa: F821
            self.depth, self.seed = depth, seed

        def fit(self, train: Unimported, validation: Unimported): ...  # noqa: F821

        def predict_proba(self, cases): ...

        def get_params(self): ...

    model = find_model(Typed, {"depth": "3"}, 5).make()
    assert (model.depth, model.seed) == (3, 5)


def test_an_estimator_takes_its_own_settings_and_those_of_the_features(release, tmp_path):
    settings = gather_settings(None, ["alpha=0.5", "features.window_seconds=2"])
    done = run(release, "sklearn.linear_model:LogisticRegression", tmp_path, settings=settings, seed=3)
    recorded = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (recorded["alpha"], recorded["random_state"], recorded["features"]["window_seconds"]) == (
        0.5,
        3,
        2,
    )
    assert done.report.metrics["auroc"].value > done.report.references["chance"].metrics["auroc"].value == 0.5
    assert score(tmp_path, release, validation=tmp_path).calibration.scaled
    with pytest.raises(InputError, match="not a classifier"):
        run(release, "sklearn.linear_model:Ridge", tmp_path)
    with pytest.raises(InputError, match="'C' parameter"):
        run(release, "sklearn.svm:SVC", tmp_path, settings={"C": -1})
    assert (
        run(release, "sklearn.svm:SVC", tmp_path, settings={"gamma": "0.1"}).report.metrics["auroc"].value
        > 0.5
    )


def test_a_changed_stream_stops_the_run(copy, tmp_path):
    next((copy.root / "streams").iterdir()).write_text("changed")
    with pytest.raises(CheckFailed, match="missing or has changed"):
        run(copy, "chance", tmp_path / "run")


def two_repeats_of_three_folds(release):
    people = sorted({row.subject for row in release.recordings})
    return tuple(
        Assignment(
            repeat, fold, row.id, "test" if people.index(row.subject) // (repeat + 1) % 3 == fold else "train"
        )
        for repeat in range(2)
        for fold in range(3)
        for row in release.recordings
    )


class Fragile(Chance):
    fits, fails_at = 0, None

    def fit(self, train, validation):
        Fragile.fits += 1
        if Fragile.fits == Fragile.fails_at:
            raise KeyboardInterrupt
        super().fit(train, validation)


def test_an_interrupted_run_goes_on_from_its_last_fold_and_a_finished_one_starts_anew(copy, tmp_path):
    root = with_assignments(copy, two_repeats_of_three_folds(copy))
    Fragile.fails_at = 5
    with pytest.raises(KeyboardInterrupt):
        run(root, Fragile, tmp_path / "run")
    done = run(root, Fragile, tmp_path / "run")
    resumed = done.predictions.read_text()
    assert (Fragile.fits, done.notes[0][:12]) == (5 + 2, "4 of 6 folds")
    assert (run(root, Fragile, tmp_path / "run").predictions.read_text(), Fragile.fits) == (resumed, 7 + 6)
    assert (done.report.recordings, done.report.subjects, done.report.folds.kind) == (
        len(copy.recordings),
        20,
        "repeat",
    )
    assert score(tmp_path / "run", root) == done.report


@pytest.mark.parametrize("field", ["subject", "group"])
def test_leakage_is_checked_again_and_names_the_people(copy, tmp_path, field):
    trained, tested = (
        next(row for row in copy.recordings if row.split == split) for split in ("train", "test")
    )
    root = with_rows(copy, lambda row: replace(row, **{field: trained.subject}) if row == tested else row)
    with pytest.raises(CheckFailed, match=trained.subject):
        run(root, "chance", tmp_path / "run")


def test_leave_one_subject_out_predicts_everyone_once(copy, tmp_path):
    people = sorted({row.subject for row in copy.recordings})
    folds = tuple(
        Assignment(0, fold, row.id, "test" if row.subject == person else "train")
        for fold, person in enumerate(people)
        for row in copy.recordings
    )
    done = run(with_assignments(copy, folds), MODEL, tmp_path / "run", settings={"trees": 20})
    assert (done.report.recordings, done.report.subjects) == (len(copy.recordings), 20)
    assert done.report.metrics["auroc"].low > 0.6
    assert "no temperature or threshold" in done.notes[0]
    assert done.report.references["chance"].metrics["auroc"].value == 0.5


def test_a_task_that_tests_someone_twice_is_refused(copy, tmp_path):
    once = copy.task().assignments
    with pytest.raises(InputError, match="more than once"):
        run(
            with_assignments(copy, (*once, *(row._replace(fold=1) for row in once))),
            "chance",
            tmp_path / "run",
        )


def test_a_users_model_gets_typed_settings_and_the_seed(release, tmp_path, own_model):
    name = own_model("[[1 - self.level, self.level]] * len(cases)")
    settings = gather_settings(None, ["level=0.25", "model_config.depth=3", "layers=[3, 4]"])
    done = run(release, name, tmp_path / "run", settings=settings, seed=7)
    assert done.predictions.read_text().splitlines()[1].endswith(",0.75,0.25")
    expected = {"level": 0.25, "model_config": {"depth": 3}, "layers": [3, 4], "seed": 7}
    assert json.loads((tmp_path / "run" / "run.json").read_text())["settings"] == expected


def test_a_runs_report_is_replaced_only_by_one_on_its_own_predictions(release, tmp_path):
    for name in ("one", "other"):
        run(release, "chance", tmp_path / name)
    report = score(tmp_path / "one", release, seed=5)
    assert "seed 5" in report.save(tmp_path / "one").read_text()
    with pytest.raises(InputError, match="another run"):
        report.save(tmp_path / "other")


def test_a_split_column_that_disagrees_with_the_task_is_refused(copy, tmp_path):
    with pytest.raises(InputError, match="disagree"):
        run(with_rows(copy, lambda row: replace(row, split="train")), "chance", tmp_path / "run")


@pytest.mark.parametrize(
    ("returned", "message"),
    [("[0.5] * len(cases)", "shape"), ("[[float('nan')] * 2] * len(cases)", "sum to 1")],
)
def test_a_models_bad_output_is_refused(release, tmp_path, own_model, returned, message):
    with pytest.raises(InputError, match=message):
        run(release, own_model(returned), tmp_path / "run")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("microdynamics", {}, "Did you mean 'microdynamics-rf'"),
        ("models/mine.py:Mine", {}, "--model mine:Mine"),
        (
            type("Half", (), {"fit": lambda self, train: None, "predict_proba": print}),
            {},
            "train, validation",
        ),
        ("absent:Model", {}, "cannot be loaded"),
        ("json:JSONDecoder", {}, "not a class with fit"),
        (MODEL, {"settings": {"window_second": 1}}, "Did you mean 'window_seconds'"),
        (MODEL, {"settings": {"hop_seconds": 0}}, "greater than 0"),
        (MODEL, {"settings": {"seed": 1}}, "--seed"),
        (MODEL, {"task": "hold-out"}, "Did you mean 'holdout'"),
    ],
)
def test_a_mistyped_request_says_what_was_meant(release, tmp_path, model, options, message):
    with pytest.raises(InputError, match=message):
        run(release, model, tmp_path, **options)
