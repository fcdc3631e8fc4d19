"""Paired tests, against values computed in R and against brute force."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulating import Scenario
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

from dembench.benchmark import compare, score
from dembench.benchmark.statistics.classical import auroc_covariance, holm
from dembench.benchmark.statistics.heterogeneity import p_alike
from dembench.benchmark.statistics.permutation import p_chance, p_swapped
from dembench.benchmark.statistics.resampling import Draws
from dembench.core import InputError


@pytest.fixture
def read(shared):
    return lambda name: (
        json.loads((shared / "stats" / name).read_text())
        if "json" in name
        else pd.read_csv(shared / "stats" / name)
    )


def compared(rows, subject, label, scores, column="score", **options):
    labels = pd.DataFrame(
        {"id": range(len(rows)), "subject": np.asarray(subject), "label": np.asarray(label)}
    )
    models = {name: labels[["id"]].assign(**{column: np.asarray(values)}) for name, values in scores.items()}
    return compare(models, labels, 100, **options)


def covariance(rows, subject, label, scores):
    labels = pd.DataFrame(
        {"id": range(len(rows)), "subject": np.asarray(subject), "label": np.asarray(label)}
    )
    reports = (score(labels.assign(score=np.asarray(each)), labels, 100) for each in scores)
    return auroc_covariance([report.evaluation.sample for report in reports])


def test_delong_matches_proc(read):
    rows, expected = read("asah.csv"), read("asah_expected.json")
    markers, poor = {name: rows[name] for name in ("s100b", "ndka", "wfns")}, rows["outcome"] == "Poor"
    areas, matrix = covariance(rows, rows.index, poor, markers.values())
    assert areas == pytest.approx([expected["single"][name]["auc"] for name in markers], abs=1e-9)
    assert np.diag(matrix) == pytest.approx(
        [expected["single"][name]["delong_var"] for name in markers], abs=1e-9
    )
    for pair in compared(rows, rows.index, poor, markers).comparisons:
        in_r = expected["paired"][f"{pair.a}_{pair.b}"]
        assert pair.p_delong == pair.p_delong_by_row == pytest.approx(in_r["p"], abs=1e-9)
        assert (pair.low, pair.high) == pytest.approx(in_r["diff_ci95"], abs=0.04)


def test_clustered_delong_matches_r_where_rows_would_mislead(read):
    rows, expected = read("paquid.csv").dropna(subset=["MMSE", "IST"]), read("paquid_expected.json")["dem"]
    (pair,) = compared(
        rows, rows["ID"], rows["dem"], {"MMSE": -rows["MMSE"], "IST": -rows["IST"]}
    ).comparisons
    in_r = expected["clustered"]
    assert (pair.difference, pair.p_delong) == pytest.approx((in_r["auc.AminusB"], in_r["p.value"]), abs=1e-9)
    assert pair.p_delong_by_row == pytest.approx(expected["row_level_paired"]["p"], abs=1e-9)
    assert pair.p_permutation == pytest.approx(in_r["p.value"], abs=0.02)


def test_clustered_delong_matches_r_with_mixed_labels_in_a_cluster(read):
    rows, expected = read("mitotic_microscope.csv"), read("mitotic_expected.json")["by_roiID"]
    readers = {name: rows[name] for name in ("observer.1", "observer.2")}
    _, matrix = covariance(rows, rows["roiID"], rows["truth"], readers.values())
    assert np.diag(matrix) == pytest.approx([expected["auc.var.A"], expected["auc.var.B"]], abs=1e-9)
    assert compared(rows, rows["roiID"], rows["truth"], readers).comparisons[0].p_delong == pytest.approx(
        expected["p.value"], abs=1e-9
    )


def mcnemar(cells_by_subject):
    """Each subject's counts of both right, only a, only b and neither."""
    rows = [
        (at, *right)
        for at, cells in enumerate(cells_by_subject)
        for right, count in zip(((1, 1), (1, 0), (0, 1), (0, 0)), cells, strict=True)
        for _ in range(count)
    ]
    subject, a, b = np.array(rows).T
    label = np.arange(len(rows)) % 2
    return compared(
        rows, subject, label, {"a": (a == label) * 1.0, "b": (b == label) * 1.0}, "probability"
    ).comparisons[0]


def test_mcnemar_and_its_clustered_form_match_r(read):
    expected = read("misc_expected.json")
    plain = mcnemar([np.ravel(expected["mcnemar_agresti"]["table"])])
    in_r = expected["mcnemar_agresti"]["p"], expected["mcnemar_agresti"]["p_exact"]
    assert (plain.p_mcnemar_by_row, plain.p_mcnemar_exact_by_row) == pytest.approx(in_r, rel=1e-9)
    clustered = mcnemar(read("psychiatry_pairs.csv")[["ah", "bh", "ch", "dh"]].to_numpy())
    assert stats.chi2.isf(clustered.p_mcnemar, 1) == pytest.approx(
        expected["clustered_mcnemar_psychiatry"]["durkalski_recomputed"], abs=1e-6
    )


