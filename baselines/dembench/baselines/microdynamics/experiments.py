"""`paper microdynamics`: Table 1, Figures 3 to 7 and the sweeps, on any release with landmarks."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from dembench.baselines.findings import Findings
from dembench.baselines.microdynamics import figures
from dembench.baselines.microdynamics.paper_settings import MAIN, Sweeps, checked_settings
from dembench.baselines.microdynamics.signals import SignalSettings
from dembench.baselines.section import Section, findings_of
from dembench.baselines.trials import Study, Trial, open_study
from dembench.benchmark.reporting.tables import Table, shown, shown_p
from dembench.benchmark.reporting.wording import p_is, scoring_method
from dembench.benchmark.statistics.classical import holm
from dembench.benchmark.statistics.metrics import TITLES
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.progress import progress_bar
from dembench.core.release import Release


def microdynamics_paper(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Findings:
    """Compare the heads, drop each channel and sweep the settings. A second call reuses every finished fit.

    A key that starts with a model's name, as in `inceptiontime.epochs`, is a setting of that model alone.
    """
    chosen, models = checked_settings(settings, seed)
    with open_study(release, out, task=task, seed=seed, jobs=jobs, progress=progress) as study:
        trials = {name: study.trial(name, given) for name, given in _counted(models, "Models", progress)}
        channels = SignalSettings(prosody=chosen.prosody).channel_names
        sections = [
            Section(notes=[note for trial in trials.values() for note in trial.notes]),
            _comparison(study, trials),
            _ablation(study, trials[MAIN], models[MAIN], channels),
            _sweeps(study, trials[MAIN], models[MAIN], chosen.sweep),
            Section(data={"seed": seed, "task": study.task.name}),
        ]
        findings = findings_of(
            f"Facial micro-dynamics on {study.release.manifest.name}",
            sections,
            method=(
                f"The experiments follow Cenacchi et al. (2025), on task {study.task.name}. {MAIN} was "
                "named the main model beforehand. Each other model and each ablation was compared with it by "
                "swapping ranks on whole subjects or groups, and p-values were adjusted within each table by "
                f"Holm's method. Sweeps change one setting at a time. "
                f"{' '.join(scoring_method(trials[MAIN].report.evaluation))}"
            ),
            synthetic=study.synthetic,
        )
        return study.finish(findings, trials)


def _counted(
    settings: Mapping[Any, dict[str, Any]], title: str, show: bool
) -> Iterator[tuple[Any, dict[str, Any]]]:
    with progress_bar(title, len(settings), show=show) as advance:
        for item in settings.items():
            yield item
            advance()


def _against(study: Study, main: Trial, others: Mapping[str, Trial]) -> dict[str, dict[str, Any]]:
    """Each trial's AUROC less the main one's, with its paired test."""
    pairs = [study.compare({name: each, "main": main}).comparisons[0] for name, each in others.items()]
    adjusted = holm([pair.p_permutation for pair in pairs])
    return {
        pair.a: {"difference": pair.differences["auroc"], "p_permutation": pair.p_permutation, "p_holm": p}
        for pair, p in zip(pairs, adjusted, strict=True)
    }


def _tests_table(
    title: str, kind: str, trials: Mapping[str, Trial], tests: Mapping[str, dict[str, Any]]
) -> Table:
    rows = [
        [name, shown(trials[name].report.metrics["auroc"]), shown(test["difference"])]
        + [shown_p(test[p]) for p in ("p_permutation", "p_holm")]
        for name, test in tests.items()
    ]
    return Table(title, [kind, "AUROC", "Difference", "p", "Adjusted p"], rows)


def _plain(trial: Trial, test: Mapping[str, Any] | None = None) -> dict[str, Any]:
    metrics = {name: asdict(estimate) for name, estimate in trial.report.metrics.items()}
    against = {**test, "difference": asdict(test["difference"])} if test else None
    return {"metrics": metrics, "against_main": against, "settings": trial.settings}


def _comparison(study: Study, trials: Mapping[str, Trial]) -> Section:
    main, binary = trials[MAIN], len(study.task.classes) == 2
    tests = _against(study, main, {name: each for name, each in trials.items() if name != MAIN})
    metrics = "auroc", "average_precision", "f1" if binary else "f1_macro", "accuracy"
    rows = [
        [name, *(shown(each.report.metrics.get(metric)) for metric in metrics)]
        + ([shown(figures.threshold_used(each))] if binary else [])
        for name, each in trials.items()
    ]
    section = Section(data={"models": {name: _plain(each, tests.get(name)) for name, each in trials.items()}})
    section.tables = [
        Table(
            "Table 1. Test results, with 95% intervals",
            ["Model", *(TITLES[metric] for metric in metrics), *["Threshold"] * binary],
            rows,
        )
    ]
    section.summary = [
        f"{MAIN}: {main.report.summary[0]}",
        *(s for s in main.report.summary if s.startswith("Beware")),
    ]
    if tests:
        section.tables.append(_tests_table(f"Paired tests against {MAIN}", "Model", trials, tests))
        differing = [name for name, test in tests.items() if test["p_holm"] <= 0.05]
        section.summary.append(
            f"Its AUROC differs from that of {', '.join(differing)}."
            if differing
            else "These data cannot tell any other model from it by AUROC."
        )
    section.tables.append(_calibration(trials))
    section.charts = [*figures.curves(trials), figures.errors(MAIN, main)]
    if binary:
        section.charts.append(figures.thresholds(MAIN, main))
    else:
        section.notes.append("With more than two classes there is no threshold, and so no Figure 6.")
    return section


def _calibration(trials: Mapping[str, Trial]) -> Table:
    rows = [
        [name, shown(each.report.metrics["brier"]), shown(found.ece), shown(found.ece_floor)]
        for name, each in trials.items()
        if (found := each.report.calibration)
    ]
    return Table("Calibration", ["Model", "Brier score", "ECE", "ECE if calibrated"], rows)


def _ablation(study: Study, main: Trial, given: dict[str, Any], channels: tuple[str, ...]) -> Section:
    already = main.settings["without"]
    changes = {
        f"without {name}": {"prosody": False} if name == "prosody" else {"without": [*already, name]}
        for name in channels
        if name not in already
    }
    trials = {
        name: study.trial(MAIN, given | change)
        for name, change in _counted(changes, "Ablation", study.progress)
    }
    tests = _against(study, main, trials)
    worst = min(tests, key=lambda name: tests[name]["difference"].value)
    drop, p = -tests[worst]["difference"].value, tests[worst]["p_holm"]
    aurocs = {name: each.report.metrics["auroc"] for name, each in ({"all channels": main} | trials).items()}
    return Section(
        data={"ablation": {name: _plain(each, tests[name]) for name, each in trials.items()}},
        summary=[
            f"AUROC falls most {worst}, by {drop:.3f} (adjusted {p_is(p)})."
            if drop > 0
            else "No channel's removal lowers AUROC."
        ],
        tables=[_tests_table("Ablation of each channel", "Channels", trials, tests)],
        charts=[figures.ablation(MAIN, aurocs)],
    )


def _sweeps(study: Study, main: Trial, given: dict[str, Any], sweeps: Sweeps) -> Section:
    """Only the setting that validation chooses is scored on the test set."""
    changes = {(setting, value): {setting: value} for setting, values in sweeps for value in values}
    section, trials = Section(data={"sweeps": {}}), {"the defaults": main}
    if not changes:
        return section
    if None in main.validation_aurocs:
        section.notes.append("A validation set is empty or lacks a class, so there are no sweeps.")
        return section
    points: dict[str, list[tuple[object, float | None]]] = {}
    for (setting, value), change in _counted(changes, "Sweeps", study.progress):
        label, auroc = f"{value:g}" if isinstance(value, float | int) else value, None
        try:
            trials[f"{setting}={label}"] = found = study.trial(MAIN, given | change)
            auroc = float(np.mean(np.array(found.validation_aurocs, float)))
        except InputError as error:  # as when a window is longer than the clips
            section.notes.append(f"{setting}={label} could not be fitted. {str(error).partition('. ')[0]}.")
        points.setdefault(setting, []).append((label, auroc))
    best, which = study.best_on_validation(list(trials.values()))
    picked = [list(trials)[at] for at in which]
    rows = [[setting, str(value), shown(auroc)] for setting, each in points.items() for value, auroc in each]
    section.tables.append(Table("Sweeps", ["Setting", "Value", "Validation AUROC"], rows))
    section.charts.append(figures.sweeps(MAIN, points))
    section.summary.append(
        f"Validation chose {' or '.join(dict.fromkeys(picked))}{', fold by fold' * (len(picked) > 1)}, "
        f"with a test AUROC of {best.report.metrics['auroc']}."
    )
    section.data["sweeps"] = {
        "validation_auroc": points,
        "chosen": picked,
        "metrics": _plain(best)["metrics"],
    }
    return section
