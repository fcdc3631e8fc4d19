"""How people rated, how well raters agree on engagement, and how engagement goes with the rating."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from dembench.baselines.charts import chart
from dembench.baselines.section import Section
from dembench.benchmark.reporting.tables import Table, shown, shown_p
from dembench.benchmark.statistics.estimate import Estimate
from dembench.core.arrays import Floats
from dembench.core.release import Recording

RATINGS = "negative", "neutral", "positive"
_COLOURS = {"negative": "C1", "neutral": "C3", "positive": "C2"}
_SHUFFLES = 2000


def rating_section(rows: Sequence[Recording]) -> Section:
    rated = pd.DataFrame(
        [(row.subject, row.label) for row in rows if row.label in RATINGS], columns=["who", "rating"]
    )
    if rated.empty:
        return Section()
    counts = pd.crosstab(rated["who"], rated["rating"]).reindex(columns=RATINGS, fill_value=0)
    h, p = _kruskal([counts[rating].to_numpy() for rating in RATINGS])
    totals = {rating: int(counts[rating].sum()) for rating in RATINGS}
    caption = f"Each person's ratings. Kruskal-Wallis on their three counts: H {shown(h)}, p {shown_p(p)}."
    with chart("ratings", caption, "Stacked bars of each person's ratings", inches=(7.2, 3.4)) as figure:
        axes, below = figure.axes[0], np.zeros(len(counts))
        for rating in RATINGS[::-1]:
            label = f"{rating} ({totals[rating] / len(rated):.0%})"
            axes.bar(counts.index, counts[rating], bottom=below, color=_COLOURS[rating], label=label)
            below = below + counts[rating].to_numpy()
        axes.set(xlabel="Participant", ylabel="Activations")
        axes.tick_params("x", rotation=90, labelbottom=len(counts) <= 40)
        axes.locator_params("y", integer=True)
        figure.figure.legend(loc="outside upper center", ncols=3)
    return Section(charts=[figure], data={"ratings": totals | {"kruskal_h": h, "kruskal_p": p}})


def agreement_section(rows: Sequence[Recording]) -> Section:
    found = list(_agreements(rows))
    if not found:
        return Section(notes=["No activation has two raters' engagement coding, so there is no kappa."])
    cells = [
        (dimension, " and ".join(pair), str(count), shown(kappa)) for dimension, pair, count, kappa in found
    ]
    kappas = [
        {"dimension": dimension, "raters": pair, "activations": count, "kappa": kappa and asdict(kappa)}
        for dimension, pair, count, kappa in found
    ]
    header = "Dimension", "Raters", "Activations", "Cohen's kappa"
    return Section(tables=[Table("Agreement on engagement", header, cells)], data={"agreement": kappas})


def engagement_scores(rows: Sequence[Recording]) -> pd.DataFrame:
    """The sum over dimensions of the raters' mean mark, for each rated activation that has them all."""
    dimensions = {dimension for row in rows for dimension in row.coding}
    scored = [
        (
            row.group,
            RATINGS.index(row.label),
            sum(np.mean([*marks.values()]) for marks in row.coding.values()),
        )
        for row in rows
        if row.label in RATINGS and row.coding and row.coding.keys() == dimensions
    ]
    # Rounding keeps equal sums tied in the ranks.
    return pd.DataFrame(scored, columns=["person", "rating", "score"]).round(9)


