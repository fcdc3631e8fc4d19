"""The static site of a board. It holds no result for any single recording."""

from dataclasses import asdict, dataclass
from pathlib import Path

from dembench.benchmark.statistics.metrics import TITLES
from dembench.core.files import PathLike, write_text
from dembench.core.folders import output_folder
from dembench.core.labels import LabelSource
from dembench.core.pages import render
from dembench.core.stored import write_document
from dembench.leaderboards.board import Board, board_labels
from dembench.leaderboards.ranking import Leaderboard, rank_entries

_DATA, _PAGE = "leaderboard.json", "index.html"


@dataclass(frozen=True)
class Site:
    leaderboard: Leaderboard
    page: Path
    problems: tuple[str, ...]  # why each invalid entry was not ranked


def build_site(
    board: PathLike, out: PathLike, *, labels: LabelSource | None = None, progress: bool = False
) -> Site:
    """Score every entry, and write index.html and leaderboard.json."""
    root, folder = Path(board), Path(out)
    opened = Board.open(root)
    truth = board_labels(root, opened, labels)
    with output_folder(folder, "site", (_DATA, _PAGE)):
        ranked, problems = rank_entries(root, opened, truth, progress=progress)
        values = {"title": ranked.title, "synthetic": ranked.synthetic, "board": ranked, "titles": TITLES}
        write_text(folder / _PAGE, render("dembench.leaderboards", "leaderboard.html", **values))
        write_document(folder / _DATA, asdict(ranked))
    return Site(ranked, folder / _PAGE, tuple(problems))
