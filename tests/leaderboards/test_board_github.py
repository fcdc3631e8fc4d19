"""The workflows' own scripts, played on local git repositories. `gh` is a stand-in that notes its calls."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from dembench.core import InputError
from dembench.leaderboards import accept, check_commit, init_board, launch, submit

SOURCE = {"ci.source": "git+https://example.org/dembench@v1"}
GH = """#!/bin/sh
echo "$@" >> "$HUB/calls"
case "$1 $2 $3" in
  "repo create "*) git init -q --bare -b main "$HUB/$3.git" && git remote add origin "$HUB/$3.git" ;;
  "secret set "*) cat > "$HUB/$3" ;;
  "pr view "*) echo submitter ;;
  "api "*" --method") touch "$HUB/pages" ;;
  "api "*) test -f "$HUB/pages" && echo https://example.org/board/ ;;
esac
"""


def git(folder, *arguments):
    return subprocess.check_output(["git", *map(str, arguments)], cwd=folder, text=True).strip()


def commit_all(folder):
    git(folder, "add", "--all", "--force", "--", ":!.dembench", ":!private")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    folder = tmp_path / "hub"
    folder.mkdir()
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)
    (folder / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("HUB", str(folder))
    return folder


def workflows(board):
    return {path.stem: yaml.safe_load(path.read_text()) for path in board.glob(".github/workflows/*.yml")}


@pytest.mark.parametrize("settings", [{}, SOURCE, SOURCE | {"ci.inputs": "lab/data"}])
def test_the_workflows_pass_actionlint(board, settings):
    if shutil.which("actionlint") is None:
        pytest.skip("needs actionlint on PATH")
    init_board(board, settings=settings)
    done = subprocess.run(["actionlint", *board.glob(".github/workflows/*")], capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(workflows(board))) == (0, "", 3)


def test_only_the_scoring_job_has_the_labels_and_no_script_holds_an_expression(board):
    init_board(board, settings=SOURCE | {"ci.inputs": "lab/data"})
    jobs = {name: job for each in workflows(board).values() for name, job in each["jobs"].items()}
    secrets = {name: re.findall(r"secrets\.(\w+)", str(job)) for name, job in jobs.items()}
    assert secrets == {
        "check": [],
        "accept": [],
        "models": ["HF_TOKEN"],
        "score": ["DEMBENCH_LABELS"],
        "deploy": [],
    }
    assert [name for name, job in jobs.items() if "leaderboard run" in str(job)] == ["models"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert {step.get("with", {}).get("ref") for step in steps} == {None, "main"}
    assert all("@ $SOURCE" in step["run"] for step in steps if "pip install" in step.get("run", ""))


@pytest.mark.parametrize(
    "source", ["dembench", "https://a.org/$(id)", "https://user:word@a.org/x", "https://a.org/x\n"]
)
def test_a_source_that_is_no_plain_address_is_refused(board, source):
    with pytest.raises(InputError, match=r"ci\.source"):
        init_board(board, settings={"ci.source": source})


def play(hub, workflow, job, context):
    """Run a job's scripts in a fresh clone, as a runner would. Returns whether all passed, and its folder."""
    temp = hub / f"runner-{len(list(hub.glob('runner-*')))}"
    git(hub, "clone", "-q", hub / "lab/board.git", temp / "work")
    for step in workflows(temp / "work")[workflow]["jobs"][job]["steps"]:
        if "run" in step and not step["name"].startswith(("Install", "Fetch")):
            given = {name: context[text.strip("${} ")] for name, text in step.get("env", {}).items()}
            given |= {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(temp / "summary.md")}
            if subprocess.run(
                ["bash", "-ec", step["run"]], cwd=temp / "work", env=os.environ | given
            ).returncode:
                return False, temp
    return True, temp


