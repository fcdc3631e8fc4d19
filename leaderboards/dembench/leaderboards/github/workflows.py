"""The files that make a board run itself on GitHub."""

from dembench.core.files import write_text
from dembench.core.pages import render
from dembench.leaderboards.board import Board
from dembench.leaderboards.organising.secret import SECRET

WORKFLOWS, README = ".github/workflows", "README.md"


def write_workflows(board: Board) -> None:
    """The workflows follow the settings, so they are written anew. The README is the organiser's to edit."""
    publishes = not any(task.restricted for task in board.tasks)
    values = {"board": board, "ci": board.settings.ci, "secret": SECRET, "publishes": publishes}
    for name in ("check-entry.yml", "accept-entry.yml", "publish-site.yml"):
        write_text(board.root / WORKFLOWS / name, render("dembench.leaderboards", name, **values))
    if not publishes:  # restricted labels may not go into a secret
        (board.root / WORKFLOWS / "publish-site.yml").unlink()
    if not (board.root / README).exists():
        write_text(board.root / README, render("dembench.leaderboards", "readme.md", **values))
