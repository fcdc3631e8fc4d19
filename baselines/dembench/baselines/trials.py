"""The runs that a paper's experiments are made of: each fitted once, and kept under the output folder."""

import io
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from dembench.baselines.findings import FIGURES, Findings
from dembench.benchmark.comparing import compare
from dembench.benchmark.evaluation import evaluate
from dembench.benchmark.reporting.comparison import Comparison
from dembench.benchmark.reporting.report import Report
from dembench.benchmark.running.fitting import Fitting
from dembench.benchmark.running.folds import checked_folds, pooled
from dembench.benchmark.running.models import find_model
from dembench.benchmark.running.saving import Finished, Progress, resume_key
from dembench.benchmark.scoring import checked_draws
from dembench.benchmark.settings import RESAMPLES, ScoreSettings
from dembench.core.committing import commit
from dembench.core.errors import InputError
from dembench.core.files import PathLike, sha256
from dembench.core.folders import WORK_FOLDER, output_folder
from dembench.core.integrity import refuse_changed_streams
from dembench.core.labels import task_labels
from dembench.core.model import Model
from dembench.core.predictions import Predictions
from dembench.core.release import RECORDINGS, Release
from dembench.core.stored import note_text, plain_json, read_note, versions
from dembench.core.task import Task

_PREDICTIONS = "predictions"
_WRITTEN = f"{WORK_FOLDER}/written.json"


@dataclass(frozen=True)
class _Written:
    names: list[str]


@dataclass(frozen=True, eq=False)
class Trial:
    """One model with one set of settings, on every fold of a task."""

    study: Study
    task: Task
    settings: dict[str, Any]  # all of them, defaults included
    folds: tuple[Finished, ...]
    model_files: tuple[Path, ...]

    def model(self, fold: int = 0) -> Model:
        """The model that was fitted on a fold, for a look inside it."""
        if self.folds[fold].model_checksum is None:
            raise InputError(f"The model of fold {fold} was not saved. {' '.join(self.notes)}")
        model: Model = pickle.loads(self.model_files[fold].read_bytes())
        return model

    @cached_property
    def test(self) -> Predictions:
        return pooled(self.task, [fold.predictions(self.task.classes) for fold in self.folds])

    @cached_property
    def validation(self) -> list[Predictions | None]:
        """For each fold, as one fold's validation set is another's test set. None where it is empty."""

        def read(text: str) -> Predictions:
            table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
            scores = table[[f"p_{name}" for name in self.task.classes]].to_numpy(np.float64)
            decided = table["prediction"].map(self.task.classes.index) if "prediction" in table else None
            decisions = None if decided is None else decided.to_numpy(np.intp)
            return Predictions(table["id"].tolist(), self.task.classes, scores, True, decisions)

        return [read(fold.validation) if fold.validation else None for fold in self.folds]

    @cached_property
    def validation_aurocs(self) -> list[float | None]:
        """For each fold. None where its validation set lacks a class."""

        def auroc(found: Predictions) -> float | None:
            kept, classes = self.study.release.kept, self.task.classes
            truth = np.array([self.task.label_map[kept[key].label] for key in found.ids])
            if set(truth) != set(classes):
                return None
            each = [roc_auc_score(truth == name, found.scores[:, at]) for at, name in enumerate(classes)]
            return float(np.mean(each))

        return [None if found is None else auroc(found) for found in self.validation]

    @cached_property
    def report(self) -> Report:
        """On the test predictions."""
        origin = self.study.release, self.task
        return Report(
            evaluate(self.test, task_labels(*origin), ScoreSettings(), self.study.draws), {}, origin
        )

    @property
    def descriptions(self) -> list[dict[str, Any]]:
        """What the model said of itself on each fold."""
        return [fold.description for fold in self.folds]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(str(note) for each in self.descriptions for note in each.get("notes", ())))


