"""The rankings as CSV, in which submitters' text cannot become a formula."""

from itertools import combinations

from dembench.core.spreadsheets import spreadsheet_csv
from dembench.leaderboards.ranking.results import METRICS
from dembench.leaderboards.ranking.standings import Leaderboard, Ranking, Standing

_WHERE = ("task", "split", "version", "synthetic")
_OWN = ("rank", "rank_low", "rank_high", "name", "team", "kind", "tied_with_leader")
_TEXT = ("attempts", "authors", "description", "code", "training_data")
_ENDS = {"": "value", "_low": "low", "_high": "high"}


def standings_csv(board: Leaderboard) -> str:
    metrics = [f"{name}{ending}" for name in METRICS for ending in _ENDS]
    header = [*_WHERE, *_OWN, *metrics, "ece", "ece_floor", "worst_group", "worst_group_auroc", *_TEXT]
    rows = (_row(ranking, ranking.standings[at]) for ranking in board.rankings for at in ranking.order)
    return spreadsheet_csv(header, rows)


def pairs_csv(board: Leaderboard) -> str:
    rows = (
        [*(getattr(ranking, name) for name in _WHERE), a, b, ranking.p_holm[first][second]]
        for ranking in board.rankings
        for (first, a), (second, b) in combinations(enumerate(_distinct_names(ranking)), 2)
    )
    return spreadsheet_csv([*_WHERE, "a", "b", "p_holm"], rows)


def _distinct_names(ranking: Ranking) -> list[str]:
    """An entry may be named chance or shortcut too."""
    names = [each.name for each in ranking.entries]
    return names + [each.name + " (reference)" * (each.name in names) for each in ranking.references]


def _row(ranking: Ranking, standing: Standing) -> list[object]:
    error, worst = standing.calibration, standing.worst_group
    return [
        *(getattr(ranking, name) for name in _WHERE),
        *(getattr(standing, name) for name in _OWN),
        *(getattr(standing.metrics.get(name), end, None) for name in METRICS for end in _ENDS.values()),
        *((error.ece, error.floor) if error else (None, None)),
        *((f"{worst.attribute}: {worst.level}", worst.auroc.value) if worst else (None, None)),
        *(getattr(standing, name) for name in _TEXT),
    ]
