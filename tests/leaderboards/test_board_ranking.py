import shutil
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

from dembench.benchmark import compare, run, score
from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.permutation import p_swapped
from dembench.benchmark.statistics.resampling import Draws
from dembench.leaderboards import init_board, submit
from dembench.leaderboards.ranking import results
from dembench.leaderboards.ranking.paired import p_swapped_pairs, rank_intervals


def samples(seed, classes, units, skills):
    """With tied scores, and units of unequal sizes."""
    random = np.random.default_rng(seed)
    unit = np.arange(units).repeat(random.integers(1, 4, units))
    truth = unit % classes
    scores = (skill * np.eye(classes)[truth] + random.normal(size=(len(unit), classes)) for skill in skills)
    return [Sample(truth, unit, each.round(1), False, None, np.arange(len(unit))) for each in scores]


@pytest.mark.parametrize(("seed", "classes"), list(product(range(3), (2, 3))))
def test_all_pairs_at_once_give_the_test_of_compare(seed, classes):
    found, draws = samples(seed, classes, 30, [0.5, 0.7, 0.9, 1]), Draws(2000, 0)
    together = p_swapped_pairs(found, draws)
    for a, b in combinations(range(4), 2):
        assert (
            together[a, b] == together[b, a] == pytest.approx(p_swapped(found[a], found[b], draws), abs=1e-3)
        )


def test_a_p_below_what_the_swaps_can_show_still_bounds_the_exact_one():
    found = samples(0, 2, 16, [-20, 20])
    # Every unit favours one side, so only 2 of all the 2**16 swaps are as extreme.
    assert 2 / 2**16 <= p_swapped_pairs(found, Draws(100, 0))[0, 1] < 1 / 101


def test_rank_intervals_hold_the_true_ranks_of_close_entries():
    random, truth, covered = np.random.default_rng(0), np.linspace(0.801, 0.8, 8), []
    for _ in range(200):
        values = truth + 0.03 * random.normal(size=8)
        resampled = values[:, None] + 0.03 * random.normal(size=(8, 200))
        intervals = rank_intervals(values, resampled, np.zeros((8, 8)), 50)
        covered.append([low <= at + 1 <= high for at, (low, high) in enumerate(intervals)])
    assert np.mean(covered, axis=0).min() >= 0.93


