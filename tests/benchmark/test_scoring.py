import json

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, values
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from dembench.benchmark import score
from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import HEADLINE, REPORTED, Metrics
from dembench.benchmark.statistics.resampling import resample
from dembench.core import CheckFailed, InputError
from dembench.core.labels import read_labels
from dembench.core.predictions import read_predictions


@given(seed=st.integers(0, 10_000), decimals=st.integers(0, 3))
def test_weighted_metrics_match_scikit_learn(seed, decimals):
    table = cohort(12, seed=seed).round(decimals)
    labels = read_labels(table)
    counts = np.random.default_rng(seed).integers(0, 4, (12, 1)).astype(float)
    counts[:2] += 1
    sample = Sample.of(read_predictions(table, labels.ids, labels.classes), labels)
    found = {name: value.item() for name, value in Metrics(sample, REPORTED, 0.77)(counts).items()}
    y, p, weights = table["label"], table["probability"], {"sample_weight": counts[table["subject"], 0]}
    false, true, _ = metrics.roc_curve(y, p, **weights)
    assert found == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(y, p, **weights),
            "average_precision": metrics.average_precision_score(y, p, **weights),
            "brier": metrics.brier_score_loss(y, p, **weights),
            "log_loss": metrics.log_loss(y, p, **weights),
            "accuracy": metrics.accuracy_score(y, p >= 0.5, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p >= 0.5, **weights),
            "sensitivity": metrics.recall_score(y, p >= 0.5, **weights),
            "specificity": metrics.recall_score(y, p >= 0.5, pos_label=0, **weights),
            "precision": metrics.precision_score(y, p >= 0.5, zero_division=np.nan, **weights),
            "f1": metrics.f1_score(y, p >= 0.5, **weights),
            "f1_macro": metrics.f1_score(y, p >= 0.5, average="macro", **weights),
            "f1_weighted": metrics.f1_score(y, p >= 0.5, average="weighted", **weights),
            "equal_error_rate": np.interp(1, false + true, false),
            "sensitivity_at_specificity": np.interp(0.23, false, true),
        },
        nan_ok=True,
    )


def test_large_strata_are_resampled_multinomially():
    table = cohort(5000, clips=1)
    labels = read_labels(table)
    counts = resample(
        Sample.of(read_predictions(table, labels.ids, labels.classes), labels), np.random.default_rng(0), 200
    )
    assert (counts[::2].sum(axis=0) == 2500).all()
    seen, expected = np.bincount(counts.ravel().clip(max=5)), stats.binom.pmf(range(5), 2500, 1 / 2500)
    assert stats.chisquare(seen, np.append(expected, 1 - expected.sum()) * counts.size).pvalue > 0.01


def test_a_large_table_gets_delongs_interval_and_the_same_one_on_any_number_of_cores():
    table = cohort(145_000, clips=1)
    one, two = (score(table, table, 200, jobs=jobs).metrics for jobs in (1, 2))
    assert one == two
    assert one["auroc"].value == pytest.approx(
        metrics.roc_auc_score(table["label"], table["probability"]), abs=1e-12
    )
    assert one["auroc"].high - one["auroc"].low == pytest.approx(0.005, abs=0.001)


def test_three_classes_match_scikit_learns_macro_averages():
    random = np.random.default_rng(0)
    y = np.arange(90) % 3
    p = random.dirichlet([1, 1, 1], 90) * 0.7 + 0.3 * np.eye(3)[y]
    table = pd.DataFrame(p, columns=["p_AD", "p_CN", "p_MCI"])
    table = table.assign(id=range(90), subject=range(90), label=np.array(["AD", "CN", "MCI"])[y])
    report = score(table, table)
    assert report.confusion == metrics.confusion_matrix(y, p.argmax(axis=1)).tolist()
    assert "likeliest class" in report.to_html()
    assert values(report, *HEADLINE, "log_loss", "precision") == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, p),
            "precision": metrics.precision_score(y, p.argmax(axis=1), average="macro"),
            "auroc": metrics.roc_auc_score(y, p, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(np.eye(3)[y], p),
            "brier": metrics.brier_score_loss(y, p) / 3,
            "f1": metrics.f1_score(y, p.argmax(axis=1), average="macro"),
            "accuracy": metrics.accuracy_score(y, p.argmax(axis=1)),
        }
    )


