"""`paper icare`: the paper's tables and figures for a release."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from dembench.baselines.findings import Findings
from dembench.baselines.icare.analyses.engagement import agreement_section, engagement_section, rating_section
from dembench.baselines.icare.analyses.prediction import prediction_section
from dembench.baselines.icare.analyses.reliance import ImportanceSettings, importance_section
from dembench.baselines.icare.extraction.weights import WEIGHTS_SETTINGS, find_weights
from dembench.baselines.section import Section, findings_of
from dembench.baselines.trials import Trial, open_study
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.release import Release
from dembench.core.settings import Settings, check_settings, nested

_PAPERS_TASK = "liking-by-session"


class _Analyses(Settings):
    importance: ImportanceSettings = ImportanceSettings()


def icare_paper(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Findings:
    """Fit `icare-cnn-lstm` with these settings, apart from those under `importance`, and analyse it.

    Without a `task`, it runs the release's default and then, if there are any, the paper's folds by session.
    """
    of_model = nested(settings)
    importance = check_settings(_Analyses, {"importance": of_model.pop("importance", {})}).importance
    with open_study(release, out, task=task, seed=seed, jobs=jobs, progress=progress) as study:
        names = [study.task.name]
        if task is None and _PAPERS_TASK in study.release.manifest.tasks:
            names.append(_PAPERS_TASK)
        trials = {name: study.trial("icare-cnn-lstm", of_model, task=name) for name in names}
        for trial in trials.values():
            refuse_changed_weights(trial)
        main, rows = trials[study.task.name], list(study.release.kept.values())
        sections = [
            Section(notes=[note for trial in trials.values() for note in trial.notes]),
            *map(prediction_section, trials.values()),
            importance_section(main, importance),
            rating_section(rows),
            agreement_section(rows),
            engagement_section(rows, seed),
            Section(data={"settings": main.settings | {"importance": importance.model_dump()}}),
        ]
        findings = findings_of(
            f"Predicting activation liking on {study.release.manifest.name}",
            sections,
            method=(
                f"A CNN-LSTM after Steinert et al. (2022) read {features_read(main)} in segments of "
                f"{main.settings['segment_seconds']:g} s, scaled from 0 to 1 by each fold's training set. "
                "Segments decide by majority vote. Intervals are 95% and count people. A p-value by "
                "activation treats one person's activations as independent, as the paper does, and can be "
                "too small. For permutation importance, a feature was taken from another test segment, with "
                f"Gaussian noise of deviation {importance.noise:g}, and the loss is the segments' "
                "cross-entropy, summed over folds."
            ),
            synthetic=study.synthetic,
        )
        return study.finish(findings, trials)


def refuse_changed_weights(trial: Trial) -> None:
    """Finished fits are found by their settings, which hold a weights file's name and not its content."""
    for fold in trial.descriptions:
        for layer, fitted in fold["weights"].items():
            name = trial.settings[WEIGHTS_SETTINGS[layer]]
            if find_weights(name).sha256 != fitted["sha256"]:
                raise InputError(
                    f"{name} has changed since the output folder was made. Restore it, or name a new --out."
                )


def features_read(trial: Trial) -> str:
    """Each set with its source, which every fold chooses from its own training set."""
    sources = defaultdict(set)
    for fold in trial.descriptions:
        for name, each in fold["features"].items():
            sources[name].add(each["source"])
    return ", ".join(
        f"{name} ({' or '.join(sorted(found))}{', by fold' * (len(found) > 1)})"
        for name, found in sources.items()
    )