def engagement_section(rows: Sequence[Recording], seed: int) -> Section:
    table = engagement_scores(rows)
    if table["rating"].nunique() < 2:
        return Section(notes=["Too few rated activations have engagement coding, so it was not analysed."])
    groups = {name: table["score"][table["rating"] == at].to_numpy() for at, name in enumerate(RATINGS)}
    groups = {name: scores for name, scores in groups.items() if len(scores)}
    h, p = _kruskal(list(groups.values()))
    within = None if h is None else _p_within_people(table, seed)
    rho = _by_person(table, lambda part: part["rating"].corr(part["score"], "spearman"))
    rho_p = float(stats.spearmanr(table["rating"], table["score"]).pvalue) if rho else None
    spread = {
        name: (len(scores), float(scores.mean()), float(scores.std(ddof=1)) if len(scores) > 1 else None)
        for name, scores in groups.items()
    }
    tests = [
        ("Kruskal-Wallis H", shown(h), shown_p(p), shown_p(within)),
        ("Spearman's rho", shown(rho), shown_p(rho_p), ""),
    ]
    caption = "Engagement by rating. Boxes span the quartiles, and a diamond marks the mean."
    with chart(
        "engagement", caption, "Box plots of the engagement score for each rating", inches=(5, 3.4)
    ) as figure:
        means = {"marker": "D", "markerfacecolor": "white", "markeredgecolor": "black"}
        style = {
            "showmeans": True,
            "meanprops": means,
            "medianprops": {"color": "black"},
            "patch_artist": True,
        }
        boxes = figure.axes[0].boxplot(list(groups.values()), tick_labels=list(groups), **style)  # type: ignore[arg-type]
        for name, box in zip(groups, boxes["boxes"], strict=True):
            box.set_facecolor(_COLOURS[name])
        figure.axes[0].set(xlabel="Rating", ylabel="Engagement score")
    partial = sum(row.label in RATINGS for row in rows) - len(table)
    return Section(
        summary=[f"Between engagement and the rating, Spearman's rho is {shown(rho)}."],
        tables=[
            Table(
                "Engagement score by rating",
                ("Rating", "Activations", "Mean", "SD"),
                [(name, *map(shown, values)) for name, values in spread.items()],
            ),
            Table(
                "Engagement against rating", ("Test", "Value", "p by activation", "p within people"), tests
            ),
        ],
        charts=[figure],
        data={
            "engagement": {
                "scores": {
                    name: dict(zip(("count", "mean", "sd"), each, strict=True))
                    for name, each in spread.items()
                },
                "kruskal": {"h": h, "p_by_activation": p, "p_within_people": within},
                "spearman": {"rho": rho and asdict(rho), "p_by_activation": rho_p},
            }
        },
        notes=[f"{partial} rated activations lack a dimension of engagement, and have no score."]
        * bool(partial),
    )


def _agreements(rows: Sequence[Recording]) -> Iterator[tuple[str, tuple[str, str], int, Estimate | None]]:
    for dimension in dict.fromkeys(dimension for row in rows for dimension in row.coding):
        marks = [(row.group, row.coding.get(dimension, {})) for row in rows]
        for a, b in combinations(sorted({rater for _, each in marks for rater in each}), 2):
            both = [(person, each[a], each[b]) for person, each in marks if a in each and b in each]
            if both:
                table = pd.DataFrame(both, columns=["person", "a", "b"])
                table[["a", "b"]] = np.floor(table[["a", "b"]] + 0.5)
                yield (
                    dimension,
                    (a, b),
                    len(both),
                    _by_person(table, lambda part: cohen_kappa_score(part["a"], part["b"])),
                )


def _by_person(table: pd.DataFrame, measure: Callable[[pd.DataFrame], float]) -> Estimate | None:
    """A value from -1 to 1, with a jackknife interval that leaves out one person at a time."""
    people = table["person"].unique()
    with warnings.catch_warnings(action="ignore"):  # marks that never vary give NaN, and say so
        value = float(measure(table))
        without = np.array([measure(table[table["person"] != each]) for each in people if len(people) > 1])
    if np.isnan(value):
        return None
    if not len(without) or np.isnan(without).any():
        return Estimate(value, -1.0, 1.0)
    reach = float(stats.t.ppf(0.975, len(people) - 1) * np.sqrt((len(people) - 1) * without.var()))
    return Estimate(value, max(-1.0, value - reach), min(1.0, value + reach))


def _kruskal(groups: Sequence[Floats]) -> tuple[float, float] | tuple[None, None]:
    if not np.ptp(np.concatenate(groups)):
        return None, None
    result = stats.kruskal(*groups)
    return float(result.statistic), float(result.pvalue)


def _p_within_people(table: pd.DataFrame, seed: int) -> float:
    """Shuffling within each person ignores that some people are both more engaged and more easily pleased."""
    random, ratings = np.random.default_rng(seed), table["rating"].to_numpy()
    ranks = np.tile(stats.rankdata(table["score"]), (_SHUFFLES + 1, 1))
    for rows in table.groupby("person").indices.values():
        ranks[1:, rows] = random.permuted(ranks[1:, rows], axis=1)
    members = ratings[:, None] == np.unique(ratings)
    spread = ((ranks @ members) ** 2 / members.sum(axis=0)).sum(axis=1)  # H rises with this
    return float(np.mean(spread >= spread[0] * (1 - 1e-12)))
