"""A submitter's commit, read as data. It is never checked out or merged, so nothing in it can run."""

import re
from collections.abc import Iterator
from pathlib import Path

from dembench.core.classes import name_key
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike, write_bytes
from dembench.leaderboards.board import ENTRIES, PLAIN_NAME, Board
from dembench.leaderboards.entries.admitting import earlier_entry, install, review, staging
from dembench.leaderboards.entries.checking import Check
from dembench.leaderboards.entries.entry import Listed, listing_problems
from dembench.leaderboards.github.programs import call

_WHOLE = "The pull request"


def check_commit(board: PathLike, commit: str, author: str) -> Check:
    """Check that `commit` changes one valid entry of the GitHub user `author`, and nothing else.

    `board` is the top of a git repository that has the commit, with its own branch checked out.
    """
    return _judge(Board.open(board), commit, author, take=False)


def accept(board: PathLike, commit: str, author: str) -> Check:
    """As `check_commit`. If that passes, copy the entry into the board, for the caller to commit."""
    return _judge(Board.open(board), commit, author, take=True)


def _judge(board: Board, commit: str, author: str, *, take: bool) -> Check:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise InputError("Give --commit as a whole hash, so that it names exactly what was reviewed.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}", author):
        raise InputError("Give --author as the submitter's GitHub user name.")
    changed = _git_lines(board, "diff", "--name-only", "--no-renames", "-z", f"HEAD...{commit}", "--")
    inside = {path: path.split("/")[1] for path in changed if re.match(rf"{ENTRIES}/[^./][^/]*/", path)}
    names, problems = sorted(set(inside.values())), []
    if outside := [path for path in changed if path not in inside]:
        problems.append(f"It changes {examples(map(_quoted, outside))}. It may change only its own entry.")
    if len(names) != 1:
        problems.append(f"It changes {len(names)} entries. Open one pull request for each entry.")
    elif not re.fullmatch(PLAIN_NAME, names[0]):
        problems.append("Its entry's folder was not made by `dembench leaderboard submit`.")
    else:
        with staging(board, names[0]) as staged:
            own = list(_entry_problems(board, commit, f"@{author}", staged))
            if take and not own and not problems:
                install(board, staged)
        return Check(({_WHOLE: problems} if problems else {}) | {staged.name: own})
    return Check({_WHOLE: problems})


def _entry_problems(board: Board, commit: str, team: str, staged: Path) -> Iterator[str]:
    held = earlier_entry(board, staged.name)
    if (board.root / ENTRIES / staged.name).exists() and not (held and name_key(held.team) == name_key(team)):
        yield f"An entry of that name is on the board, and is not {team}'s. Pick another name."
    files = {}
    for line in _git_lines(board, "ls-tree", "-r", "-l", "-z", commit, "--", f"{ENTRIES}/{staged.name}/"):
        about, _, path = line.partition("\t")
        mode, _, blob, size = about.split()
        regular = mode in ("100644", "100755")
        files[Listed(path.split("/", 2)[2], int(size) if regular else 0, regular)] = blob
    problems = list(listing_problems(list(files), board))
    if not files:
        problems.append("It deletes the entry. Only the organiser can remove results.")
    if not problems:
        for file, blob in files.items():
            write_bytes(staged / file.path, call(board.root, "git", "cat-file", "blob", blob))
        problems = review(board, staged, team).every_problem
    yield from problems


def _git_lines(board: Board, *arguments: str) -> list[str]:
    return call(board.root, "git", *arguments).decode(errors="replace").split("\0")[:-1]


def _quoted(path: str) -> str:
    return repr(path[:80])
