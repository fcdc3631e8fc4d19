import json
import shutil
from pathlib import Path

import pytest

from dembench.benchmark import run
from dembench.core import InputError
from dembench.leaderboards import build_site, check, init_board, submit


def edit(folder, **changes):
    entry = json.loads((folder / "entry.json").read_text())
    (folder / "entry.json").write_text(json.dumps(entry | changes))


def test_an_entry_is_replaced_only_on_request_and_keeps_its_text(board, predicted, built):
    submit(board, predicted(0), "Mine", description="A  forest.\nOf trees.")
    with pytest.raises(InputError, match="--replace"):
        submit(board, predicted(9), "mine")
    submit(board, predicted(9), "mine", replace=True)
    (entry,) = built(board)["entries"]
    assert (entry["metrics"]["auroc"]["value"], entry["attempts"]) == (1, 2)
    assert entry["description"] == "A forest. Of trees."


def test_a_quota_counts_a_teams_entries_and_replacements(board, predicted, built):
    init_board(board, settings={"quota": 3})
    submit(board, predicted(1), "a", team="Lab")
    submit(board, predicted(2), "a", replace=True)
    folder = submit(board, predicted(3), "b", team="lab")
    submit(board, predicted(3), "b", description="The same predictions cost nothing.", replace=True)
    for name in "bc":
        with pytest.raises(InputError, match="4 submissions"):
            submit(board, predicted(4), name, team="LAB", replace=True)
    other = submit(board, predicted(4), "c", team="Another")
    assert {each["name"] for each in built(board)["entries"]} == set("abc")
    edit(other, team="Lab")
    assert "a team may make 3" in check(board).entries[folder.name][0]
    assert built(board)["entries"] == []


def test_every_fault_is_named_at_once(board, predicted):
    table = predicted(1).astype(str).assign(prediction="1")
    table.loc[0, "id"], table.loc[1, "id"] = "unknown", "r02"
    table.loc[3, "probability"], table.loc[4, "probability"], table.loc[5, "prediction"] = "nan", "7", "maybe"
    faults = [
        "is repeated",
        "'unknown'",
        "no row for 2",
        "not a finite",
        "between 0 and 1",
        "not a class",
        "https",
    ]
    with pytest.raises(InputError) as refused:
        submit(board, table, "faulty", code="javascript:void(0)")
    assert [str(refused.value).count(fault) for fault in faults] == [1] * len(faults)
    assert check(board).entries == {}

    folder = submit(board, predicted(1), "faulty")
    table.to_csv(folder / "main" / "predictions.csv", index=False)
    (folder / "notes.txt").touch()
    edit(folder, code="javascript:void(0)")
    problems = " ".join(check(board).entries[folder.name])
    assert [fault for fault in [*faults, "notes.txt"] if fault not in problems] == []


def link_to_labels(folder):
    (folder / "main" / "predictions.csv").unlink()
    (folder / "main" / "predictions.csv").symlink_to(folder.parents[2] / "labels.csv")


def link_as_folder(folder):
    folder.symlink_to(folder.rename(folder.parents[2] / "elsewhere"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (link_to_labels, "is a link"),
        (link_as_folder, "is a link"),
        (lambda folder: (folder / "main" / "predictions.csv").write_bytes(bytes(2**20 + 1)), "allows 1"),
        (lambda folder: (folder / "main" / "predictions.csv").write_text("id,score\nr00,1"), "no row for 39"),
        (lambda folder: shutil.rmtree(folder / "main"), "cannot be read"),
        (lambda folder: (folder / "entry.json").write_text("[" * 5000), "damaged"),
        (lambda folder: edit(folder, tasks={"../../..": {"kind": "predictions"}}), "damaged"),
        (lambda folder: edit(folder, tasks={"main": {"kind": "predictions", "attempts": -9}}), "attempts"),
        (lambda folder: edit(folder, name="good"), "belongs in the folder"),
    ],
)
def test_an_invalid_entry_is_not_ranked_and_stops_no_other(board, tmp_path, predicted, damage, message):
    init_board(board, settings={"entry_megabytes": 1})
    submit(board, predicted(1), "good")
    folder = submit(board, predicted(9), "damaged")
    build_site(board, tmp_path / "site", jobs=1)  # what a build remembers must not hide the damage
    damage(folder)
    site = build_site(board, tmp_path / "site", jobs=1)
    assert [entry.name for entry in site.leaderboard.entries] == ["good"]
    assert message in site.problems[0]
    assert folder.name in site.page.read_text(encoding="utf-8")
    assert str(tmp_path) not in site.page.read_text(encoding="utf-8")