def test_an_entry_goes_from_a_fork_to_the_site(board, hub, tmp_path, predicted):
    init_board(board, settings=SOURCE)
    (board / "notes.txt").write_text("not for the public")
    assert launch(board, "lab/board") == "https://example.org/board/"
    git(tmp_path, "clone", "-q", hub / "lab/board.git", fork := tmp_path / "fork")
    assert {path.name for path in fork.iterdir()} == {".git", ".github", "README.md", "board.json", "entries"}

    name = "[x](y) `$(touch ran)` <b>"
    submit(fork, predicted(9), name, team="someone else")
    commit = commit_all(fork)
    git(fork, "push", "-q", "origin", "HEAD:refs/pull/7/head")
    event = {"number": "7", "head.sha": commit, "user.login": "submitter"}
    passed, temp = play(
        hub, "check-entry", "check", {f"github.event.pull_request.{k}": v for k, v in event.items()}
    )
    assert passed
    assert commit in (temp / "summary.md").read_text()

    approval = {"inputs.number": "7", "inputs.commit": commit, "github.token": "dummy"}
    assert not play(
        hub, "accept-entry", "accept", approval | {"inputs.commit": git(fork, "rev-parse", "HEAD~")}
    )[0]
    assert play(hub, "accept-entry", "accept", approval)[0]
    assert "workflow run publish-site.yml" in (hub / "calls").read_text()

    passed, temp = play(
        hub, "publish-site", "score", {"secrets.DEMBENCH_LABELS": (hub / "DEMBENCH_LABELS").read_text()}
    )
    (entry,) = json.loads((temp / "site" / "leaderboard.json").read_text())["entries"]
    assert (passed, entry["name"], entry["team"], entry["metrics"]["auroc"]["value"]) == (
        True,
        name,
        "@submitter",
        1,
    )
    assert not list(hub.rglob("ran"))

    init_board(board, title="Renamed")
    launch(board, "lab/board")
    git(fork, "fetch", "-q")
    assert "Renamed" in git(fork, "show", "origin/main:board.json")
    assert "entry.json" in git(fork, "ls-tree", "-r", "origin/main")
    assert (hub / "calls").read_text().count("repo create") == 1


@pytest.fixture
def fork(board, tmp_path, predicted):
    """A clone of a board on which @first has the entry `theirs`."""
    init_board(board, settings={"quota": 2, "entry_megabytes": 1})
    submit(board, predicted(1), "theirs", team="@first")
    git(board, "init", "-qb", "main")
    commit_all(board)
    git(tmp_path, "clone", "-q", board, "fork")
    return tmp_path / "fork"


def offered(board, fork):
    commit = commit_all(fork)
    git(board, "fetch", "-q", fork, "HEAD")
    return commit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fork, own: (fork / ".github/workflows/check-entry.yml").write_text(""), "only its own entry"),
        (lambda fork, own: init_board(fork, settings={"quota": 99}), "'board.json'"),
        (lambda fork, own: (fork / "entries/.gitignore").write_text("x"), "only its own entry"),
        (lambda fork, own: shutil.rmtree(next(fork.glob("entries/theirs*"))), "changes 2 entries"),
        (lambda fork, own: (own / "link").symlink_to("../../board.json"), "is a link"),
        (lambda fork, own: (own / "big").write_bytes(bytes(2**21)), "allows 1"),
        (lambda fork, own: (own / ".gitattributes").touch(), "not allowed"),
    ],
)
def test_a_pull_request_that_is_more_than_its_own_entry_is_refused(board, fork, predicted, change, message):
    change(fork, submit(fork, predicted(2), "mine"))
    found = accept(board, offered(board, fork), "second")
    assert not found.passed
    assert message in str(found.entries)
    assert git(board, "status", "--porcelain") == ""


def test_only_its_team_changes_an_entry_and_the_board_counts_the_attempts(board, fork, predicted):
    def resubmitted(skill):
        shutil.rmtree(next(fork.glob("entries/theirs*")))  # so the fork's own count starts again
        submit(fork, predicted(skill), "theirs")
        return offered(board, fork)

    commit = resubmitted(2)
    assert "is not @second's" in str(check_commit(board, commit, "second").entries)
    assert accept(board, commit, "First").passed
    assert "3 submissions" in str(accept(board, resubmitted(3), "first").entries)


def test_a_submitters_text_stays_text_in_the_summary(board, fork, predicted):
    table = submit(fork, predicted(2), "mine") / "main" / "predictions.csv"
    table.write_text(table.read_text() + '"<img src=x> [a](//b.c) *d*",0.5\n')
    page = MarkdownIt().render(check_commit(board, offered(board, fork), "second").to_markdown())
    assert "&lt;img src=x&gt; [a](//b.c) *d*" in page
