import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dembench import leaderboards
from dembench.benchmark import run, score
from dembench.core import CheckFailed, InputError
from dembench.curation import withdraw
from dembench.leaderboards import Board, board_secret, build_site, check, init_board, submit
from dembench.leaderboards.board import writing_to


def shared_files(board):
    """What git would take."""
    subprocess.run(["git", "init", "-q"], cwd=board, check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-standard"], cwd=board, text=True
    )
    return {name: (board / name).read_text(encoding="utf-8") for name in listed.splitlines()}


def clone(board):
    ignored = shutil.ignore_patterns("private", ".dembench")
    return shutil.copytree(board, board.with_name("clone"), ignore=ignored)


def test_only_a_keyed_digest_depends_on_the_labels(tmp_path, labels, built):
    boards, digests = [], set()
    for name, truth in (
        ("one", labels),
        ("again", labels),
        ("other", labels.assign(label=1 - labels["label"])),
    ):
        digest = init_board(tmp_path / name, truth).tasks[0].digest
        submit(tmp_path / name, truth.assign(probability=0.5), "with the labels left in")
        built(tmp_path / name, labels=truth)
        boards.append(
            {path: text.replace(digest, "") for path, text in shared_files(tmp_path / name).items()}
        )
        digests.add(digest)
    assert boards[0] == boards[1] == boards[2]
    assert len(digests) == 3


def test_a_clone_takes_entries_and_needs_the_labels_to_build(board, labels, predicted, built):
    copy = clone(board)
    submit(copy, predicted(1), "from afar")
    with pytest.raises(InputError, match="--labels"):
        built(copy)
    with pytest.raises(InputError, match="only one of them has r39"):
        built(copy, labels=labels[:-1])
    assert built(copy, labels=labels)["entries"][0]["name"] == "from afar"
    with pytest.raises(InputError, match="no key"):
        init_board(copy, labels, name="another")
    shutil.copy(board / "private/key.txt", copy / "private")
    with pytest.raises(InputError, match="other labels"):
        built(copy, labels=labels.assign(label=1 - labels["label"]))


def test_the_secret_gives_the_same_site_as_the_release(tmp_path, small_release, built):
    release = small_release(tmp_path / "release")
    for task in ("holdout", "twice"):
        board = init_board(tmp_path / "board", release, task=task).root
        submit(board, run(release, "shortcut", tmp_path / task, task=task).predictions.parent, "camera")
    secret = board_secret(board)
    assert built(clone(board), secret=secret) == built(board)
    with pytest.raises(InputError, match="damaged"):
        built(board, secret=secret[:-8])
    init_board(board, release, positive="control", new_version=True)
    with pytest.raises(InputError, match="not for version 2 of the task holdout"):
        built(board, secret=secret)


def test_changed_labels_are_refused_until_they_are_a_new_version(board, labels, predicted, built):
    submit(board, predicted(9), "first")
    before, flipped = built(board), labels.assign(label=1 - labels["label"])
    with pytest.raises(InputError, match="other labels"):
        built(board, labels=flipped)
    with pytest.raises(InputError, match="--new-version"):
        init_board(board, flipped)
    init_board(board, flipped, new_version=True)
    after = built(board, labels=flipped)
    found = [(each["version"], each["entries"][0]["metrics"]["auroc"]["value"]) for each in (before, after)]
    assert found == [(1, 1), (2, 0)]


def test_an_entry_for_an_earlier_version_is_not_ranked_with_later_ones(tmp_path, labels, predicted, built):
    board = init_board(tmp_path / "board", labels[:30]).root
    old = submit(board, predicted(9)[:30], "old")
    init_board(board, labels, new_version=True)
    submit(board, predicted(1), "new")
    found = built(board, labels=labels)
    assert ([each["name"] for each in found["entries"]], found["invalid"][0]["folder"]) == (["new"], old.name)


def test_a_withdrawn_person_leaves_the_board_at_the_next_build(tmp_path, release, built):
    copy = shutil.copytree(release.root, tmp_path / "release", ignore=shutil.ignore_patterns(".dembench"))
    board = init_board(tmp_path / "board", copy).root
    table = [row for row in release.kept.values() if row.split == "test"]
    text = "".join(f"{row.id},{number / 99}\n" for number, row in enumerate(table))
    (tmp_path / "p.csv").write_text(f"id,probability\n{text}")
    entry = submit(board, tmp_path / "p.csv", "mine")
    before = built(board)
    gone = withdraw(copy, table[0].subject).recordings
    after = built(board)
    assert (after["version"], after["subjects"]) == (2, before["subjects"] - 1)
    expected = score(entry / "holdout", copy).metrics["auroc"].value
    assert after["entries"][0]["metrics"]["auroc"]["value"] == round(expected, 3)
    assert not any(
        f"{key}{end}" in text for key in gone for end in '",' for text in shared_files(board).values()
    )


