"""Calibration, fairness, and the forms that a report takes."""

import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from dembench.benchmark import score
from dembench.core import InputError


def independent(label, probability):
    table = pd.DataFrame(
        {"id": range(len(label)), "label": np.asarray(label), "probability": np.asarray(probability)}
    )
    return score(table, table, 100, independent_rows=True)


def test_slope_intercept_and_net_benefit_match_r(shared):
    rows = pd.read_csv(shared / "stats" / "dca_binary.csv")
    expected = json.loads((shared / "stats" / "dca_expected.json").read_text())
    whole = independent(rows["cancer"], rows["cancerpredmarker"]).calibration
    assert (whole.slope.value, whole.intercept.value) == pytest.approx(
        (expected["slope"], expected["calibration_in_the_large"]), abs=1e-6
    )
    assert whole.slope.high - whole.slope.low == pytest.approx(2 * 1.96 * expected["slope_se"], rel=0.1)
    benefits = {str(each.threshold): each.model for each in whole.decision_curve}
    assert {key: benefits[key] for key in expected["net_benefit"]} == pytest.approx(
        expected["net_benefit"], abs=1e-9
    )

    part, in_r = (
        independent(rows["cancer"][:300], rows["cancerpredmarker"][:300] ** 2).calibration,
        expected["first_300_rows_p_squared"],
    )
    found = part.slope.value, part.joint_intercept.value, part.intercept.value
    assert found == pytest.approx(
        (in_r["val_prob"]["Slope"], in_r["val_prob"]["Intercept"], in_r["calibration_in_the_large"]), abs=1e-6
    )


@pytest.mark.parametrize(("subjects", "clips", "power"), [(6, 2, 1), (40, 3, 1), (25, 1, 4), (300, 4, 0.1)])
def test_slope_and_intercept_have_the_clustered_intervals_of_statsmodels(subjects, clips, power):
    table = cohort(subjects, clips, shift=0.3, seed=3)
    table["probability"] **= power
    found, odds = score(table, table, 100).calibration, logit(table["probability"].to_numpy())

    def limits(design, offset):
        fitted = GLM(table["label"].to_numpy(), design, Binomial(), offset=offset).fit(
            cov_type="cluster", cov_kwds={"groups": table["subject"]}, use_t=True, tol=1e-13
        )
        return np.column_stack([fitted.params, fitted.conf_int()])

    ones = np.ones((len(table), 1))
    expected = np.vstack([limits(np.column_stack([ones, odds]), None), limits(ones, odds)])
    ours = [astuple(each) for each in (found.joint_intercept, found.slope, found.intercept)]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_an_overconfident_model_has_an_intercept_unless_clipping_decides_it():
    labels, odds = np.arange(40) % 2, np.random.default_rng(1).normal(4, 12, 40).clip(-25, 25)
    shift = independent(labels, expit(odds)).calibration.intercept.value
    assert expit(odds + shift).sum() == pytest.approx(20)
    assert independent(labels, 1.0 * (np.arange(40) < 30)).calibration.intercept is None


def test_certainty_and_ties_neither_add_nor_lose_a_bin():
    found = independent([0, 0, 1, 0, 1, 1, 1, 0], [0, 0.3, 0.3, 0.3, 0.3, 0.95, 1, 1]).calibration
    assert [(each.rows, each.observed.value) for each in found.bins] == [
        (1, 0),
        (4, 0.5),
        (3, pytest.approx(2 / 3)),
    ]
    assert found.ece == pytest.approx((4 * 0.2 + 0.95) / 8)


def test_the_noise_floor_is_what_a_calibrated_model_scores_and_counts_people():
    random = np.random.default_rng(0)
    p = random.random(91)
    found = [independent(random.random(91) < p, p).calibration for _ in range(40)]
    assert np.mean([each.ece for each in found]) == pytest.approx(found[0].ece_floor, abs=0.012)
    once = cohort(clips=1)
    copied = pd.concat([once.assign(id=once["id"] + f"-{copy}") for copy in range(10)])
    alone, tenfold = (score(table, table).calibration for table in (once, copied))
    assert (tenfold.ece_floor, tenfold.slope.low, tenfold.bins[3].observed.low) == pytest.approx(
        (alone.ece_floor, alone.slope.low, alone.bins[3].observed.low), rel=0.02
    )


def test_outcomes_that_vary_within_people_lower_the_noise_floor():
    random = np.random.default_rng(0)
    p = random.uniform(0.1, 0.7, 900)
    table = pd.DataFrame(
        {
            "id": range(900),
            "subject": np.arange(900) // 30,
            "label": random.random(900) < p + 0.12,
            "probability": p,
        }
    )
    found = score(table, table, 100).calibration
    assert found.ece_floor_high < 0.07 < found.ece