def test_auroc_and_its_interval_agree_with_r_on_a_real_cohort(shared):
    visits = pd.read_csv(shared / "stats" / "paquid.csv").dropna(subset=["MMSE", "IST"])
    table = pd.DataFrame(
        {"id": visits.index, "subject": visits["ID"], "label": visits["dem"], "score": -visits["MMSE"]}
    )
    expected = json.loads((shared / "stats" / "paquid_expected.json").read_text())["dem"]["clustered"]
    found = score(table, table).metrics["auroc"]
    assert found.value == pytest.approx(expected["auc.A"], abs=1e-12)
    assert (found.low, found.high) == pytest.approx((expected["ci.bot.A"], expected["ci.top.A"]), abs=0.006)


def test_the_interval_agrees_with_scipys_bca_where_subjects_are_many():
    table = cohort(300, clips=1)
    samples = [table.loc[table["label"] == label, "probability"].to_numpy() for label in (1, 0)]

    def auroc(cases, controls, axis):
        return (
            stats.mannwhitneyu(cases, controls, axis=axis).statistic
            / cases.shape[axis]
            / controls.shape[axis]
        )

    expected = stats.bootstrap(samples, auroc, n_resamples=5000, rng=0).confidence_interval
    found = score(table, table, 5000).metrics["auroc"]
    assert (found.low, found.high) == pytest.approx(expected, abs=0.005)


def test_copies_of_clips_do_not_narrow_the_interval():
    once = cohort(clips=1)
    copied = pd.concat([once.assign(id=once["id"] + f"-{copy}") for copy in range(10)])
    alone, tenfold = (score(table, table).metrics for table in (once, copied))
    for name, estimate in alone.items():
        assert vars(tenfold[name]) == pytest.approx(vars(estimate))


def test_a_perfect_result_keeps_its_doubt():
    table = cohort(31, clips=1).assign(probability=lambda rows: rows["label"])
    found = score(table, table).metrics
    assert (found["auroc"].low, found["auroc"].high) == pytest.approx((0.869, 1), abs=5e-4)
    assert found["accuracy"].low == pytest.approx(stats.binomtest(31, 31).proportion_ci(method="wilson").low)
    assert all(estimate.high - estimate.low > 0.1 for estimate in found.values())


def test_intervals_hold_the_true_auroc_about_95_times_in_100():
    true = stats.norm.cdf(1 / np.sqrt(2 * 1.09))
    found = [score(table := cohort(30, seed=seed), table, 400).metrics["auroc"] for seed in range(200)]
    assert 0.91 <= np.mean([estimate.low <= true <= estimate.high for estimate in found]) <= 0.99


@given(rows=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 1), st.integers(0, 4)), max_size=10))
def test_any_tiny_cohort_gets_intervals_with_width_around_its_values(rows):
    table = pd.DataFrame([*rows, (0, 0, 1), (1, 1, 3)], columns=["subject", "label", "probability"])
    table = table.assign(id=table.index, probability=table["probability"] / 4, half=table.index % 2)
    report = score(table, table, 100, by="half", settings={"permutations": 100, "prevalence": 0.1})
    for name, estimate in report.metrics.items():
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= (40 if name == "log_loss" else 1)
        assert estimate.low < estimate.high
    assert "nan" not in report.to_html() + json.dumps(report.to_dict(), allow_nan=False)


def test_row_order_changes_nothing_and_the_seed_does():
    table = cohort()
    shuffled = [table.sample(frac=1, random_state=seed) for seed in (1, 2)]
    assert score(*shuffled) == score(table, table)
    assert score(table, table, seed=1).metrics != score(table, table).metrics


def test_a_model_worse_than_chance_is_not_flipped():
    report = score(table := cohort(shift=-3), table)
    assert report.metrics["auroc"].high < 0.5
    assert "below chance" in report.to_html()