class Study:
    """A release, an output folder, and the trials run there. `open_study` makes one."""

    def __init__(
        self, release: Release, out: Path, task: str | None, seed: int, jobs: int | None, progress: bool
    ) -> None:
        self.release, self.out, self.task = release, out, release.task(task)
        self.seed, self.jobs, self.progress = seed, jobs, progress
        self.draws = checked_draws(RESAMPLES, seed, jobs)
        task_labels(release, self.task)  # refuses withheld labels before anything is fitted
        refuse_changed_streams(release)

    @property
    def synthetic(self) -> bool:
        return self.release.manifest.synthetic

    def trial(
        self,
        model: object,
        settings: Mapping[str, Any] | None = None,
        *,
        task: Task | str | None = None,
        seed: int | None = None,
    ) -> Trial:
        """Fit a model, as `run` would, on the folds that no earlier call has finished.

        `task` and `seed` default to the study's. A `Task` need not be one of the release's own.
        """
        chosen = self.release.task(task) if isinstance(task, str) else task or self.task
        folds = checked_folds(self.release, chosen)
        recipe = find_model(model, settings, self.seed if seed is None else seed, self.release.stream_names)
        inputs = sha256(self.release.root / RECORDINGS), self.release.manifest.checksums, chosen.digest
        code = recipe.name, recipe.code, versions("numpy", "scipy", "scikit-learn")
        values = plain_json(recipe.settings)
        key = resume_key((inputs, code), recipe.settings)
        kept = Progress(self.out / WORK_FOLDER / "trials" / key[:24], key)
        done, _ = Fitting(recipe, self.release, chosen, kept, True, self.jobs, self.progress).fit(folds)
        return Trial(self, chosen, values, tuple(done), tuple(map(kept.model_file, range(len(folds)))))

    def best_on_validation(self, trials: Sequence[Trial]) -> tuple[Trial, list[int]]:
        """In each fold, the trial with the highest validation AUROC there, and which that was.

        Ties go to the earliest, so put the default first. The result has the first fold's settings.
        """
        aurocs = np.array([trial.validation_aurocs for trial in trials], dtype=float)
        if np.isnan(aurocs).any():
            raise InputError(
                f"Task {trials[0].task.name} lacks a class in a validation set, so nothing can be chosen "
                "there. Choose another with --task."
            )
        best: list[int] = aurocs.round(12).argmax(axis=0).tolist()
        folds = tuple(trials[at].folds[fold] for fold, at in enumerate(best))
        files = tuple(trials[at].model_files[fold] for fold, at in enumerate(best))
        return Trial(self, trials[0].task, trials[best[0]].settings, folds, files), best

    def compare(self, trials: Mapping[str, Trial]) -> Comparison:
        """Paired tests on the test predictions of trials on one of the release's own tasks."""
        tables = {
            name: pd.read_csv(io.StringIO(trial.test.to_csv()), dtype=str, keep_default_na=False)
            for name, trial in trials.items()
        }
        task = next(iter(trials.values())).task.name
        return compare(tables, self.release, seed=self.seed, task=task, jobs=self.jobs)

    def finish(self, findings: Findings, predictions: Mapping[str, Trial] | None = None) -> Findings:
        """Write the findings, and these trials' test predictions as `predictions/NAME.csv`."""
        tables = {
            f"{_PREDICTIONS}/{name}.csv": trial.test.to_csv() for name, trial in (predictions or {}).items()
        }
        files = {**tables, **findings.files()}
        # Those of earlier findings that these lack would pass for a part of them.
        earlier = read_note(self.out / _WRITTEN, _Written)
        written = note_text({"names": list(files)})
        commit(self.out, {**dict.fromkeys(earlier.names if earlier else ()), _WRITTEN: written, **files})
        return findings


@contextmanager
def open_study(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Iterator[Study]:
    """Hold `out` for a paper's experiments. End the block with `return study.finish(Findings(...))`."""
    opened = Release.open(release)
    study = Study(opened, Path(out), task, seed, jobs, progress)
    with output_folder(study.out, Findings.kind, [*Findings.file_names(), FIGURES, _PREDICTIONS]):
        yield study
