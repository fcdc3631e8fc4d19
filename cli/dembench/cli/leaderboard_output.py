"""A board's results as text."""

from typing import TYPE_CHECKING

from dembench.cli.output import show, show_tables

if TYPE_CHECKING:
    from dembench.leaderboards import Board, Check, Leaderboard


def show_board(board: Board) -> None:
    for task in board.tasks:
        final = f", of which {len(task.final)} are for the final ranking" if task.final else ""
        where = "stay in its private folder" if task.restricted else "are in its board.json"
        show(
            f"{board.root} has version {task.version} of the task {task.name}, with {len(task.ids)} "
            f"recordings{final}. Their ids {where}."
        )
    if board.settings.closed:
        for_good = " for good" * any(task.final for task in board.tasks)
        show(f"It is closed{for_good}, and takes no more entries.")


def show_check(check: Check) -> None:
    for folder, problems in check.entries.items():
        show(f"{folder}:" if problems else f"{folder} is valid.", *(f"  {problem}" for problem in problems))
    if not check.entries:
        show("The board is valid, and has no entries yet.")


def show_leaderboard(board: Leaderboard) -> None:
    from dembench.benchmark.reporting.tables import Table
    from dembench.core.pages import SYNTHETIC
    from dembench.leaderboards.site.pages import heading, summary

    for ranking in board.rankings:
        rows = [
            (
                f"{each.rank} [{each.rank_low}, {each.rank_high}]" if each.rank else "",
                each.name,
                "{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]".format(
                    board.decimals, *vars(each.metrics["auroc"]).values()
                ),
                each.kind,
                "yes" if each.tied_with_leader and at else "",
            )
            for at in ranking.order
            for each in [ranking.standings[at]]
        ]
        header = "Rank", "Entry", "AUROC [95% interval]", "Kind", "Tied with the leader"
        show_tables([Table(f"Task {heading(ranking)}", header, rows)])
        show(*summary(ranking), *[SYNTHETIC] * ranking.synthetic, *[""] * (ranking is not board.rankings[-1]))