def test_bare_scores_get_no_brier_score_and_no_decisions():
    table = cohort().rename(columns={"probability": "score"})
    assert list(score(table, table).metrics) == [
        "auroc",
        "average_precision",
        "equal_error_rate",
        "sensitivity_at_specificity",
    ]


@pytest.mark.parametrize(
    "spelling", [("control", "dementia"), ("Control", "DEMENTIA"), (0, 1), (False, True)]
)
def test_the_models_own_decisions_are_used(spelling):
    table = cohort()
    table = table.assign(
        prediction=np.array(spelling)[table["label"]], label=np.array(["control", "dementia"])[table["label"]]
    )
    assert score(table, table).metrics["accuracy"].value == 1


def test_a_decision_of_1_is_refused_where_it_could_mean_either_class():
    table = cohort().assign(prediction=1, label=lambda rows: np.array(["control", "dementia"])[rows["label"]])
    with pytest.raises(InputError, match="prediction is not a class"):
        score(table, table, positive="control")


def test_each_form_of_probability_gives_the_same_report():
    table = cohort().round(4)
    labels = table.assign(label=np.array(["b", "a"])[table["label"]])
    p = table["probability"]
    expected = values(score(table, table))
    for columns in ({"probability": p}, {"p_a": p, "p_b": 1 - p}, {"p_A": p}, {"p_b": 1 - p}):
        assert values(score(table[["id"]].assign(**columns), labels, positive="a")) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "no row for 1 of the 120 ids to predict: r0000"),
        (lambda t: t.replace("r0003", "R0003"), r"not one of the ids to predict on row 3 \('R0003'\).*r0003"),
        (lambda t: t.replace("r0003", "r0004"), "id is repeated on row 3"),
        (lambda t: t.assign(probability=t["probability"].mask(t.index == 5)), "not a finite number on row 5"),
        (
            lambda t: t.assign(probability=t["probability"] * 100),
            "not between 0 and 1.*name the column score",
        ),
        (lambda t: t[["id"]].assign(p_0=0.5, p_1=0.6), "do not sum to 1"),
        (lambda t: t[["id"]].assign(p_0=0.8, p_l=0.9), "p_l names no class"),
        (lambda t: t.assign(score=1), "both probability and score"),
        (lambda t: t[["id"]], "needs the columns probability, score, or p_0, p_1"),
        (lambda t: t.assign(prediction="maybe"), "prediction is not a class"),
    ],
)
def test_bad_predictions_are_refused_with_example_rows(change, message):
    with pytest.raises(InputError, match=message):
        score(change(cohort()), cohort())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="subject"), "no subject column.*--independent-rows"),
        (lambda t: t.assign(label=1), "holds only 1"),
        (lambda t: t.assign(label=t["label"] + 1), "whether '1' or '2' is the positive class"),
    ],
)
def test_unclear_labels_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        score(cohort(), change(cohort()))


def test_rows_can_be_declared_independent():
    table = cohort().drop(columns="subject")
    report = score(table, table, independent_rows=True)
    assert (report.resampled, report.units) == ("row", 120)


def test_the_papers_plain_bootstrap_is_a_setting_and_counts_clips_as_people():
    table = cohort(clips=10)
    plain, proper = (score(table, table, settings={"interval": kind}) for kind in ("plain", "bca"))
    samples = [table.loc[table["label"] == label, "probability"].to_numpy() for label in (1, 0)]
    wins = lambda a, b, axis: stats.mannwhitneyu(a, b, axis=axis).statistic / 200**2  # noqa: E731
    expected = stats.bootstrap(
        samples, wins, n_resamples=2000, method="percentile", rng=0
    ).confidence_interval
    narrow, wide = plain.metrics["auroc"], proper.metrics["auroc"]
    assert (narrow.low, narrow.high) == pytest.approx(expected, abs=0.006)
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low)
    assert "too narrow" in plain.notes[0]


def test_subject_level_scores_each_persons_mean():
    table = cohort().drop([0, 1, 5])
    means = table.groupby("subject").mean(numeric_only=True)
    report = score(table, table, settings={"level": "subject"})
    assert report.metrics["auroc"].value == pytest.approx(
        metrics.roc_auc_score(means["label"], means["probability"])
    )
    assert (report.recordings, np.sum(report.confusion)) == (117, 40)