@pytest.mark.parametrize("probabilities", [[0.1, 0.9] * 10, [0.5] * 20, [0, 1] * 10])
def test_a_slope_that_the_data_do_not_fix_is_not_estimable(probabilities):
    assert independent([0, 1] * 10, probabilities).calibration.slope is None


@pytest.fixture(scope="module")
def unequal():
    """The model works for f and guesses for m. Site x has no cases, and site y has two people."""
    table, guesses = cohort(160, shift=3), cohort(160, shift=0, seed=1)
    subject = table["subject"]
    sex = np.where(subject // 2 % 2, "m", "f")
    site = np.select([(subject < 20) & (table["label"] == 0), subject > 157], ["x", "y"], "z")
    age = (60 + subject * 7 % 31).astype(str).mask(subject % 16 < 2, "")
    table = table.assign(
        Sex=sex,
        site=site,
        age=age,
        probability=table["probability"].where(sex == "f", guesses["probability"]),
    )
    return table, score(table, table, by=["sex", "site", "age:70,80"], settings={"permutations": 2000})


def test_each_group_gets_its_own_metrics_and_the_planted_gap_is_found(unequal):
    table, report = unequal
    by_sex = report.fairness["Sex"]
    for group in by_sex.groups:
        rows = table[table["Sex"] == group.level]
        assert (group.subjects, group.subjects_by_class) == (80, (40, 40))
        assert group.metrics["auroc"] == score(rows, rows).metrics["auroc"]
        assert group.metrics["selection_rate"].value == pytest.approx((rows["probability"] >= 0.5).mean())
        assert group.metrics["calibration"].value == pytest.approx(
            (rows["probability"] - rows["label"]).mean()
        )
    gap, areas = by_sex.gaps["auroc"], [group.metrics["auroc"].value for group in by_sex.groups]
    assert (by_sex.worst, gap.lowest, gap.value) == ("m", "m", areas[0] - areas[1])
    assert 0 < gap.low < gap.value < gap.high
    assert gap.p < gap.p_holm < 0.05 < min(each.p_holm for each in report.fairness["age"].gaps.values())
    assert "By Sex, " in " ".join(report.summary)


def test_what_a_group_cannot_support_is_not_estimable(unequal):
    no_cases, two_people, _ = unequal[1].fairness["site"].groups
    assert (no_cases.metrics["sensitivity"], no_cases.metrics["auroc"]) == (None, None)
    assert no_cases.metrics["specificity"].high > 0
    assert set(two_people.metrics.values()) == {None}
    assert unequal[1].fairness["site"].gaps["auroc"] is None
    assert "| y | 2 (1/1) | not estimable |" in unequal[1].to_markdown()


def test_numbers_are_banded_missing_is_a_group_and_attributes_are_crossed(unequal):
    table, report = unequal
    assert [group.level for group in report.fairness["age"].groups] == [
        "under 70",
        "70 to under 80",
        "80 and over",
        "missing",
    ]
    assert list(report.fairness)[3:] == ["Sex & site", "Sex & age", "site & age", "Sex & site & age"]
    assert len(score(table, table, by="age", settings={"permutations": 100}).fairness["age"].groups) == 4
    for by, message in (("sexx", "Did you mean 'Sex'"), ("site:3", "needs numbers")):
        with pytest.raises(InputError, match=message):
            score(table, table, by=by)


def test_every_form_shows_the_numbers_and_keeps_users_text_as_text(tmp_path):
    odd = r"<script>y|\input{z}%"
    table = cohort().assign(label=lambda rows: np.array(["x", odd])[rows["label"]], synthetic=True, site=odd)
    report = score(table, table, positive=odd, by="site")
    report.save(tmp_path)
    page, markdown, latex = ((tmp_path / f"report.{ending}").read_text() for ending in ("html", "md", "tex"))
    assert all(
        f"{report.metrics['f1'].low:.3f}" in text and "ynthetic data" in text
        for text in (page, markdown, latex)
    )
    assert not any(
        "<script" in text.replace(r"\<", "") for text in (page, markdown, latex, report._repr_html_())
    )
    assert r"y\textbar{}\textbackslash{}input\{z\}\%" in latex
    assert json.loads((tmp_path / "report.json").read_text())["metrics"]["f1"] == vars(report.metrics["f1"])


def test_the_drawn_curves_are_those_of_the_metrics_and_lie_in_their_bands():
    report = score(table := cohort().round(1), table)
    (curves,) = report.curves
    for points, name in ((curves.roc, "auroc"), (curves.precision_recall, "average_precision")):
        assert np.trapezoid(points[:, 1], points[:, 0]) == pytest.approx(report.metrics[name].value, abs=2e-3)
    x, low, high = curves.roc_band[1:-1].T
    on_curve = np.interp(x, *metrics.roc_curve(table["label"], table["probability"])[:2])
    assert ((low < on_curve) & (on_curve <= high + 1e-6)).all()