def test_a_score_in_an_entry_counts_for_nothing(board, predicted, built):
    folder = submit(board, predicted(0), "boastful")
    before = built(board)
    edit(folder, rank=1, metrics={"auroc": {"value": 1}}, kind="run by the board")
    assert built(board) == before


def test_a_run_brings_its_task_and_its_settings(tmp_path, small_release, built):
    release = small_release(tmp_path / "release")
    board = init_board(tmp_path / "board", release).root
    run(release, "chance", tmp_path / "run", task="twice", seed=7)
    with pytest.raises(InputError, match="The run is of the task twice"):
        submit(board, tmp_path / "run", "mine")
    init_board(board, release, task="twice")
    submit(board, tmp_path / "run", "mine")
    ranking = built(board)["other_rankings"][0]
    assert (ranking["cross_validated"], ranking["entries"][0]["run"]) == (
        True,
        {"model": "chance", "seed": 7, "settings": {}},
    )


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("model.pkl", {}, "never loads"),
        ("model.onnx", {}, "with --stream"),
        ("model.onnx", {"streams": ["signl"]}, "Did you mean 'signal'"),
        ("model.onnx", {"streams": ["signal"], "task": "twice"}, "takes no models"),
        ("linked", {"streams": ["signal"], "command": "sh run.sh"}, "is a link"),
        ("model.onnx", {"streams": ["signal"], "command": " "}, "one line"),
    ],
)
def test_a_model_that_cannot_be_taken_is_refused(tmp_path, small_release, file, options, message):
    release = small_release(tmp_path / "release")
    for task in ("holdout", "twice"):
        init_board(tmp_path / "board", release, task=task)
    for name in ("model.pkl", "model.onnx"):
        (tmp_path / name).write_text("harmless")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "weights").symlink_to(tmp_path / "model.pkl")
    with pytest.raises(InputError, match=message):
        submit(tmp_path / "board", tmp_path / file, "mine", **{"task": "holdout"} | options)
    assert check(tmp_path / "board").entries == {}


def test_the_example_board_is_valid_and_its_site_shows_all_of_it_as_synthetic():
    example = Path(__file__).parents[2] / "leaderboards" / "example"
    found, site = check(example / "board"), json.loads((example / "site" / "leaderboard.json").read_bytes())
    rankings = [site, *site["other_rankings"]]
    assert found.passed
    assert {entry["folder"] for each in rankings for entry in each["entries"]} == set(found.entries)
    assert all(each["synthetic"] for each in rankings)


def test_a_stray_file_does_not_let_a_replacement_lose_the_other_tasks(board, labels, predicted):
    init_board(board, labels, name="second")
    folder = submit(board, predicted(1), "mine", task="main")
    (folder / ".DS_Store").touch()
    with pytest.raises(InputError, match="DS_Store"):
        submit(board, predicted(1), "mine", task="second", replace=True)
    assert (folder / "main" / "predictions.csv").is_file()


def test_labels_given_to_submit_are_those_of_its_task(board, labels, predicted):
    init_board(board, labels[:20], name="second")
    assert submit(board, predicted(1)[:20], "mine", task="second", labels=labels[:20]).is_dir()
    with pytest.raises(InputError, match="does not match the task main"):
        submit(board, predicted(1), "mine", task="main", labels=labels[:20])


def test_a_quota_cannot_fall_below_what_a_team_has_used(board, predicted):
    for name in "ab":
        submit(board, predicted(1), name, team="Lab")
    init_board(board, settings={"quota": 2})
    with pytest.raises(InputError, match="would unrank"):
        init_board(board, settings={"quota": 1})
    assert check(board).passed
