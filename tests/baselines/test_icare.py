import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from statsmodels.stats.contingency_tables import mcnemar as reference_mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from torch.nn.functional import cross_entropy

from dembench.baselines import icare_paper
from dembench.baselines.icare.analyses.engagement import agreement_section, engagement_section, rating_section
from dembench.baselines.icare.analyses.prediction import class_scores, mcnemar
from dembench.baselines.icare.experiments import features_read, refuse_changed_weights
from dembench.baselines.icare.extraction.weights import find_weights
from dembench.baselines.icare.importance import permutation_losses, permuted_batches
from dembench.baselines.icare.model import IcareCnnLstm
from dembench.baselines.icare.network import Branch, CnnLstm, Ranges
from dembench.baselines.icare.segments import Store, cut, examples_of, learn_columns
from dembench.baselines.training.examples import LabelledExamples
from dembench.benchmark.sample import Sample
from dembench.core import Case, InputError, LabelledCases, Recording, Stream
from dembench.core.stream import StreamFile
from dembench.curation import import_cohort, synth_icare

SMALL = {
    "filters": [16] * 3,
    "units": [16] * 3,
    "dense": 32,
    "epochs": 10,
    "batch_size": 32,
    "learning_rate": 0.02,
}


def ramp(hertz, seconds, channels=("a",), start=0.0):
    """Each channel holds the time, times its place counted from 1."""
    time = start + np.arange(round(hertz * seconds)) / hertz
    return Stream(
        np.float32(time[:, None] * np.arange(1, len(channels) + 1)), time, np.ones(len(time), bool), channels
    )


def test_thirty_seconds_give_39_segments_in_step_across_the_branches(tmp_path, monkeypatch):
    monkeypatch.setattr("dembench.baselines.icare.segments._MEMORY_BYTES", 100)
    streams = {
        "gaze": ramp(25, 30, start=12),
        "descriptors": ramp(100, 30, start=12),
        "fc7": ramp(4, 30, start=12),
    }
    segments = cut(streams, 1, 0.25, Store(tmp_path))
    examples = examples_of([segments], learn_columns([segments]), 1)
    assert len(examples) == 39
    for branch, steps in zip(examples.fetch(np.arange(39)), (30, 100, 4), strict=True):
        np.testing.assert_allclose(
            branch[..., 0], 12 + 0.75 * np.arange(39)[:, None] + np.arange(steps) / steps, atol=0.025
        )


def test_segments_span_a_gap_only_where_another_set_fills_it():
    face = ramp(30, 5)
    face.valid[45:105] = False
    assert cut({"gaze": face}, 1, 0.25, Store(None)).starts.tolist() == [0, 3.5]
    assert len(cut({"gaze": face, "descriptors": ramp(100, 5)}, 1, 0.25, Store(None)).starts) == 6
    assert cut({"gaze": ramp(30, 0.9)}, 1, 0.25, Store(None)) is None


def test_scaling_knows_the_training_set_alone_and_columns_meet_by_name():
    store = Store(None)
    train = cut({"gaze": ramp(30, 2, ("a", "b", "c")), "head_pose": ramp(30, 2)}, 1, 0, store)
    test = cut({"gaze": ramp(30, 1, ("b", "new", "a"), start=0.5)}, 1, 0, store)
    (columns,) = learn_columns([train])
    (values,) = examples_of([test], [columns], 1).fetch(np.arange(1))
    scaled = Branch(columns.ranges, 2, 3, 2, 0).scaled(torch.tensor(values))[0].numpy()
    share, mean = (0.5 + np.arange(30) / 30) / (59 / 30), np.full(30, 0.5)
    np.testing.assert_allclose(scaled.T, [mean, (3 * share).clip(max=1), share / 2, mean], atol=1e-5)


