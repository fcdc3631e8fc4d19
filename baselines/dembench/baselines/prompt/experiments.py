"""`paper prompt`: the paper's tables and figures, on any release with a stream that its models read."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from dembench.baselines.action_units import INTENSITIES, OPENFACE
from dembench.baselines.charts import Chart
from dembench.baselines.findings import Findings
from dembench.baselines.prompt import figures, tables
from dembench.baselines.prompt.extraction import Extraction
from dembench.baselines.prompt.features import unit_statistics
from dembench.baselines.prompt.paper_settings import planned_runs
from dembench.baselines.prompt.votes import Votes
from dembench.baselines.trials import Study, Trial, open_study
from dembench.benchmark.auditing.auditor import audit
from dembench.benchmark.reporting.tables import Table
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.release import Release

_STREAMS = {"mesh-lstm": ("landmarks",), "hog-lstm": ("hog", "video"), "au-svm": (OPENFACE, "landmarks")}
_LEAVE_ONE_OUT = "loso"


def prompt_paper(
    release: PathLike | Release,
    out: PathLike,
    *,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Findings:
    """Run the three models in the paper's variants. A second call reuses every finished fit.

    Without a `task`, au-svm leaves one subject out if the release has that task. A key that starts with a
    model's name, as in `hog-lstm.epochs`, is a setting of that model alone.
    """
    planned = planned_runs(settings, seed)
    with open_study(release, out, task=task, seed=seed, jobs=jobs, progress=progress) as study:
        lacking = {name: why for name in planned if (why := _why_not(name, study))}
        if lacking.keys() == planned.keys():
            raise InputError(f"{' '.join(lacking.values())} Use a release of interviews, with two classes.")
        au_task = _LEAVE_ONE_OUT if not task and _LEAVE_ONE_OUT in study.release.manifest.tasks else None
        runs = {
            name: {
                _name(name, run): study.trial(name, run, task=au_task if name == "au-svm" else None)
                for run in each
            }
            for name, each in planned.items()
            if name not in lacking
        }
        trials = {name: trial for each in runs.values() for name, trial in each.items()}
        files = {name.replace(", ", "-").replace(" ", "-").lower(): each for name, each in trials.items()}
        return study.finish(_findings(study, runs, list(lacking.values())), files)


def _why_not(model: str, study: Study) -> str:
    if not set(_STREAMS[model]) & set(study.release.stream_names):
        return f"{model} was left out, as the release has no {' or '.join(_STREAMS[model])} stream."
    return "au-svm was left out, as it needs two classes." * (
        model == "au-svm" and len(study.task.classes) > 2
    )


def _name(model: str, run: Mapping[str, Any]) -> str:
    if model == "mesh-lstm":
        return f"Mesh, {run['components']} components" if run["components"] else "Mesh, no PCA"
    frames = f"{run['frames'] or 'all'} frame{'s' * (run['frames'] != 1)}"
    return f"HOG, {frames}" if model == "hog-lstm" else f"{run['units']} AUs, {frames}"


def _findings(study: Study, runs: Mapping[str, dict[str, Trial]], notes: list[str]) -> Findings:
    mesh, hog, units = (runs.get(name, {}) for name in _STREAMS)
    every, mains = mesh | hog | units, dict(list(each.items())[-1] for each in runs.values())
    data: dict[str, Any] = {name: _plain(trial) for name, trial in every.items()}
    summary = [f"{name}: {trial.report.summary[0]}" for name, trial in mains.items()]
    listed: list[Table] = []
    charts: list[Chart] = []
    if mesh:
        reduced = [trial for trial in mesh.values() if trial.settings["components"]]
        listed += [*map(tables.explained_variance, reduced[-1:]), tables.results("The face mesh", mesh)]
    if hog:
        by_frames = {trial.settings["frames"]: trial for trial in hog.values()}
        listed.append(tables.results("Table 2. HOG, by the number of frames", hog))
        charts.append(figures.hog_frames(by_frames))
        if 1 in by_frames and (still := by_frames[1].report.metrics["auroc"]).low > 0.5:
            summary.append(
                f"One frame of HOG is enough for an AUROC of {still}. It shows no movement, so the model "
                "reads how people look, or how they were lit and filmed."
            )
    if units:
        listed.append(tables.results("Table 3. Action units, with everything chosen inside the folds", units))
        for unit in ("recording", "subject"):
            found = {
                name: Votes.of(each, by_subject=unit == "subject").results() for name, each in units.items()
            }
            listed.append(tables.thresholds(unit, found))
            for name, each in found.items():
                data[name][f"votes_by_{unit}"] = each
        if fewer := {name: each for name, each in units.items() if each.settings["units"] < len(INTENSITIES)}:
            listed.append(tables.chosen_units(fewer, [name.removesuffix("_r") for name in INTENSITIES]))
        name, main = list(units.items())[-1]
        charts += [_unit_chart(main), figures.thresholds(name, Votes.of(main, by_subject=False))]
    if mesh or hog:
        charts.append(figures.learning(mesh | hog))
    tasks = ", ".join(trial.task.name for trial in mains.values())
    listed += [tables.results(f"Table 4. The feature types (tasks: {tasks})", mains), tables.sizes(mains)]
    try:
        audited = audit(study.release, task=study.task.name, seed=study.seed, card=False, jobs=study.jobs)
        summary.append(f"Audit: {audited.verdict}")
    except InputError as error:  # too few people
        audited, notes = None, [*notes, f"There is no audit. {error}"]
    return Findings(
        f"Face features on {study.release.manifest.name}",
        summary=summary,
        method=(
            "The experiments follow 'Detecting Dementia from Face-Related Features with Automated "
            "Computational Methods'. Principal components, scalings, epochs, action units and thresholds "
            "come from training and validation recordings alone, except in the columns marked optimistic. "
            f"{next(iter(mains.values())).report.method}"
        ),
        tables=listed,
        charts=charts,
        data={"models": data, "audit": audited and asdict(audited), "seed": study.seed},
        notes=[*notes, *(note for trial in every.values() for note in trial.notes)],
        synthetic=study.synthetic,
    )


def _plain(trial: Trial) -> dict[str, Any]:
    metrics = {name: asdict(estimate) for name, estimate in trial.report.metrics.items()}
    return {"task": trial.task.name, "settings": trial.settings, "metrics": metrics}


def _unit_chart(trial: Trial) -> Chart:
    release, task = trial.study.release, trial.task
    source = OPENFACE if trial.descriptions[0]["stream"] == OPENFACE else "landmarks"
    extraction = Extraction(unit_statistics, source, (trial.settings["frames"],))
    found: dict[str, dict[str, list[Floats]]] = {name: defaultdict(list) for name in task.classes}
    for row in (release.kept[key] for key in sorted({each.id for each in task.assignments})):
        with suppress(InputError):  # the model's notes name it
            if arrays := extraction.read(release.case(row)):
                found[task.label_map[row.label]][row.subject].extend(arrays["segments"])
    return figures.unit_differences(
        {name: [np.mean(each, axis=0) for each in people.values()] for name, people in found.items()}
    )
