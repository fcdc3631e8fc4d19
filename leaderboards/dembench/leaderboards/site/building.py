"""`build`: scoring every entry, and writing the site."""

from dataclasses import dataclass
from pathlib import Path

from dembench.core.committing import commit
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.progress import progress_bar
from dembench.core.stored import document_text
from dembench.leaderboards.board import ENTRIES, Board
from dembench.leaderboards.entries.checking import inspect_all
from dembench.leaderboards.organising.founding import follow_withdrawal
from dembench.leaderboards.organising.hidden import Hidden, Sources, find_labels, read_hidden
from dembench.leaderboards.organising.secret import SECRET, read_secret
from dembench.leaderboards.ranking.ranker import INVALID, rank
from dembench.leaderboards.ranking.results import SCORES, Scorer
from dembench.leaderboards.ranking.splits import splits
from dembench.leaderboards.ranking.standings import Leaderboard
from dembench.leaderboards.sandbox.results import NOT_RUN
from dembench.leaderboards.site.downloads import pairs_csv, standings_csv
from dembench.leaderboards.site.pages import INDEX, RANKINGS, REPORTS, pages
from dembench.leaderboards.site.remembering import TABLES, Remembered

_DATA, _TABLE, _PAIRS = "leaderboard.json", "leaderboard.csv", "pairs.csv"


@dataclass(frozen=True)
class Site:
    leaderboard: Leaderboard
    page: Path
    problems: tuple[str, ...]  # why entries were not ranked; they name local paths and are not on the site
    notes: tuple[str, ...]


def build_site(
    board: PathLike,
    out: PathLike,
    *,
    labels: Sources = None,
    secret: str | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Site:
    """Score every entry against `labels`, or the text from `board_secret`. It runs no model."""
    if Path(out).resolve().is_relative_to(Path(board, ENTRIES).resolve()):
        raise InputError(f"{out} lies among the board's entries. Name another folder for the site.")
    opened, hidden, notes = _with_labels(Board.open(board), labels, secret)
    folder, rankings, read = Path(out), [], Remembered(opened)
    with output_folder(folder, "site", (_DATA, INDEX, _TABLE, _PAIRS, RANKINGS, REPORTS)):
        opened.private.prepare()
        inspected = inspect_all(opened, read)
        used = set(read.used)
        every = [split for task in opened.tasks for split in splits(opened, task, hidden[task.name])]
        with progress_bar(
            "Scoring", len(every) * len(inspected), show=progress and bool(inspected)
        ) as advance:
            for split in every:
                scorer = Scorer(opened, split, jobs)
                rankings.append(rank(opened, split, inspected, scorer, advance))
                used |= scorer.used
        settings = opened.settings
        ranked = Leaderboard(
            opened.title, settings.decimals, settings.quota, settings.closed, tuple(rankings)
        )
        files = pages(ranked) | {_TABLE: standings_csv(ranked), _PAIRS: pairs_csv(ranked)}
        stale = (
            f"{place}/{path.name}"
            for place in (RANKINGS, REPORTS)
            for path in (folder / place).glob("*.html")
        )
        commit(folder, {**dict.fromkeys(stale), **files, _DATA: document_text(ranked.to_dict())})
        for place in map(opened.private.path, (SCORES, TABLES)):
            for unused in set(place.glob("*.npz")) - used:
                unused.unlink(missing_ok=True)
    problems = [f"{found.folder.name}: {problem}" for found in inspected for problem in found.every_problem]
    problems += dict.fromkeys(
        f"{each.folder}: {each.reason}" + " Use `dembench leaderboard run`." * (each.reason == NOT_RUN)
        for ranking in rankings
        for each in ranking.invalid
        if each.reason != INVALID
    )
    return Site(ranked, folder / INDEX, tuple(problems), tuple(notes))


def _with_labels(
    board: Board, labels: Sources, secret: str | None
) -> tuple[Board, dict[str, Hidden], list[str]]:
    if secret and labels is None:
        return board, read_secret(board, secret), []
    hidden, notes = {}, []
    for task in board.tasks:
        source = find_labels(board, task, labels)
        board = follow_withdrawal(board, task, source)
        if (now := board.task(task.name)).version != task.version:
            notes.append(f"Someone was withdrawn, so {task.name} is now at version {now.version}.")
        hidden[task.name] = read_hidden(board, now, source)
        if task.release and hidden[task.name].shortcut is None:
            notes.append(
                f"The release of {task.name} is not where {board.root} last saw it, so there is no shortcut "
                "row. Run `dembench leaderboard init` with --labels and --inputs."
            )
    if board.private.key() is None:
        notes.append(
            f"{board.root} has no key, so only the labels' ids and classes were compared with it. To check "
            f"the labels themselves, copy private/key.txt from the folder that `init` made, or use {SECRET}."
        )
    return board, hidden, notes
