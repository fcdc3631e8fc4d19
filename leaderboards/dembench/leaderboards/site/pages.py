"""The site's pages: one for each ranking, and a report for each entry."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from dembench.benchmark.reporting.report_tables import metric_title
from dembench.benchmark.settings import ScoreSettings
from dembench.core.errors import examples
from dembench.core.pages import render
from dembench.leaderboards.ranking.paired import LEVEL
from dembench.leaderboards.ranking.results import METRICS
from dembench.leaderboards.ranking.standings import Leaderboard, Ranking

INDEX, RANKINGS, REPORTS = "index.html", "rankings", "reports"
_MOST_IN_MATRIX = 12


def pages(board: Leaderboard) -> dict[str, str]:
    """By path within the site."""
    paths = [INDEX, *(f"{RANKINGS}/{each.task}-{each.split}.html" for each in board.rankings[1:])]
    places = list(zip(paths, board.rankings, strict=True))
    titles = {name: metric_title(name, ScoreSettings()) for name in METRICS}
    page = partial(
        render,
        "dembench.leaderboards",
        board=board,
        places=places,
        titles=titles,
        level=LEVEL,
        heading=heading,
    )
    found, reports = {}, defaultdict(list)
    for path, ranking in places:
        found[path] = page(
            "leaderboard.html",
            title=board.title,
            synthetic=ranking.synthetic,
            ranking=ranking,
            summary=list(summary(ranking)),
            compared=[at for at in ranking.order if not _MOST_IN_MATRIX <= at < len(ranking.entries)],
            p_text=_p_text,
            up="../" * path.count("/"),
        )
        for at, standing in enumerate(ranking.entries):
            reports[standing.folder].append((path, ranking, at))
    for folder, results in reports.items():
        _, first, at = results[0]
        found[f"{REPORTS}/{folder}.html"] = page(
            "entry.html",
            title=first.entries[at].name,
            synthetic=any(ranking.synthetic for _, ranking, _ in results),
            entry=first.entries[at],
            results=results,
            against=partial(_against, board.decimals),
        )
    return found


def _against(decimals: int, ranking: Ranking, at: int) -> Iterator[tuple[str, str, str]]:
    """The name, AUROC and adjusted p of every other row."""
    standings = ranking.standings
    for other in ranking.order:
        if other != at:
            name = standings[other].name + " (reference)" * (standings[other].rank is None)
            area = standings[other].metrics["auroc"].value
            yield name, f"{area:.{decimals}f}", _p_text(ranking.p_holm[at][other])


def _p_text(p: float) -> str:
    """It was rounded upwards."""
    return "\N{LESS-THAN OR EQUAL TO}0.001" if p <= 0.001 else "1" if p == 1 else f"{p:.3f}"


def heading(ranking: Ranking) -> str:
    return ranking.task + (", final" if ranking.split == "final" else "")


def summary(ranking: Ranking) -> Iterator[str]:
    """What the ranking shows, and no more."""
    if not ranking.entries:
        yield "No entry has been ranked yet."
        return
    leader, *others = ranking.entries
    tied = [each.name for each in others if each.tied_with_leader]
    if tied:
        yield f"These data cannot tell the leader, {leader.name}, from {examples(tied, 3)}."
    elif others:
        yield f"{leader.name} is ahead of every other entry, beyond chance."
    best = leader.metrics["auroc"].value
    unbeaten = [
        each.name
        for each in ranking.references
        if each.tied_with_leader or each.metrics["auroc"].value >= best
    ]
    names = unbeaten or [each.name for each in ranking.references]
    rows = "the reference row" + "s" * (len(names) > 1)
    if unbeaten:
        yield f"The leader is not shown to beat {rows} {' or '.join(names)}."
    else:
        yield f"The leader beats {rows} {' and '.join(names)}."
    for each in ranking.references:
        if each.name == "shortcut" and (area := each.metrics["auroc"]).low > 0.5:
            yield f"Beware: how the recordings were made gives an AUROC of {area.value:g} by itself."
