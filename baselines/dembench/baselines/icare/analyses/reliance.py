"""Which features the fitted models rely on: permutation importance over all folds."""

from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from pydantic import Field

from dembench.baselines.charts import Chart, chart
from dembench.baselines.icare.model import IcareCnnLstm
from dembench.baselines.icare.segments import BRANCHES
from dembench.baselines.section import Section
from dembench.baselines.trials import Trial
from dembench.benchmark.reporting.tables import Table
from dembench.core.cache import Arrays, cache_file, cached
from dembench.core.folders import WORK_FOLDER
from dembench.core.progress import progress_bar
from dembench.core.settings import Settings

_KEYS = ["branch", "set", "feature"]  # a whole set has no feature
_LISTED = 10


class ImportanceSettings(Settings):
    noise: float = Field(default=0.1, ge=0, le=1)
    segments: int | None = Field(default=None, ge=2)  # of each fold's test set, at most


def importance_section(trial: Trial, settings: ImportanceSettings) -> Section:
    study, folds = trial.study, []
    with progress_bar("Permuting", len(trial.folds), show=study.progress) as advance:
        for number, fold in enumerate(trial.folds):
            file = cache_file(
                study.out / WORK_FOLDER, "importance", (fold.model_checksum, fold.ids, settings)
            )
            folds.append(pd.DataFrame(dict(cached(file, partial(_fold_losses, trial, number, settings)))))
            advance()
    losses = pd.concat(folds).assign(rose=lambda rows: rows["permuted"] > rows["intact"], folds=1)
    if losses.empty:
        return Section(notes=["No test recording has a segment, so there is no permutation importance."])
    # The sums come first, as one fold with a loss near 0 would swamp a mean of percentages.
    table = losses.groupby(_KEYS, sort=False).sum().reset_index()
    table["percent"] = 100 * (table["permuted"] - table["intact"]) / table["intact"].clip(lower=1e-12)
    sets, features = table[table["feature"] == ""], table[table["feature"] != ""]
    top, counts = features.nlargest(_LISTED, "percent"), features["set"].value_counts()

    def figures(row: pd.Series) -> tuple[str, str]:
        return f"{row['percent']:z.1f}%", f"{row['rose']} of {row['folds']}"

    header = "Rise in loss", "Folds where it rose"
    kept = ["percent", "rose", "folds"]
    return Section(
        summary=[
            f"The most important set is {sets.nlargest(1, 'percent')['set'].item()}, and the most important "
            f"feature is '{top['feature'].iloc[0]}' of {top['set'].iloc[0]}."
            if trial.report.metrics["auroc"].low > 0.5
            else "The model is not clearly better than chance, so its importances may be noise."
        ],
        tables=[
            Table(
                "Permutation importance by feature set",
                ("Set", "Features", *header),
                [(row["set"], str(counts[row["set"]]), *figures(row)) for _, row in sets.iterrows()],
            ),
            Table(
                "The features that matter most",
                ("Feature", "Set", *header),
                [(row["feature"], row["set"], *figures(row)) for _, row in top.iterrows()],
            ),
        ],
        charts=[_figure(features, sets, trial.task.name)],
        data={
            "importance": {
                "sets": sets[["branch", "set", *kept]].to_dict("records"),
                "features": features[[*_KEYS, *kept]].to_dict("records"),
            }
        },
    )


def _fold_losses(trial: Trial, number: int, settings: ImportanceSettings) -> Arrays:
    model, release, task = trial.model(number), trial.study.release, trial.task
    assert isinstance(model, IcareCnnLstm)
    rows = [release.kept[key] for key in trial.folds[number].ids]
    labels = np.array([task.class_index(row.label) for row in rows])
    found = model.importance([release.case(row) for row in rows], labels, **settings.model_dump())
    if found is None:
        return {name: np.zeros(0) for name in (*_KEYS, "intact", "permuted")}
    sets = [(each.branch, name, channels) for each in model.columns for name, channels in each.sets.items()]
    keys = chain(
        ((branch, name, "") for branch, name, _ in sets),
        ((branch, name, channel) for branch, name, channels in sets for channel in channels),
    )
    permuted = np.concatenate([*found.sets, *found.features])
    named = dict(zip(_KEYS, np.array(list(keys)).T, strict=True))
    return named | {"intact": np.full(len(permuted), found.intact), "permuted": permuted}


def _figure(features: pd.DataFrame, sets: pd.DataFrame, task: str) -> Chart:
    caption = (
        f"The rise in test loss on task {task} when one feature is permuted (left), or a whole set (right)."
    )
    alt = "A line for each feature and a bar for each set, coloured by branch"
    with chart("importance", caption, alt, columns=2, inches=(9, 3.6), width_ratios=(2.4, 1)) as figure:
        left, right = figure.axes
        first = 0
        for colour, branch in enumerate(BRANCHES):
            part, whole = (table[table["branch"] == branch] for table in (features, sets))
            if len(part):
                places = first + np.arange(len(part))
                left.vlines(places, 0, part["percent"], f"C{colour}", linewidth=1.4, label=branch)
                right.barh(whole["set"], whole["percent"], color=f"C{colour}")
                first += len(part)
        left.axhline(0, color="black", linewidth=0.5)
        left.set(xlabel="Feature", ylabel="Rise in loss (%)")
        right.set(xlabel="Rise in loss (%)")
        right.invert_yaxis()
        figure.figure.legend(loc="outside upper center", ncols=len(BRANCHES))
    return figure
