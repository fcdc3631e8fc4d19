"""`score`: from predictions and labels to a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dembench.benchmark.evaluation import evaluate
from dembench.benchmark.reporting.report import Report
from dembench.benchmark.running.saving import PROVENANCE, VALIDATION, Saved
from dembench.benchmark.sections.breakdowns import breakdowns
from dembench.benchmark.settings import RESAMPLES, ScoreSettings, check_resamples, check_seed
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.errors import InputError
from dembench.core.labels import Labels, LabelSource, open_labels, read_labels, task_labels
from dembench.core.parallel import worker_count
from dembench.core.predictions import Predictions, read_predictions
from dembench.core.release import Release
from dembench.core.settings import check_settings
from dembench.core.stored import read_document
from dembench.core.tables import TableSource


def score(
    predictions: TableSource,
    labels: LabelSource,
    resamples: int = RESAMPLES,
    seed: int = 0,
    *,
    by: str | Sequence[str] = (),
    positive: str | None = None,
    task: str | None = None,
    independent_rows: bool = False,
    validation: TableSource | None = None,
    validation_labels: TableSource | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> Report:
    """Score a table of predictions, or a run's folder, against a table of labels or a release's test split.

    `by` names attributes to break the results down by. `positive` names the positive one of two classes where
    the labels leave it unclear. `independent_rows` allows labels without a subject column, by stating
    that every row is a different person. A threshold and a temperature are fitted on any `validation`.
    """
    chosen, draws, source = (
        check_settings(ScoreSettings, settings),
        checked_draws(resamples, seed, jobs),
        open_labels(labels),
    )
    task = task or task_of(predictions, source)
    truth = read_labels(
        source, positive=positive, task=task, independent_rows=independent_rows, group=chosen.group
    )
    given = read_predictions(predictions, truth.ids, truth.classes, repeats=True)
    tuning = _validation(validation, validation_labels, source, truth, task, chosen.group)
    evaluation = evaluate(given, truth, chosen, draws, tuning)
    path = None if isinstance(predictions, pd.DataFrame) else Path(predictions).resolve()
    return Report(
        evaluation,
        breakdowns(evaluation.labels, by),
        (source, source.task(task)) if isinstance(source, Release) else None,
        path if path is None or path.is_dir() else path.parent,
    )


def task_of(predictions: TableSource, labels: LabelSource) -> str | None:
    """The task that a run was made on, if the labels are a release that has it."""
    folder = _run_folder(predictions)
    if folder is None or not isinstance(labels, Release):
        return None
    name = read_document(folder / PROVENANCE, Saved).task.get("name")
    return name if name in labels.manifest.tasks else None


def _run_folder(source: TableSource) -> Path | None:
    return (
        None
        if isinstance(source, pd.DataFrame) or not (Path(source) / PROVENANCE).is_file()
        else Path(source)
    )


def checked_draws(resamples: int, seed: int, jobs: int | None) -> Draws:
    check_resamples(resamples)
    check_seed(seed)
    return Draws(resamples, seed, worker_count(jobs))


def _validation(
    predictions: TableSource | None,
    labels: TableSource | None,
    source: LabelSource,
    tested: Labels,
    task: str | None,
    group: str | None,
) -> tuple[Predictions, Labels] | None:
    positive = tested.classes[1] if len(tested.classes) == 2 else None
    if predictions is None:
        if labels is not None:
            raise InputError(
                "Validation labels were given without predictions. Name those with --validation."
            )
        return None
    if labels is not None:
        truth = read_labels(
            labels, positive=positive, independent_rows=tested.unit_name == "row", group=group
        )
    elif isinstance(source, Release):
        truth = task_labels(source, source.task(task), positive, "validation")
    else:
        raise InputError(
            "The validation predictions need labels of their own. Name them with --validation-labels."
        )
    if [name.casefold() for name in truth.classes] != [name.casefold() for name in tested.classes]:
        raise InputError(f"{truth.name} and {tested.name} have different classes. Spell them alike.")
    return read_predictions(
        folder / VALIDATION if (folder := _run_folder(predictions)) else predictions, truth.ids, truth.classes
    ), truth
