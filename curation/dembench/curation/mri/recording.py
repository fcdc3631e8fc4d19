"""Putting what `preprocess` made into the release's rows and its streams folder."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dembench.core.model import Case
from dembench.core.release import STREAMS, Recording, Release
from dembench.core.stream import StreamFile
from dembench.curation.mri.faults import CODES
from dembench.curation.mri.nifti import read_figures
from dembench.curation.mri.places import SCAN_PREFIX, UNPLACED
from dembench.curation.mri.quality import FIGURES, judge
from dembench.curation.mri.settings import PreprocessSettings, QualitySettings
from dembench.curation.mri.template import Template
from dembench.curation.reasons import Refusal
from dembench.curation.releasing.updating import pictures_folder, update_release

STREAM = "preprocessed"


def cleared(row: Recording) -> Recording:
    """The row as it was before any `preprocess`."""
    others = [at for at, code in enumerate(row.excluded) if code not in CODES]
    return replace(
        row,
        excluded=tuple(row.excluded[at] for at in others),
        explanations=tuple(text for at, text in enumerate(row.explanations) if at in others),
        evidence={code: found for code, found in row.evidence.items() if code not in CODES},
        measured={name: value for name, value in row.measured.items() if name not in FIGURES},
        streams={name: file for name, file in row.streams.items() if name != STREAM},
    )


def record(
    release: Release,
    outcomes: Mapping[str, Path | Refusal],
    settings: PreprocessSettings,
    template: Template,
) -> None:
    """Old files go last, so that the release is whole whenever this is interrupted."""
    rows = [
        _with(row, outcomes[row.id], release.root, settings.quality) if row.id in outcomes else row
        for row in map(cleared, release.recordings)
    ]
    members = [case.id for case in template.members]
    update_release(
        release, rows, settings={"preprocess": settings.model_dump(mode="json")}, learnt_from=members
    )
    used = {release.root / row.streams[STREAM].path for row in rows if STREAM in row.streams}
    for path in _scan_files(release.root) - used:
        path.unlink()
    shutil.rmtree(release.root / UNPLACED, ignore_errors=True)


def made_file(case: Case, name: str) -> Path | None:
    """The scan of that name, if this run or an earlier one finished it."""
    places = (case.root / folder / name for folder in (UNPLACED, STREAMS))
    return next(filter(Path.is_file, places), None) if pictures_folder(case.root, case.id).is_dir() else None


def remove_damaged(release: Release) -> None:
    """So that they are made again."""
    names = {path.relative_to(release.root).as_posix() for path in _scan_files(release.root)}
    for name in release.damaged(sorted(names & release.manifest.checksums.keys())):
        (release.root / name).unlink()


def _with(row: Recording, outcome: Path | Refusal, root: Path, limits: QualitySettings) -> Recording:
    """A scan that fails a limit keeps its file, to be looked at, and to come back if the limit changes."""
    if isinstance(outcome, Refusal):
        refusals = [outcome]
    else:
        (root / STREAMS).mkdir(exist_ok=True)
        figures = read_figures(outcome.replace(root / STREAMS / outcome.name))
        file = StreamFile(f"{STREAMS}/{outcome.name}", format="nifti")
        row = replace(row, measured=row.measured | figures, streams=row.streams | {STREAM: file})
        refusals = judge(figures, limits)
    return replace(
        row,
        excluded=tuple(each.code for each in refusals),
        explanations=tuple(each.explanation for each in refusals),
        evidence=row.evidence | {each.code: each.evidence for each in refusals if each.evidence},
    )


def _scan_files(root: Path) -> set[Path]:
    return set((root / STREAMS).glob(f"{SCAN_PREFIX}*.nii"))