def test_the_final_split_changes_nothing_until_the_board_closes(tmp_path, labels, predicted, built):
    labels = labels.assign(subject=labels["subject"] % 20)
    made = init_board(tmp_path / "board", labels, final=0.4)
    final = labels["id"].isin(made.tasks[0].final)
    assert labels[final].groupby("label")["subject"].nunique().tolist() == [4, 4]
    assert set(labels["subject"][final]).isdisjoint(labels["subject"][~final])
    assert init_board(tmp_path / "other", labels, final=0.4).tasks[0].final != made.tasks[0].final

    honest, overfitted = predicted(9), predicted(9)
    overfitted.loc[final, "probability"] = 1 - overfitted["probability"]
    submit(made.root, overfitted, "a")
    submit(
        made.root,
        honest.assign(probability=honest["probability"].where(final, overfitted["probability"])),
        "b",
    )
    public = built(made.root, labels=labels)
    a, b = public["entries"]
    assert (a["metrics"], a["rank"], public["subjects"], public["other_rankings"]) == (
        b["metrics"],
        b["rank"],
        12,
        [],
    )

    init_board(made.root, settings={"closed": True})
    closed = built(made.root, labels=labels)
    assert (closed["split"], [each["name"] for each in closed["entries"]]) == ("final", ["b", "a"])
    with pytest.raises(InputError, match="closed"):
        submit(made.root, honest, "late")
    with pytest.raises(InputError, match="cannot reopen"):
        init_board(made.root, settings={"closed": False})


def test_no_one_who_was_scored_in_public_joins_the_final_split(tmp_path, labels, predicted):
    old = init_board(tmp_path / "board", labels[:20], final=0.4).tasks[0]
    submit(tmp_path / "board", predicted(1)[:20], "first")
    new = init_board(tmp_path / "board", labels, final=0.7, new_version=True).tasks[0]
    assert (set(new.final) & set(old.ids), len(new.final)) == (set(old.final), 28)
    with pytest.raises(InputError, match="would score them in public"):
        init_board(tmp_path / "board", labels, name="another")


def test_a_board_holds_several_tasks(board, labels, predicted, built):
    three = labels.assign(label=np.array(["CN", "MCI", "AD"])[labels["subject"] % 3])
    init_board(board, three, name="stage")
    with pytest.raises(InputError, match="--task: main, stage"):
        submit(board, predicted(1), "both")
    submit(board, predicted(1), "both", task="main")
    perfect = {f"p_{name}": (three["label"] == name) * 1.0 for name in ("CN", "MCI", "AD")}
    submit(board, three[["id"]].assign(**perfect), "both", task="stage")
    submit(board, predicted(2), "one", task="main")
    found = built(board, labels={"stage": three})
    assert [each["name"] for each in found["entries"]] == ["one", "both"]
    assert [each["metrics"]["auroc"]["value"] for each in found["other_rankings"][0]["entries"]] == [1]


