"""`run`: fit a model on a release, predict its test split, and score that."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dembench.benchmark.models import model_factory
from dembench.benchmark.report import PROVENANCE, REPORT_HTML, REPORT_JSON, Report, write_report
from dembench.benchmark.scoring import build_report, check_seed
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike, sha256, write_text
from dembench.core.folders import output_folder
from dembench.core.labels import task_labels
from dembench.core.model import LabelledCases, Model
from dembench.core.predictions import PREDICTIONS, Predictions
from dembench.core.progress import progress_bar
from dembench.core.release import RECORDINGS, Release
from dembench.core.stored import versions, write_document
from dembench.core.task import ROLES, Role, Task, refuse_leakage


@dataclass(frozen=True)
class Run:
    report: Report | None  # None, as is the page, where the test labels are withheld
    predictions: Path
    page: Path | None
    notes: tuple[str, ...]  # what the model wants its user to know


def run(
    release: PathLike | Release,
    model: str,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Run:
    """Run `model`, a name from `available_models()` or `module:Class`, and write the results to `out`."""
    check_seed(seed)
    release = release if isinstance(release, Release) else Release.open(release)
    chosen = release.task(task)
    folds = _checked_folds(release, chosen)
    labels = None if release.manifest.labels_withheld else task_labels(release, chosen)
    new_model, values = model_factory(model, settings, seed)

    folder = Path(out)
    with output_folder(folder, "run", (PROVENANCE, PREDICTIONS, REPORT_JSON, REPORT_HTML)):
        parts, fitted = [], []
        with progress_bar("Fitting", len(folds), show=progress) as advance:
            for fold in folds:
                train, validation = (_labelled(release, chosen, fold[role]) for role in ROLES[:2])
                try:
                    instance = new_model()
                    instance.fit(train, validation)
                    parts.append(_predict(model, instance, release, chosen, fold["test"]))
                except OSError as error:  # the model's own, so its author needs the traceback
                    raise RuntimeError(f"{model} failed") from error
                fitted.append(_description(model, instance))
                advance()
        predictions = _pooled(parts)
        report = build_report(predictions, labels, seed=seed) if labels else None
        provenance = {
            "model": model,
            "settings": values,
            "seed": seed,
            "release": {
                "name": release.manifest.name,
                "recordings": sha256(release.root / RECORDINGS),
            },
            "task": {"name": chosen.name, "digest": chosen.digest, "classes": chosen.classes},
            "synthetic": release.manifest.synthetic,
            "fitted": fitted,
            "versions": versions("numpy", "scipy", "scikit-learn"),
        }
        write_text(folder / PREDICTIONS, predictions.to_csv())
        for name in (REPORT_JSON, REPORT_HTML):
            (folder / name).unlink(missing_ok=True)
        page = write_report(report, folder, f"{model} on {release.manifest.name}") if report else None
        write_document(folder / PROVENANCE, _as_json(provenance))
    return Run(
        report,
        folder / PREDICTIONS,
        page,
        tuple(str(note) for fold in fitted for note in fold.get("notes", ())),
    )


def _checked_folds(release: Release, task: Task) -> list[dict[Role, list[str]]]:
    """Files can be edited after curation, so the split is checked again before every run."""
    kept, folds, place = release.kept, task.folds(), f"Task {task.name} of {release.root}"
    for fold in folds:
        rows = [(kept[key], role) for role in ROLES for key in fold[role]]
        fix = "Run `dembench curate` again."
        refuse_leakage(((row.subject, row.subject, role) for row, role in rows), place, fix)
        refuse_leakage(((row.group, row.subject, role) for row, role in rows), place, fix)
        if lacking := set(task.classes) - {task.label_map[kept[key].label] for key in fold["train"]}:
            raise InputError(
                f"{place} has no training recording of {examples(sorted(lacking))}. Add subjects."
            )
    if twice := [
        key for key, count in Counter(key for fold in folds for key in fold["test"]).items() if count > 1
    ]:
        raise InputError(f"{place} tests {examples(twice)} more than once, which would count people twice.")
    return folds


def _labelled(release: Release, task: Task, ids: Sequence[str]) -> LabelledCases:
    kept = release.kept
    rows = [kept[key] for key in ids]
    labels = np.array([task.classes.index(task.label_map[row.label]) for row in rows], dtype=np.intp)
    return LabelledCases(
        [release.case(row) for row in rows], labels, [row.group for row in rows], task.classes
    )


def _predict(name: str, model: Model, release: Release, task: Task, ids: Sequence[str]) -> Predictions:
    kept = release.kept
    cases = [release.case(kept[key]) for key in ids]
    shape = len(cases), len(task.classes)
    scores = np.asarray(model.predict_proba(cases), dtype=np.float64)
    if scores.shape != shape:
        raise InputError(
            f"{name}.predict_proba returned shape {scores.shape}. Expected (cases, classes), {shape}."
        )
    proper = (scores >= 0).all(axis=1) & np.isclose(scores.sum(axis=1), 1, atol=1e-4)
    if not proper.all():
        bad = examples(key for key, good in zip(ids, proper, strict=True) if not good)
        raise InputError(
            f"{name}.predict_proba must return probabilities that sum to 1, and did not for {bad}."
        )
    decided = None
    if hasattr(model, "predict"):
        decided = np.asarray(model.predict(cases))
        if decided.shape != shape[:1] or not np.isin(decided, range(shape[1])).all():
            raise InputError(
                f"{name}.predict must return one class index, from 0 to {shape[1] - 1}, for each case."
            )
        decided = decided.astype(np.intp)
    return Predictions(ids, task.classes, scores.clip(max=1), True, decided)


def _description(name: str, model: Model) -> dict[str, Any]:
    described = model.describe() if hasattr(model, "describe") else {}
    if not isinstance(described, dict) or not isinstance(described.get("notes", []), list | tuple):
        raise InputError(f"{name}.describe must return a dict, in which any notes are a list of sentences.")
    return described


def _pooled(parts: Sequence[Predictions]) -> Predictions:
    """Every fold's predictions, in the order of their ids."""
    ids = [key for part in parts for key in part.ids]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    decisions = [part.decided for part in parts if part.decided is not None]
    scores = np.concatenate([part.scores for part in parts])[order]
    return Predictions(
        sorted(ids), parts[0].classes, scores, True, np.concatenate(decisions)[order] if decisions else None
    )


def _as_json(record: dict[str, Any]) -> dict[str, Any]:
    """A model's settings and description can hold anything, and must not cost it a finished run."""
    text = json.dumps(
        record,
        skipkeys=True,
        default=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value),
    )
    return dict(json.loads(text, parse_constant=str))