def test_a_group_column_is_what_gets_resampled():
    table = cohort().assign(Family=lambda rows: rows["subject"] // 4)
    by_family = table.assign(subject=table["Family"])
    assert score(table, table, settings={"group": "family"}).metrics == score(by_family, by_family).metrics
    with pytest.raises(InputError, match="Family differs within a subject"):
        score(table, table.assign(Family=table.index % 2), settings={"group": "family"})


def test_repeats_count_no_one_twice():
    table = cohort()
    repeated = pd.concat([table.assign(repeat=f"r{at}") for at in range(5)], ignore_index=True)
    once, often = score(table, table), score(repeated, table)
    for name, estimate in once.metrics.items():
        assert vars(often.metrics[name]) == pytest.approx(vars(estimate))
    assert (often.recordings, often.confusion, often.p_chance) == (120, once.confusion, once.p_chance)
    assert often.folds.auroc == pytest.approx([once.metrics["auroc"].value] * 5)
    with pytest.raises(InputError, match="repeated within a repeat"):
        score(repeated.assign(repeat=0), table)


def test_a_recording_that_more_repeats_tested_weighs_no_more():
    table = cohort()
    uneven = pd.concat(
        [table[: 120 if at == 0 else 12].assign(repeat=at) for at in range(20)], ignore_index=True
    )
    assert values(score(uneven, table)) == pytest.approx(values(score(table, table)))


def test_folds_that_split_a_person_are_called_out():
    table = cohort()
    assert (
        "40 subjects are in several test folds" in score(table.assign(fold=table.index % 3), table).summary[1]
    )
    assert score(table.assign(fold=table["subject"] % 3), table).folds.straddling == 0


def test_predictive_values_follow_bayes_and_keep_the_doubt_of_a_perfect_specificity():
    table = cohort(30, clips=1).assign(probability=lambda rows: rows["label"] * (rows.index < 24))
    found = score(table, table, settings={"prevalence": 0.01}).metrics
    assert (found["ppv"].value, found["npv"].value) == pytest.approx((1, 0.99 / (0.99 + 0.01 * 0.2)))
    assert found["ppv"].low < 0.05


def test_a_threshold_and_a_temperature_come_from_validation_alone():
    test, tuning = cohort(), cohort(400, clips=1, seed=1)
    tuning = tuning.assign(
        id="v" + tuning["id"], subject=tuning["subject"] + 100, probability=tuning["probability"] ** 2
    )
    false, true, cuts = metrics.roc_curve(tuning["label"], tuning["probability"])
    reports = [
        score(test, labels, validation=tuning, validation_labels=tuning).to_dict()
        for labels in (test, test.assign(label=1 - test["label"]))
    ]
    assert (
        reports[0]["threshold"]
        == reports[1]["threshold"]
        == pytest.approx(cuts[(true - false).argmax()], abs=0.005)
    )
    assert (
        reports[0]["calibration"]["scaled"]["temperature"]
        == reports[1]["calibration"]["scaled"]["temperature"]
        > 1
    )
    assert (
        reports[0]["metrics"]["accuracy"]["value"]
        == ((test["probability"] >= reports[0]["threshold"]) == test["label"]).mean()
    )
    with pytest.raises(CheckFailed, match="share the subjects 0, 1"):
        score(test, test, validation=test, validation_labels=test)
    with pytest.raises(CheckFailed, match="share the ids"):
        score(
            test, test.drop(columns="subject"), validation=test, validation_labels=test, independent_rows=True
        )
    first, second = (each.assign(family=each["subject"] % 5) for each in (test, tuning))
    with pytest.raises(CheckFailed, match="share the groups 0"):
        score(test, first, validation=tuning, validation_labels=second, settings={"group": "family"})


def test_a_class_that_is_never_predicted_has_no_precision():
    report = score(table := cohort().assign(probability=0.1), table)
    assert ("precision" in report.metrics, report.metrics["f1"].value) == (False, 0)
    assert "Precision is not estimable" in report.notes[0]
