"""`preprocess`: give each scan of a release a `preprocessed` stream, or a reason why it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dembench.core.errors import InputError
from dembench.core.extras import needing_extras
from dembench.core.files import PathLike
from dembench.core.folders import output_folder
from dembench.core.model import Case
from dembench.core.release import Recording, Release
from dembench.core.settings import check_settings
from dembench.core.stream import MOVED
from dembench.curation.mri.finished import on_paper_grid
from dembench.curation.mri.jobs import finished_job, functional_job, structural_job
from dembench.curation.mri.recording import cleared, made_file, record, remove_damaged
from dembench.curation.mri.scans import Job
from dembench.curation.mri.settings import PreprocessSettings
from dembench.curation.mri.template import Template, candidates, choose_template, never_held_out
from dembench.curation.mri.workers import Workers
from dembench.curation.reasons import Refusal
from dembench.curation.releasing.writing import RELEASE_NAMES

type Outcomes = dict[str, Path | Refusal]  # by recording

_MISSING = Refusal("scan_unreadable", "Its file is missing from the data folder. Restore it.")
_NO_T1 = Refusal(
    "no_anatomy", "There is no T1 of this person to register it through. Add one, and import again."
)


def preprocess(
    release: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Release:
    """Preprocess every T1 and fMRI scan. What an earlier run finished is kept, and failures are retried."""
    chosen = check_settings(PreprocessSettings, settings)
    root = Release.open(release).root
    with output_folder(root, "release", RELEASE_NAMES), needing_extras("Preprocessing raw scans"):
        opened = Release.open(root.resolve())  # workers change folder
        rows = _scans(opened)
        remove_damaged(opened)
        workers = Workers(opened.root, jobs, progress)
        outcomes: Outcomes = {row.id: _MISSING for row in rows if not _present(opened.case(row), "volume")}
        outcomes |= _finished(opened, [row for row in rows if row.id not in outcomes], chosen, workers)
        raw = [row for row in rows if row.id not in outcomes]
        template, warped = _structural(opened, [row for row in raw if not _is_series(row)], chosen, workers)
        outcomes |= warped | _functional(opened, [row for row in raw if _is_series(row)], chosen, workers)
        record(opened, outcomes, chosen, template)
    return Release.open(root)


def _scans(release: Release) -> list[Recording]:
    """Those that nothing but an earlier `preprocess` excludes."""
    rows = [
        row
        for row in map(cleared, release.recordings)
        if not row.excluded and "volume" in row.streams and row.attributes.get("modality") in ("T1", "fMRI")
    ]
    if not rows:
        raise InputError(
            f"{release.root} keeps no T1 or fMRI scans. "
            "Make a release with `dembench import adni` or `dembench import bids`."
        )
    if not any(_present(release.case(row), "volume") for row in rows):
        raise InputError(f"None of the scans of {release.root} is in {release.data}. {MOVED}")
    return rows


def _finished(
    release: Release, rows: Sequence[Recording], settings: PreprocessSettings, workers: Workers
) -> Outcomes:
    """Only of the scans that need no preprocessing."""
    checked = settings.finished == "auto"
    jobs = [
        finished_job(release.case(row), series=_is_series(row), checked=checked)
        for row in rows
        if settings.finished == "all"
        or (checked and on_paper_grid(release.case(row), series=_is_series(row)))
    ]
    return _run(jobs, workers, "Finished")


def _structural(
    release: Release, rows: Sequence[Recording], settings: PreprocessSettings, workers: Workers
) -> tuple[Template, Outcomes]:
    tasks = [release.task(name, checked=False) for name in release.manifest.tasks]
    allowed = {row.id for row in never_held_out(release.recordings, tasks)}
    waiting = [release.case(row) for row in candidates(row for row in rows if row.id in allowed)]
    template = choose_template(waiting, settings, workers)
    jobs = [structural_job(release.case(row), template, settings) for row in rows]
    if not all(made_file(job.case, job.name) for job in jobs):
        template.build(workers)
    return template, _run(jobs, workers, "T1")


def _functional(
    release: Release, rows: Sequence[Recording], settings: PreprocessSettings, workers: Workers
) -> Outcomes:
    # A T1 is analysed once, under its own recording if it has one.
    owners = {
        row.streams[name].path: row.id
        for name in ("anatomy", "volume")
        for row in release.recordings
        if name in row.streams
    }
    outcomes: Outcomes = {}
    jobs = []
    for row in rows:
        case = release.case(row)
        if _present(case, "anatomy"):
            file = row.streams["anatomy"]
            jobs.append(
                functional_job(case, replace(case, id=owners[file.path], streams={"volume": file}), settings)
            )
        else:
            outcomes[row.id] = _NO_T1
    return outcomes | _run(jobs, workers, "fMRI")


def _run(jobs: Sequence[Job], workers: Workers, title: str) -> Outcomes:
    waiting = [job for job in jobs if not made_file(job.case, job.name)]
    results = zip(waiting, workers.map(Job.run, waiting, title), strict=True)
    failed: Outcomes = {job.case.id: result for job, result in results if isinstance(result, Refusal)}
    return {job.case.id: file for job in jobs if (file := made_file(job.case, job.name))} | failed


def _present(case: Case, stream: str) -> bool:
    try:
        return case.path(stream).exists()
    except InputError:
        return False


def _is_series(row: Recording) -> bool:
    return row.attributes["modality"] == "fMRI"
