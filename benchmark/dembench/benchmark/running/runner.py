"""`run`: fit a model on a release, predict its test split, and score that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dembench.benchmark.evaluation import evaluate
from dembench.benchmark.reporting.report import Report
from dembench.benchmark.running.fitting import Fitting
from dembench.benchmark.running.folds import checked_folds, pooled
from dembench.benchmark.running.models import find_model
from dembench.benchmark.running.saving import MODELS, PROVENANCE, VALIDATION, Progress, resume_key
from dembench.benchmark.scoring import checked_draws
from dembench.benchmark.sections.breakdowns import breakdowns
from dembench.benchmark.settings import RESAMPLES, ScoreSettings
from dembench.core.files import PathLike, sha256
from dembench.core.folders import output_folder
from dembench.core.integrity import refuse_changed_streams
from dembench.core.labels import task_labels
from dembench.core.predictions import PREDICTIONS
from dembench.core.release import RECORDINGS, Release
from dembench.core.stored import document_text, plain_json, versions


@dataclass(frozen=True)
class Run:
    report: Report | None  # None, as is the page, where the test labels are withheld
    predictions: Path
    page: Path | None
    notes: tuple[str, ...]  # what the model wants its user to know


def run(
    release: PathLike | Release,
    model: object,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    by: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Run:
    """Run a model and write the results to `out`. A run that was cut short goes on from its last fold.

    `model` is a name from `available_models()`, `module:Class`, a class, a model, or a classifier of
    scikit-learn's.
    """
    draws = checked_draws(RESAMPLES, seed, jobs)
    release = release if isinstance(release, Release) else Release.open(release)
    chosen = release.task(task)
    folds = checked_folds(release, chosen)
    labels = None if release.manifest.labels_withheld else task_labels(release, chosen)
    levels = breakdowns(labels, by) if labels else {}
    recipe = find_model(model, settings, seed, release.stream_names)
    refuse_changed_streams(release)
    provenance = plain_json(
        {
            "model": recipe.name,
            "code": recipe.code,
            "settings": recipe.settings,
            "seed": seed,
            "release": {"name": release.manifest.name, "recordings": sha256(release.root / RECORDINGS)},
            "task": {"name": chosen.name, "digest": chosen.digest, "classes": chosen.classes},
            "synthetic": release.manifest.synthetic,
            "versions": versions("numpy", "scipy", "scikit-learn"),
        }
    )

    folder, optional = Path(out), [VALIDATION, *Report.file_names()]
    with output_folder(folder, "run", (PROVENANCE, PREDICTIONS, MODELS, *optional)):
        kept = Progress(folder, resume_key(provenance, recipe.settings))
        done, reused = Fitting(recipe, release, chosen, kept, len(folds) == 1, jobs, progress).fit(folds)
        predictions = pooled(chosen, [each.predictions(chosen.classes) for each in done])
        report = (
            Report(
                evaluate(predictions, labels, ScoreSettings(), draws),
                levels,
                (release, chosen),
                folder.resolve(),
            )
            if labels
            else None
        )
        fitted = {
            "fitted": [each.description for each in done],
            "models": [each.model_checksum for each in done],
        }
        files = {
            **dict.fromkeys(optional),
            **(report.files(f"{recipe.name} on {release.manifest.name}") if report else {}),
            VALIDATION: done[0].validation,
            PREDICTIONS: predictions.to_csv(),
            PROVENANCE: document_text(provenance | fitted),
        }
        kept.publish(done, files)
    page = folder / f"{Report.kind}.html" if report else None
    notes = dict.fromkeys(str(note) for each in done for note in each.description.get("notes", ()))
    if reused:
        notes[
            f"{reused} of {len(folds)} folds come from a run that was cut short. Run again to fit all anew."
        ] = None
    return Run(report, folder / PREDICTIONS, page, tuple(notes))