def test_the_defaults_build_the_papers_network():
    model, store = IcareCnnLstm(), Store(None)
    widths = {"fc6": 4138, "descriptors": 130, "fc7": 4096}
    streams = {name: ramp(30, 1, tuple(map(str, range(width)))) for name, width in widths.items()}
    model.columns = learn_columns([cut(streams, 1, 0.25, store)])
    network = model._build(2)
    layers = zip(widths.values(), (256, 64, 256), (512, 64, 512), strict=True)
    branches = sum(
        (3 * width + 1) * filters + 4 * units * (filters + units + 2) for width, filters, units in layers
    )
    assert sum(each.numel() for each in network.parameters()) == branches + 1089 * 256 + 257 * 2
    assert [branch.pool for branch in network.branches] == [3, 5, 3]
    plan = model._plan()
    assert (plan.epochs, plan.batch_size, plan.learning_rate, plan.patience) == (50, 16, 0.001, 0)


def test_importance_equals_a_full_pass_for_each_feature_and_set():
    torch.manual_seed(0)
    random, sets = np.random.default_rng(0), [[2, 4], [3]]
    branches = [
        Branch(Ranges(np.zeros(n), np.full(n, 2), np.ones(n)), 5, pool, 4, 0.3)
        for n, pool in ((6, 3), (3, 5))
    ]
    network = CnnLstm(branches, 6, 0.3, 3)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter)
    values = [2 * random.random((70, steps, width), np.float32) for steps, width in ((7, 6), (4, 3))]
    values[0][::5, :, 1] = np.nan
    examples = LabelledExamples(
        lambda rows: tuple(each[rows] for each in values), random.integers(3, size=70)
    )
    found = permutation_losses(network, examples, sets, 0.2, 1)

    @torch.inference_mode()
    def plainly(at, columns):
        total = 0
        for batch in permuted_batches(network, examples, 0.2, 1):
            batch.intact[at][..., columns] = batch.permuted[at][..., columns]
            contexts = [
                each.context(each.filtered(x)) for each, x in zip(branches, batch.intact, strict=True)
            ]
            total += cross_entropy(
                network.output(network.dense(torch.cat(contexts, 1)).relu()), batch.labels, reduction="sum"
            )
        return total.item() / 70

    intact = cross_entropy(network(*map(torch.tensor, values)), torch.tensor(examples.labels)).item()
    assert found.intact == pytest.approx(intact, rel=1e-5)
    expected = [plainly(at, [column]) for at, width in enumerate((6, 3)) for column in range(width)]
    assert np.ptp(expected) > 0.01
    np.testing.assert_allclose(np.concatenate(found.features), expected, rtol=1e-5)
    expected = [plainly(0, [0, 1]), plainly(0, [2, 3, 4, 5]), plainly(1, [0, 1, 2])]
    np.testing.assert_allclose(np.concatenate(found.sets), expected, rtol=1e-5)


def stored_cases(folder, effect, count=80):
    """Gaze whose second channel carries the effect, and sound that carries none."""
    random, cases = np.random.default_rng(0), []
    labels = random.permutation(count) % 2
    for number, label in enumerate(labels):
        gaze = random.normal(size=(52, 2)) + random.normal(0, 0.3, 2) + (0, 2 * effect * label)
        time, noise = np.arange(52) / 30, random.normal(size=(52, 1))
        np.savez(folder / f"{number}.npz", time=time, valid=time >= 0, gaze=gaze, descriptors=noise)
        names = {"gaze": ("x", "y"), "descriptors": ("pitch",)}
        cases.append(
            Case(
                str(number), {name: StreamFile(f"{number}.npz", name, names[name]) for name in names}, folder
            )
        )
    return cases, labels


def fitted(cases, labels, **settings):
    model = IcareCnnLstm(**SMALL | {"batch_size": 8, "learning_rate": 0.01} | settings)
    sets = [(cases, labels), ([], labels[:0])]
    model.fit(
        *(LabelledCases(c, y, [case.id for case in c], ("a", "b"), np.array([0.4, 0.6])) for c, y in sets)
    )
    return model


