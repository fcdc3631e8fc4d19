"""The one way onto a board, for `submit` and for pull requests alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from dembench.core.committing import commit, scratch_folder
from dembench.core.errors import examples
from dembench.core.stored import plain_json, write_document
from dembench.leaderboards.board import ENTRIES, Board, writing_to
from dembench.leaderboards.entries.checking import Inspected, inspect, quota_problems, read_entry
from dembench.leaderboards.entries.entry import ENTRY, Entry, content_digest, entry_folders


@contextmanager
def staging(board: Board, name: str) -> Iterator[Path]:
    """Hold the board, and yield an empty folder in which to put the entry `name` together."""
    with writing_to(board):
        (staged := scratch_folder(board.root) / name).mkdir()
        yield staged


def earlier_entry(board: Board, name: str) -> Entry | None:
    return read_entry(board.root / ENTRIES / name, board).entry


def review(board: Board, staged: Path, team: str | None = None) -> Inspected:
    """Inspect a staged entry, and write its team and its attempts into it. What it claims does not count."""
    found, held = inspect(staged, board), board.root / ENTRIES / staged.name
    if board.settings.closed:
        found.problems.append("The board is closed, and takes no more entries.")
    if found.entry is None:
        return found
    earlier = old.tasks if (old := earlier_entry(board, staged.name)) else {}
    if dropped := set(earlier) - set(found.entry.tasks):
        found.problems.append(
            f"It leaves {examples(sorted(dropped))}. Only the organiser can remove results."
        )
    tasks = {}
    for task, new in found.entry.tasks.items():
        before = earlier.get(task)
        same = before and content_digest(held, task, before) == content_digest(staged, task, new)
        tasks[task] = replace(new, attempts=(before.attempts if before else 0) + (not same))
    found.entry = entry = replace(found.entry, team=team or found.entry.team, tasks=tasks)
    others = (read_entry(folder, board).entry for folder in entry_folders(board) if folder != held)
    entries = [entry, *filter(None, others)]
    for task in tasks:
        found.task_problems[task] += quota_problems(board, entries, entry.team, task)
    write_document(staged / ENTRY, plain_json(asdict(entry)))
    return found


def install(board: Board, staged: Path) -> Path:
    commit(board.root, {f"{ENTRIES}/{staged.name}": staged})
    return board.root / ENTRIES / staged.name
