"""`curate`: from a clip list to a release."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dembench.core.classes import order_classes
from dembench.core.errors import InputError
from dembench.core.files import PathLike, sha256, text_sha256
from dembench.core.folders import output_folder
from dembench.core.release import MANIFEST, Manifest, Recording, Release
from dembench.core.settings import check_settings
from dembench.core.stored import versions
from dembench.core.stream import StreamFile
from dembench.core.task import Assignment, Task
from dembench.curation.building import build_rows, check_supplied_split
from dembench.curation.download.store import Downloads
from dembench.curation.earlier import Earlier
from dembench.curation.importing.media import sound_of
from dembench.curation.local import Local
from dembench.curation.marks import WITHDRAWN, add_withdrawn, footage_marks
from dembench.curation.measuring import Tracked, remove_unused
from dembench.curation.plan import Plan, make_plan
from dembench.curation.releasing.writing import RELEASE_NAMES, documents_intact, write_curated
from dembench.curation.settings import CurateSettings
from dembench.curation.sourcing import Sourced, source_clips
from dembench.curation.splits.placing import place

_TOOLS = "av", "ai-edge-litert", "opencv-python-headless"


def curate(
    clips: PathLike,
    out: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    decisions: PathLike | None = None,
    face_model: PathLike | None = None,
    previous: PathLike | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Release:
    """Download, gate, link and split the clips in a list. A rerun does only what changed.

    `previous` is an earlier version in another folder, whose splits and withdrawals carry over.
    """
    root, paths = Path(out), (Path(each) if each else None for each in (decisions, face_model, previous))
    plan = make_plan(Path(clips), root, check_settings(CurateSettings, settings), *paths)
    check_supplied_split(plan)
    with output_folder(root, "release", RELEASE_NAMES):
        earlier = Earlier.read(plan.folders, fresh=plan.settings.split.fresh)
        if earlier.last and earlier.last.manifest.origin:
            raise InputError(f"{root} is an imported release. Choose a new folder.")
        sourced = source_clips(plan.listed.clips, root, plan.settings, jobs=jobs, progress=progress)
        plan = _without_returned(plan, sourced, root)
        inputs = repr((plan, sourced, versions(*_TOOLS)))
        if not earlier.fresh and earlier.last and _is_built(earlier.last, inputs):
            return earlier.last
        release = _build(plan, sourced, earlier, jobs, progress)
        videos = {row.id: str(path) for row in release.recordings if (path := sourced[row.id].path)}
        decisions_file = str(plan.decisions_file) if plan.decisions_file else None
        Local(str(plan.list_path), decisions_file, plan.decisions, videos, _stamp(root, inputs)).write(root)
    return release


def _without_returned(plan: Plan, sourced: Mapping[str, Sourced], root: Path) -> Plan:
    """Only now can a withdrawn person's video be known under a new name. Its link is not followed again."""
    rest = plan.without_withdrawn(
        {key: s.result.content for key, s in sourced.items() if isinstance(s.result, Tracked)}
    )
    marks = set(plan.withdrawn)
    for link in {clip.link for clip in plan.listed.clips if clip.link} - {
        clip.link for clip in rest.listed.clips
    }:
        Downloads(root).remove(link)
        marks |= footage_marks(link.url, None, None, None)
    return replace(rest, withdrawn=sorted(marks))


def _build(
    plan: Plan, sourced: Mapping[str, Sourced], earlier: Earlier, jobs: int | None, progress: bool
) -> Release:
    root, withdrawn = plan.folders[0], set(plan.withdrawn)
    rows, ties = build_rows(plan, sourced, earlier, jobs=jobs, progress=progress)
    rows, placed = place(rows, plan.settings.split, earlier.placed, plan.balance)
    rows, checksums = earlier.with_kept_tracks(rows)
    if plan.settings.audio:
        rows = [_with_sound(row, sourced[row.id].path) for row in rows]
    results = (sourced[row.id].result for row in rows)
    checksums |= {result.file: result.checksums[0] for result in results if isinstance(result, Tracked)}
    tasks = _tasks(rows, plan.classes)
    manifest = Manifest(
        name=plan.settings.name or plan.list_path.stem,
        synthetic=plan.listed.synthetic,
        tasks=tuple(task.name for task in tasks),
        settings=plan.settings.model_dump(),
        versions=versions(*_TOOLS),
        checksums=checksums,
        face_model=plan.face_model.name if plan.face_model else None,
        face_note=plan.face_note,
        split_supplied=plan.listed.has_split,
        withdrawn=plan.offered - len(rows),
        audit=earlier.audit_of(rows),
        placed={mark: role for mark, role in placed.items() if mark not in withdrawn},
    )
    add_withdrawn(root / WITHDRAWN, withdrawn)
    earlier.hand_over_key(root)
    release = write_curated(root, manifest, rows, tasks, ties, plan.decisions)
    remove_unused(root, checksums)
    return release


def _with_sound(row: Recording, video: Path | None) -> Recording:
    """The sound stays in the video, so this stream works only on this machine, and is never published."""
    if row.excluded or video is None or not video.is_file():
        return row
    window = (row.start or 0, row.end or row.measured["seconds"] + (row.start or 0))
    file = StreamFile(str(video.resolve()), external=True, window=window)
    return replace(row, streams=row.streams | sound_of(video.parent, file))


def _stamp(root: Path, inputs: str) -> str:
    return text_sha256(inputs + sha256(root / MANIFEST))


def _is_built(release: Release, inputs: str) -> bool:
    return Local.read(release.root).built_from == _stamp(release.root, inputs) and documents_intact(release)


def _tasks(rows: Sequence[Recording], listed_classes: Sequence[str]) -> list[Task]:
    present = {row.label for row in rows if row.split}
    classes = tuple(name for name in listed_classes if name in present)
    if len(classes) < 2:
        return []
    if len(classes) < len(listed_classes):
        classes = order_classes(classes, None)
    assignments = tuple(Assignment(0, 0, row.id, row.split) for row in rows if row.split)
    return [Task("holdout", classes, {name: name for name in classes}, assignments)]