@pytest.mark.parametrize("seed", range(2))
def test_the_swap_test_is_the_one_found_by_trying_every_swap(seed):
    a, b = cohort(8, shift=2, seed=seed).round(1), cohort(8, shift=0, seed=seed + 9).round(1)
    ranks, gaps = np.array([stats.rankdata(each["probability"]) for each in (a, b)]), []
    for swaps in product([False, True], repeat=8):
        first, second = np.where(np.array(swaps)[a["subject"]], ranks[::-1], ranks)
        gaps.append(abs(roc_auc_score(a["label"], first) - roc_auc_score(a["label"], second)))
    shifted = b[["id"]].assign(score=1000 + b["probability"] ** 3)
    (pair,) = compare([a, shifted], a, 100, settings={"permutations": 100_000}).comparisons
    assert pair.p_permutation == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-12), abs=0.005)


def test_the_test_against_chance_is_mann_whitneys_where_rows_are_people_and_ignores_copies():
    table = cohort(20, clips=1, shift=0.5)
    cases, controls = (table.loc[table["label"] == label, "probability"] for label in (1, 0))
    exact = stats.mannwhitneyu(cases, controls, alternative="greater", method="exact").pvalue
    copied = pd.concat([table.assign(id=table["id"] + f"-{copy}") for copy in range(10)])
    for each in (table, copied):
        assert score(each, each, settings={"permutations": 50_000}).p_chance == pytest.approx(
            exact, abs=0.007
        )
    assert score(perfect := cohort(shift=30), perfect).p_chance == 1 / 5001


@pytest.mark.parametrize("kind", [{}, {"changing": True}, {"uneven": True, "prevalence": 0.25}])
def test_false_positives_stay_near_five_percent(kind):
    random, scenario, alarms = np.random.default_rng(0), Scenario(60, 0.5, **kind), []
    for seed in range(1000):
        people = scenario.people(random)
        a, b = (scenario.scored(*people, scenario.noise(random, people[0])) for _ in "ab")
        alarms.append([p_swapped(a, b, Draws(199, seed)) <= 0.05, p_chance(a, Draws(199, seed)) <= 0.05])
    assert np.mean(alarms, axis=0) == pytest.approx([0.05, 0.05], abs=0.02)


def test_groups_that_differ_only_in_their_numbers_of_clips_show_no_gap():
    random, scenario, alarms = np.random.default_rng(0), Scenario(100, 0.8, prevalence=0.2, uneven=True), []
    units, few = scenario.people(random)
    for seed in range(300):
        sample = scenario.scored(units, units % 2, scenario.noise(random, units))
        alarms.append(
            p_alike(sample, np.where(few, "f", "m"), {"auroc": "fm"}, Draws(99, seed))["auroc"] <= 0.05
        )
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.035)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_matches_statsmodels(p_values):
    assert holm([None, *p_values])[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


def test_equal_and_perfect_models_keep_their_doubt():
    table = cohort(shift=30)
    (pair,) = compare([table, table], table).comparisons
    assert (pair.difference, pair.p_permutation, pair.p_delong, pair.p_mcnemar) == (0, 1, 1, 1)
    assert pair.low < -0.05 < 0.05 < pair.high


def test_files_name_their_models_and_every_pair_is_adjusted(tmp_path):
    paths = [tmp_path / "good.csv", tmp_path / "fair" / "predictions.csv", tmp_path / "none.csv"]
    paths[1].parent.mkdir()
    for seed, (path, shift) in enumerate(zip(paths, (4, 1, 0), strict=True)):
        cohort(shift=shift, seed=seed).to_csv(path, index=False)
    found = compare(paths, paths[0])
    assert [(pair.a, pair.b) for pair in found.comparisons] == [
        ("good", "fair"),
        ("good", "none"),
        ("fair", "none"),
    ]
    assert [pair.p_delong_holm for pair in found.comparisons] == holm(
        [pair.p_delong for pair in found.comparisons]
    )
    assert "good has a higher AUROC than none" in found.save(tmp_path / "out").read_text()
    with pytest.raises(InputError, match="2 to 50"):
        compare(paths[:1], paths[0])


def test_a_model_with_repeats_is_compared_with_one_without():
    a, b = cohort(), cohort(seed=1)
    twice = pd.concat([a.assign(repeat=at) for at in range(2)], ignore_index=True)
    plain, repeated = (compare([each, b], a).comparisons[0] for each in (a, twice))
    for name in ("difference", "low", "p_permutation", "p_delong", "p_mcnemar"):
        assert getattr(repeated, name) == pytest.approx(getattr(plain, name))