def test_it_stays_at_chance_with_no_effect(tmp_path):
    cases, labels = stored_cases(tmp_path, 0)
    assert 0.3 <= np.mean(fitted(cases[:30], labels[:30]).predict(cases[30:]) == labels[30:]) <= 0.7


def test_missing_and_damaged_modalities_are_borne_and_reported(tmp_path):
    cases, labels = stored_cases(tmp_path, 1, 40)
    (tmp_path / "broken.npz").write_text("damaged")
    broken = StreamFile("broken.npz", "gaze")
    cases[0] = replace(cases[0], streams={"gaze": cases[0].streams["gaze"]})
    cases[30] = replace(cases[30], streams={**cases[30].streams, "descriptors": broken})
    cases[39] = replace(cases[39], streams={"gaze": broken})
    model = fitted(cases[:30], labels[:30])
    probabilities = model.predict_proba(cases[30:])
    assert model.predict(cases[30:]).tolist() == [*labels[30:39], 1]
    assert probabilities[-1].tolist() == [0.4, 0.6]
    described = model.describe()
    assert described["missing"] == {"gaze": 0, "descriptors": 2}
    notes = " ".join(described["notes"])
    assert all(
        text in notes
        for text in ("No descriptors in 0, 30.", "broken.npz is missing or damaged", "39 could not")
    )
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(cases[30:]), probabilities)
    np.testing.assert_allclose(model.predict_proba(cases[33:34]), probabilities[3:4], atol=1e-6)
    with pytest.raises(InputError, match="finds nothing to read"):
        fitted(cases, labels, without=("gaze", "descriptors"))


def test_the_decision_is_the_majority_of_segments_not_their_mean(tmp_path, monkeypatch):
    cases, labels = stored_cases(tmp_path, 1, 4)
    model = fitted(cases, labels, epochs=1)
    segments = np.array([[0.45, 0.55], [0.45, 0.55], [1.0, 0.0]]), np.zeros(3, int)
    monkeypatch.setattr(model, "_example_probabilities", lambda inputs: segments)
    assert model.predict_proba(cases[:1])[0, 1] < 0.5
    assert model.predict(cases[:1]).tolist() == [1]


def test_the_paper_recovers_the_planted_smile(tmp_path):
    root = synth_icare(tmp_path / "root", settings={"forms": ["openface"], "seconds": 2}, jobs=1)
    release = import_cohort("icare", root, tmp_path / "release", settings={"folds": 3})
    settings = SMALL | {"without": ["action_unit_presence", "head_pose"], "epochs": 20}
    findings = icare_paper(release, tmp_path / "out", settings=settings, jobs=1)
    data = json.loads((tmp_path / "out" / "findings.json").read_text())["data"]
    for task in ("liking", "liking-by-session"):
        assert data[task]["metrics"]["auroc"]["value"] > 0.9
        assert data[task]["mcnemar"]["shuffled"]["p_by_person"] < 0.05
        assert len(data[task]["folds"]) == 3
    assert ["both sides" in sentence for sentence in findings.summary[:2]] == [False, True]
    features = pd.DataFrame(data["importance"]["features"]).set_index("feature")["percent"].sort_values()
    assert (len(features), features.index[-1]) == (25, "AU12_r")
    assert features.iloc[-1] > 3 * features.iloc[-2]
    assert max(data["importance"]["sets"], key=lambda row: row["percent"])["set"] == "action_units"
    assert len(data["agreement"]) == 5
    assert [chart.name for chart in findings.charts] == ["importance", "ratings", "engagement"]
    with pytest.raises(InputError, match=r"Did you mean 'importance\.noise'"):
        icare_paper(release, tmp_path / "out", settings={"importance.nois": 1})


