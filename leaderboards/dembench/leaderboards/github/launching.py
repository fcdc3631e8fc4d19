"""`launch`: putting a board on GitHub, where it keeps its own site up to date."""

import re

from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.leaderboards.board import BOARD, ENTRIES, Board
from dembench.leaderboards.github.programs import call, succeeds
from dembench.leaderboards.github.workflows import README, WORKFLOWS
from dembench.leaderboards.organising.hidden import Sources
from dembench.leaderboards.organising.secret import SECRET, board_secret

NO_SOURCE = (
    "The workflows do not know where to install dembench from. "
    "Run `dembench leaderboard init` with --set ci.source=git+https://HOST/PATH@COMMIT."
)


def launch(board: PathLike, repo: str, *, labels: Sources = None) -> str:
    """Commit the board, push it to the public repository `repo`, and return the site's address.

    The labels go into the repository's secrets. Each step that is done already is skipped, so running it
    again finishes a launch that failed, or publishes a change.
    """
    opened = Board.open(board)
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*/[\w.-]+", repo, re.ASCII):
        raise InputError("Name the GitHub repository with --repo, in the form OWNER/NAME.")
    if not opened.settings.ci.source:
        raise InputError(NO_SOURCE)
    root, secret = opened.root, board_secret(board, labels=labels)
    call(root, "gh", "auth", "status")
    if not (root / ".git").exists():
        call(root, "git", "init", "--initial-branch=main")
    # Only the board's own files, whatever else lies in its folder.
    call(root, "git", "add", "--all", "--", BOARD, README, ENTRIES, WORKFLOWS)
    if not succeeds(root, "git", "diff", "--cached", "--quiet"):
        call(root, "git", "commit", "--message", "Update the board")
    if not succeeds(root, "git", "remote", "get-url", "origin"):
        call(root, "gh", "repo", "create", repo, "--public", "--source", ".", "--remote", "origin")
    origin = call(root, "git", "remote", "get-url", "origin").decode().strip()
    if not re.search(rf"[/:]{re.escape(repo)}(\.git)?/?$", origin, re.IGNORECASE):
        raise InputError(f"The origin of {root} is not {repo}. Name the repository that it is pushed to.")
    if call(root, "git", "ls-remote", "--heads", "origin", "main"):  # entries may have been accepted there
        call(root, "git", "pull", "--rebase", "origin", "main")
    call(root, "gh", "secret", "set", SECRET, "--repo", repo, given=secret)
    call(root, "git", "push", "--set-upstream", "origin", "HEAD:main")
    if not succeeds(root, "gh", "api", f"repos/{repo}/pages"):
        call(root, "gh", "api", f"repos/{repo}/pages", "--method", "POST", "--field", "build_type=workflow")
    return call(root, "gh", "api", f"repos/{repo}/pages", "--jq", ".html_url").decode().strip()
