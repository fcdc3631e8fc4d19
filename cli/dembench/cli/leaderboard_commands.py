"""The `leaderboard` commands."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dembench import leaderboards
from dembench.cli import leaderboard_output, options, output

if TYPE_CHECKING:
    from dembench.leaderboards import Check


def _by_task(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Path | dict[str, Path] | None:
    """One path for every task, or TASK=PATH for each."""
    if len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists()):
        return Path(given[0])
    if not all("=" in each for each in given):
        raise click.BadParameter("Give one path, or TASK=PATH for each task.")
    return {task: Path(path) for task, _, path in (each.partition("=") for each in given)} or None


def _place(name: str, what: str) -> options.Decorator:
    text = f"The {what}, if not where `init` found them. Repeatable."
    return click.option(name, multiple=True, callback=_by_task, metavar="[TASK=]PATH", help=text)


def _commit(*, required: bool) -> options.Decorator:
    commit = click.option("--commit", required=required, metavar="HASH", help="A pull request's commit.")
    author = click.option("--author", default="", metavar="USER", help="Its author's GitHub user name.")
    summary = click.option("--summary", type=options.PATH, metavar="FILE", help="Add the result as Markdown.")
    return lambda command: commit(author(summary(command)))


_board = click.argument("board", type=options.PATH)
_labels = _place("--labels", "labels")


@click.group()
def leaderboard() -> None:
    """Collect entries and rank them on a static site."""


@leaderboard.command()
@_board
@click.option(
    "--labels",
    type=options.PATH,
    metavar="TABLE|RELEASE",
    help="A table of id, subject and label, or a release.",
)
@click.option("--title", help="The site's heading.")
@options.task
@click.option("--name", help="The task's name on the board.  [default: the release's, or main]")
@click.option("--inputs", type=options.PATH, metavar="RELEASE", help="The release that a table belongs to.")
@options.by
@click.option("--final", type=float, metavar="SHARE", help="Set test subjects aside for a final ranking.")
@options.positive
@options.independent_rows
@click.option("--new-version", is_flag=True, help="Change a task that has entries, and rescore them.")
@options.config
@options.sets
@options.as_json
def init(board: Path, config: Path | None, sets: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Start a board, add a task to it, or change it.

    The labels stay outside the board.
    """
    if given["labels"] is None and not (board / "board.json").exists():
        raise click.UsageError("A new board needs --labels.")
    made = leaderboards.init_board(board, settings=options.settings(config, sets), **given)
    output.warn(*made.notes)
    if as_json:
        output.show_json(made.to_dict())
    else:
        leaderboard_output.show_board(made)


@leaderboard.command()
@_board
@click.argument("predictions", type=options.PATH)
@click.option("--name", required=True, metavar="NAME", help="The entry's name on the site.")
@click.option("--task", metavar="NAME", help="The board's task, if it has several.")
@click.option("--team", help="Whose quota it uses.  [default: its name]")
@click.option("--authors", help="Who made it.")
@click.option("--description", help="What it does.")
@click.option("--code", metavar="URL", help="A link to its code.")
@click.option("--training-data", help="Everything that it was trained on.")
@click.option("--command", metavar="LINE", help="Submit a model that this command runs.")
@click.option("--stream", "streams", multiple=True, metavar="NAME", help="What a model reads. Repeatable.")
@_labels
@click.option("--replace", is_flag=True, help="Replace the entry's earlier submission to this task.")
@options.as_json
def submit(board: Path, predictions: Path, name: str, as_json: bool, **given: Any) -> None:
    """Check predictions or a model, and add an entry.

    PREDICTIONS is a table, the folder of a run, an .onnx file or, with --command, a model's folder.
    """
    folder = leaderboards.submit(board, predictions, name, **given)
    if as_json:
        output.show_json({"name": name, "entry": folder})
    else:
        output.show(f"Added {name} as {folder}.")


@leaderboard.command()
@_board
@_commit(required=False)
@_labels
@options.as_json
def check(
    board: Path, commit: str | None, author: str, summary: Path | None, labels: Any, as_json: bool
) -> None:
    """List what is wrong with the entries, without labels."""
    found = (
        leaderboards.check_commit(board, commit, author)
        if commit
        else leaderboards.check(board, labels=labels)
    )
    _conclude(found, summary, as_json)


@leaderboard.command()
@_board
@_commit(required=True)
@options.as_json
def accept(board: Path, commit: str, author: str, summary: Path | None, as_json: bool) -> None:
    """Check a pull request's commit, and copy its entry."""
    _conclude(leaderboards.accept(board, commit, author), summary, as_json)


def _conclude(found: Check, summary: Path | None, as_json: bool) -> None:
    if summary:
        with summary.open("a", encoding="utf-8", errors="replace") as file:
            file.write(found.to_markdown())
    if as_json:
        output.show_json({"passed": found.passed, "entries": found.entries})
    else:
        leaderboard_output.show_check(found)
    if not found.passed:
        sys.exit(1)


@leaderboard.command()
@_board
@_place("--inputs", "release's streams")
@click.option("--again", is_flag=True, help="Also run the models that have a result.")
@options.as_json
def run(board: Path, inputs: Any, again: bool, as_json: bool) -> None:
    """Run the entries that are models, in a sandbox.

    A model that fails is recorded as failed, and stops no other.
    """
    runs = leaderboards.run_models(board, inputs=inputs, again=again, progress=True)
    if as_json:
        output.show_json({"runs": list(map(asdict, runs))})
        return
    for each in runs:
        result = f"failed. {each.failure} See {each.log}" if each.failure else "ran."
        output.show(f"On {each.task}, {each.entry} {result}")
    if not runs:
        output.show("No model is waiting to be run.")


@leaderboard.command()
@_board
@options.out("SITE")
@_labels
@options.jobs
@options.as_json
def build(board: Path, out: Path, labels: Any, jobs: int | None, as_json: bool) -> None:
    """Score every entry and write the site.

    Without --labels, they may come from the variable DEMBENCH_LABELS.
    """
    from dembench.leaderboards.organising.secret import SECRET

    site = leaderboards.build_site(
        board, out, labels=labels, secret=os.getenv(SECRET), jobs=jobs, progress=True
    )
    output.warn(*site.notes, *(f"Not ranked: {problem}" for problem in site.problems))
    if as_json:
        output.show_json(site.leaderboard.to_dict())
    else:
        leaderboard_output.show_leaderboard(site.leaderboard)
        output.show_paths({"Leaderboard": site.page})
    if site.problems:
        sys.exit(1)


@leaderboard.command()
@_board
@click.option("--repo", required=True, metavar="OWNER/NAME", help="The public GitHub repository.")
@_labels
@options.as_json
def launch(board: Path, repo: str, labels: Any, as_json: bool) -> None:
    """Push the board to GitHub, with its labels as a secret."""
    url = leaderboards.launch(board, repo, labels=labels)
    if as_json:
        output.show_json({"site": url})
    else:
        output.show(f"The site will be at {url} once the workflow Publish site has run.")


@leaderboard.command()
@_board
@_labels
@options.as_json
def secret(board: Path, labels: Any, as_json: bool) -> None:
    """Print the labels as one line, for DEMBENCH_LABELS."""
    text = leaderboards.board_secret(board, labels=labels)
    if as_json:
        output.show_json({"secret": text})
    else:
        output.show(text)