def test_class_scores_and_mcnemar_have_their_textbook_values():
    truth, decided = np.array([0] * 4 + [1] * 8), np.array([0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1])
    expected = [[3 / 5, 3 / 4, 2 / 3], [6 / 7, 3 / 4, 4 / 5]]
    np.testing.assert_allclose(class_scores(truth, decided, 2), [*expected, np.mean(expected, axis=0)])
    assert np.isnan(class_scores(truth[4:], decided[4:], 2)[[0, 2]]).all()
    model = Sample(truth, np.arange(12), np.zeros((12, 2)), True, decided, np.arange(12))
    found, reference = (
        mcnemar(model, replace(model, decided=truth * 0)),
        reference_mcnemar([[3, 6], [1, 2]], exact=False),
    )
    assert (found["chi_squared"], found["p_by_activation"]) == pytest.approx(
        (reference.statistic, reference.pvalue)
    )


def activation(person, rating, **coding):
    marks = {dimension: dict(zip("AB", each, strict=False)) for dimension, each in coding.items()}
    return Recording("id", str(person), str(person), rating, None, coding=marks)


def test_kappa_is_cohens_by_dimension():
    pairs = [(0.9, 0.5)] * 20 + [(1, 0.4)] * 5 + [(0, 1)] * 10 + [(0.2, 0)] * 15
    rows = [
        activation(at % 7, "neutral", verbal=pair, calm=(1, 1), alone=(1,)) for at, pair in enumerate(pairs)
    ]
    verbal, calm = agreement_section(rows).data["agreement"]
    assert verbal["kappa"]["value"] == pytest.approx(cohens_kappa([[20, 5], [10, 15]]).kappa)
    assert verbal["kappa"]["low"] < 0.4 < verbal["kappa"]["high"]
    assert calm["kappa"] is None


def test_engagement_that_differs_only_between_people_is_not_significant_within_them():
    ratings = "negative", "neutral", "positive"
    rows = [
        activation(at // 10, ratings[at // 20], verbal=(at / 100, at / 50), visual=(1,)) for at in range(60)
    ]
    section = engagement_section([*rows, activation(0, "neutral", verbal=(1, 1))], 0)
    found = section.data["engagement"]
    assert found["scores"]["negative"]["mean"] == pytest.approx(1 + 9.5 * 0.015)
    assert found["kruskal"]["h"] == pytest.approx(12 / (60 * 61) * 20 * 2 * 20**2)
    assert (found["kruskal"]["p_by_activation"] < 1e-6, found["kruskal"]["p_within_people"]) == (True, 1)
    assert found["spearman"]["rho"]["value"] == pytest.approx(
        np.corrcoef(range(60), np.arange(60) // 20)[0, 1]
    )
    assert section.notes[0].startswith("1 rated")
    mixed = [replace(row, group=str(at % 6)) for at, row in enumerate(rows)]
    assert engagement_section(mixed, 0).data["engagement"]["kruskal"]["p_within_people"] < 0.001


def test_a_release_without_ratings_or_coding_gets_notes_in_their_place():
    rows = [activation(at, "ab"[at % 2]) for at in range(4)]
    assert not rating_section(rows).charts
    for section in (agreement_section(rows), engagement_section(rows, 0)):
        assert (len(section.notes), section.tables) == (1, [])


def test_fits_are_not_reused_once_their_weights_file_has_changed(tmp_path):
    (file := tmp_path / "faces.safetensors").write_bytes(b"first")
    fold = {"weights": {"fc6": {"sha256": find_weights(str(file)).sha256}}}
    trial = SimpleNamespace(settings={"face_weights": str(file)}, descriptions=[fold])
    refuse_changed_weights(trial)
    file.write_bytes(b"tuned again")
    with pytest.raises(InputError, match=r"faces\.safetensors has changed"):
        refuse_changed_weights(trial)


def test_folds_that_read_different_sources_are_all_named():
    folds = [
        {"features": {"gaze": {"source": source}, "fc7": {"source": "raw"}}}
        for source in ("precomputed", "raw")
    ]
    assert (
        features_read(SimpleNamespace(descriptions=folds)) == "gaze (precomputed or raw, by fold), fc7 (raw)"
    )