def test_a_restricted_release_puts_no_id_in_git(tmp_path, small_release, built):
    release = small_release(tmp_path / "release", restricted=True)
    board = init_board(tmp_path / "board", release, final=0.4).root
    result = run(release, "shortcut", tmp_path / "run").predictions
    submit(board, result, "camera")
    assert built(board)["entries"][0]["metrics"]["auroc"]["value"] == 1
    files = shared_files(board)
    assert not any(key in text for key in release.kept for text in files.values())
    assert not any("publish-site" in name for name in files)
    with pytest.raises(InputError, match="may not leave"):
        board_secret(board)
    for name, text in files.items():
        (tmp_path / "fork" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fork" / name).write_text(text)
    assert check(tmp_path / "fork").passed
    with pytest.raises(InputError, match="Send them to the organiser"):
        submit(tmp_path / "fork", result, "mine")


def test_a_task_with_people_on_both_sides_is_refused(tmp_path, small_release):
    with pytest.raises(InputError, match="same people on both sides"):
        init_board(tmp_path / "board", small_release(tmp_path / "release"), task="sessions")
    assert not (tmp_path / "board").exists()


def test_labels_inside_the_board_are_refused(tmp_path, labels):
    labels.to_csv(tmp_path / "labels.csv")
    with pytest.raises(InputError, match="Keep it outside"):
        init_board(tmp_path, tmp_path / "labels.csv")


def test_ids_that_give_the_label_away_are_refused_or_pointed_out(tmp_path, labels):
    named = labels.assign(label=np.array(["control", "dementia"])[labels["label"]])
    with pytest.raises(InputError, match="give their label away"):
        init_board(tmp_path, named.assign(id=named["label"].str.title() + "_" + named["id"]))
    assert init_board(tmp_path, named.assign(id="dementia-study-" + named["id"])).notes == ()
    assert "sorted by label" in init_board(tmp_path, labels.assign(label=labels["subject"] // 20)).notes[0]


def test_settings_and_options_outlast_a_later_init(tmp_path, labels):
    init_board(tmp_path, labels, title="Ours", final=0.5, settings={"quota": 2})
    first = Board.open(tmp_path)
    assert init_board(tmp_path, labels, settings={"sandbox.seconds": 9}).tasks == first.tasks
    stored = json.loads((tmp_path / "board.json").read_text())
    assert (stored["title"], stored["settings"]["quota"], stored["settings"]["sandbox"]["seconds"]) == (
        "Ours",
        2,
        9,
    )


def test_a_site_does_not_replace_someone_elses_files(board, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not a dembench site"):
        build_site(board, tmp_path / "mine")


def test_a_site_is_not_written_among_the_entries(board):
    with pytest.raises(InputError, match="among the board's entries"):
        build_site(board, board / "entries" / "site")


def test_a_title_must_be_printable(board):
    with pytest.raises(InputError, match="printable"):
        init_board(board, title="not UTF-8: \udcff")


def test_a_short_class_name_may_turn_up_in_a_random_id(tmp_path, labels):
    named = labels.assign(label=np.array(["CN", "AD"])[labels["label"]])
    assert init_board(tmp_path, named.replace({"id": {"r01": "3ad4"}})).tasks
    with pytest.raises(InputError, match="give their label away"):
        init_board(tmp_path, named.assign(id=named["label"] + named["subject"].astype(str)))


def test_another_positive_class_turns_no_entry_round(board, labels, predicted, built):
    submit(board, predicted(9).rename(columns={"probability": "score"}), "scores")
    by_hand = submit(board, predicted(9), "probabilities") / "main" / "predictions.csv"
    predicted(9).to_csv(by_hand, index=False)
    init_board(board, labels, positive="0", new_version=True)
    assert [each["metrics"]["auroc"]["value"] for each in built(board, labels=labels)["entries"]] == [1, 1]


def test_a_new_version_cannot_empty_every_entry(board, labels, predicted):
    submit(board, predicted(1), "mine")
    with pytest.raises(InputError, match="share no id"):
        init_board(board, labels.assign(id="x" + labels["id"]), new_version=True)
    assert check(board).passed


def test_a_secret_from_before_a_change_to_the_training_split_is_refused(tmp_path, small_release, built):
    release = small_release(tmp_path / "release")
    board = init_board(tmp_path / "board", release).root
    secret, stored = board_secret(board), json.loads((board / "board.json").read_text())
    stored["tasks"][0]["inputs_digest"] = "of another split"
    (board / "board.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="not for version"):
        built(board, secret=secret)


def test_a_shortcut_row_is_not_lost_in_silence(tmp_path, small_release, labels):
    release = small_release(tmp_path / "release")
    table = labels[12:24].assign(id=[f"rec{number}" for number in range(12, 24)])
    board = init_board(tmp_path / "board", table, inputs=release).root
    release.root.rename(tmp_path / "moved")
    assert "no shortcut row" in build_site(board, tmp_path / "site", labels=table, jobs=1).notes[0]


def test_a_board_that_changed_since_it_was_read_is_not_written_over(board):
    read = Board.open(board)
    init_board(board, settings={"closed": True})
    with pytest.raises(InputError, match="has just changed"), writing_to(read):
        pass


def test_all_but_the_sandbox_works_without_posix(tmp_path, small_release, built, monkeypatch):
    sources = "".join(path.read_text("utf-8") for path in Path(leaderboards.__file__).parent.rglob("*.py"))
    assert not re.search(r"(import|from) (fcntl|resource|pwd|grp|termios|pty|posix)\b", sources)
    release = small_release(tmp_path / "release")
    predictions = run(release, "shortcut", tmp_path / "run").predictions
    (script := tmp_path / "predict.py").touch()
    for name in "geteuid", "getuid", "sysconf", "fork", "killpg", "setsid", "chown":
        monkeypatch.delattr(os, name, raising=False)
    board = init_board(tmp_path / "board", release).root
    submit(board, predictions, "table")
    submit(board, script, "model", command="python predict.py", streams=["signal"])
    assert leaderboards.check(board).passed
    assert [entry["name"] for entry in built(board, secret=board_secret(board))["entries"]] == ["table"]
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(CheckFailed, match="needs Linux"):
        leaderboards.run_models(board)
