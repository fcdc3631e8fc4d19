"""The files that make a board run itself on GitHub."""

from dembench.core.pages import render
from dembench.leaderboards.board import Board
from dembench.leaderboards.organising.secret import SECRET

WORKFLOWS, README = ".github/workflows", "README.md"


def workflow_files(board: Board) -> dict[str, str | None]:
    """The workflows follow the settings, so they are written anew. The README is the organiser's to edit."""
    publishes = not any(task.restricted for task in board.tasks)
    values = {"board": board, "ci": board.settings.ci, "secret": SECRET, "publishes": publishes}
    files: dict[str, str | None] = {
        f"{WORKFLOWS}/{name}": render("dembench.leaderboards", name, **values)
        for name in ("check-entry.yml", "accept-entry.yml", "publish-site.yml")
    }
    if not publishes:  # restricted labels may not go into a secret
        files[f"{WORKFLOWS}/publish-site.yml"] = None
    if not (board.root / README).exists():
        files[README] = render("dembench.leaderboards", "readme.md", **values)
    return files