@pytest.fixture(scope="module")
def ranked(tmp_path_factory, built):
    tables = {name: cohort(60, shift=shift, seed=seed) for name, shift, seed in
              [("strong", 3, 0), ("twin", 3, 0), ("close", 2.7, 1), ("weak", 0.2, 2)]}  # fmt: skip
    labels = tables["strong"].assign(sex=lambda table: np.array(["f", "m"])[table["subject"] // 2 % 2])
    labels.loc[labels["subject"] < 4, "sex"] = "rare"
    board = init_board(tmp_path_factory.mktemp("ranked") / "board", labels).root
    for name, table in tables.items():
        submit(board, table, name)
    return board, labels, tables, built(board, labels=labels)


def test_ranks_their_intervals_and_ties_with_the_leader(ranked):
    found = {
        each["name"]: (each["rank"], each["rank_low"], each["rank_high"], each["tied_with_leader"])
        for each in ranked[3]["entries"]
    }
    assert found == {
        "strong": (1, 1, 3, True),
        "twin": (1, 1, 3, True),
        "close": (3, 1, 3, True),
        "weak": (4, 4, 4, False),
    }
    (chance,) = ranked[3]["references"]
    assert (chance["rank"], chance["metrics"]["auroc"]["value"], chance["tied_with_leader"]) == (
        None,
        0.5,
        False,
    )


def test_results_are_those_of_score_rounded(ranked):
    _, labels, tables, found = ranked
    entry, report = found["entries"][2], score(tables["close"], labels, by="sex")
    assert len(entry["metrics"]) == 7
    for name, estimate in entry["metrics"].items():
        assert estimate == {end: round(value, 3) for end, value in vars(report.metrics[name]).items()}
    assert entry["calibration"]["ece"] == round(report.calibration.ece, 3)
    rows = labels["sex"] == report.fairness["sex"].worst
    area = roc_auc_score(labels["label"][rows], tables["close"]["probability"][rows])
    assert entry["worst_group"]["auroc"]["value"] == round(area, 3)
    assert {group["level"] for group in entry["groups"]} == {"f", "m"}


def test_the_matrix_is_compares_test_with_holms_correction_over_all_pairs(ranked):
    _, labels, tables, found = ranked
    pairs = compare(tables | {"chance": labels.assign(probability=0.5)}, labels).comparisons
    expected = multipletests([pair.p_permutation for pair in pairs], method="holm")[1]
    assert np.array(found["p_holm"])[np.triu_indices(5, 1)] == pytest.approx(expected, abs=2.1e-3)


def test_the_same_inputs_give_the_same_bytes(ranked, tmp_path, built):
    board, labels, tables, _ = ranked
    other = init_board(tmp_path / "board", labels[::-1]).root
    for name in reversed(tables):
        submit(other, tables[name].sample(frac=1, random_state=0), name)
        built(other, labels=labels)
    for name in ("leaderboard.json", "leaderboard.csv", "index.html"):
        assert len({(each.with_name("board-site") / name).read_bytes() for each in (board, other)}) == 1


def test_only_a_new_entry_is_scored_again_and_a_removed_one_leaves_the_site(
    board, predicted, built, monkeypatch
):
    removed = submit(board, predicted(1), "removed")
    submit(board, predicted(2), "old")
    built(board)
    shutil.rmtree(removed)
    new, calls, calibrate = submit(board, predicted(3), "new"), [], results.calibration_error
    monkeypatch.setattr(results, "calibration_error", lambda *given: calls.append(1) or calibrate(*given))
    built(board)
    reports = {path.stem for path in board.with_name("board-site").glob("reports/*")}
    assert (len(calls), len(reports), new.name in reports) == (1, 2, True)


def test_entries_that_round_alike_share_a_rank_in_the_order_of_their_names(board, predicted, built):
    init_board(board, settings={"decimals": 1})
    submit(board, predicted(3.2), "b")
    submit(board, predicted(2.8), "a")
    assert [(each["name"], each["rank"]) for each in built(board)["entries"]] == [("a", 1), ("b", 1)]


def test_bare_scores_are_ranked_with_the_metrics_that_they_support(board, predicted, built):
    submit(board, predicted(1).rename(columns={"probability": "score"}), "scores")
    (entry,) = built(board)["entries"]
    assert (list(entry["metrics"]), entry["calibration"]) == (["auroc", "average_precision"], None)


def test_repeats_are_scored_as_a_run_scores_them_and_a_leaking_fold_is_not_ranked(
    tmp_path, small_release, built
):
    release = small_release(tmp_path / "release")
    board = init_board(tmp_path / "board", release, task="twice").root
    done = run(release, "shortcut", tmp_path / "run", task="twice")
    submit(board, tmp_path / "run", "camera")
    found = built(board)
    expected = {end: round(value, 3) for end, value in vars(done.report.metrics["brier"]).items()}
    assert found["entries"][0]["metrics"]["brier"] == found["references"][1]["metrics"]["brier"] == expected

    table = cohort(10).assign(fold=np.arange(30) % 3)
    submit(init_board(tmp_path / "table", table).root, table, "by clip")
    assert "several folds" in built(tmp_path / "table", labels=table)["invalid"][0]["reason"]


@pytest.mark.parametrize(
    ("subjects", "truth"), [([0, 1], [0, 1]), ([0, 0], [0, 1]), ([0, 0, 1, 2], [0, 1, 1, 0])]
)
def test_a_tiny_test_set_parts_no_one(tmp_path, built, subjects, truth):
    labels = pd.DataFrame({"id": range(len(truth)), "subject": subjects, "label": truth})
    board = init_board(tmp_path / "board", labels).root
    submit(board, labels.assign(probability=labels["label"]), "perfect")
    submit(board, labels.assign(probability=1 - labels["label"]), "backwards")
    found = [
        (e["rank_low"], e["rank_high"], e["tied_with_leader"]) for e in built(board, labels=labels)["entries"]
    ]
    assert found == [(1, 2, True)] * 2


def test_rounding_never_puts_the_worse_entry_ahead_beyond_chance(tmp_path, built):
    rows = np.arange(200)
    labels = pd.DataFrame({"id": rows, "subject": rows, "label": rows % 2})
    board = init_board(tmp_path / "board", labels, settings={"decimals": 1}).root
    submit(board, labels.assign(score=labels["label"] * (rows >= 18)), "a")  # 0.955
    submit(board, labels.assign(score=labels["label"]), "b")
    found = [
        (e["rank"], e["rank_high"], e["tied_with_leader"]) for e in built(board, labels=labels)["entries"]
    ]
    assert found == [(1, 2, True)] * 2


def test_the_pairs_tell_an_entry_from_the_reference_of_its_name(board, predicted, built):
    submit(board, predicted(1), "chance")
    built(board)
    pairs = pd.read_csv(board.with_name("board-site") / "pairs.csv")
    assert pairs[["a", "b"]].to_numpy().tolist() == [["chance", "chance (reference)"]]
