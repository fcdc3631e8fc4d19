"""`curate`: from a clip list to a release."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dembench.core.classes import order_classes
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike, sha256, text_sha256
from dembench.core.folders import output_folder
from dembench.core.release import MANIFEST, Manifest, Recording, Release
from dembench.core.settings import check_settings
from dembench.core.stored import versions
from dembench.core.task import Assignment, Task
from dembench.curation.building import build_rows, check_supplied_split
from dembench.curation.clip_list import ClipList, read_clip_list
from dembench.curation.decisions import Decisions, find_decisions, read_decisions
from dembench.curation.download.store import Downloads
from dembench.curation.earlier import Earlier
from dembench.curation.identity.face_models import SFACE_FILE, FaceModel, default_model, named_model
from dembench.curation.local import Local
from dembench.curation.marks import WITHDRAWN, add_withdrawn, footage_marks, ledger_beside, read_withdrawn
from dembench.curation.measuring import Tracked, remove_unused
from dembench.curation.releasing.writing import RELEASE_NAMES, documents_intact, write_curated
from dembench.curation.settings import CurateSettings, IdentitySettings
from dembench.curation.sourcing import source_clips
from dembench.curation.splits.features import balanced_columns
from dembench.curation.splits.placing import place
from dembench.curation.withdrawn import without_withdrawn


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
    # What the list alone shows to be wrong stops the job before its long part.
    chosen, list_path, root = check_settings(CurateSettings, settings), Path(clips), Path(out)
    offered, local = read_clip_list(list_path), Local.read(root)
    last_used = Path(local.decisions_file) if local.decisions_file else None
    decisions_file = find_decisions(
        Path(decisions) if decisions else None, last_used, [list_path.parent, root]
    )
    decided = read_decisions(decisions_file, offered.clips) if decisions_file else Decisions()
    classes = order_classes((clip.label for clip in offered.clips), chosen.positive)
    balance = balanced_columns(chosen.split.balance, [clip.attributes for clip in offered.clips])
    folders = [root, *([Release.open(previous).root] if previous else [])]
    withdrawn = read_withdrawn(ledger_beside(list_path), *(folder / WITHDRAWN for folder in folders))
    known = Earlier.read(folders, fresh=True).subjects if withdrawn else set()
    listed = without_withdrawn(offered, decided, withdrawn, known, {})
    check_supplied_split(listed, decided := decided.within(listed), chosen)
    model, face_note = _face_model(listed, chosen.identity, Path(face_model) if face_model else None)

    with output_folder(root, "release", RELEASE_NAMES):
        earlier = Earlier.read(folders, fresh=chosen.split.fresh)
        sourced = source_clips(listed.clips, root, chosen, jobs=jobs, progress=progress)
        contents = {key: s.result.content for key, s in sourced.items() if isinstance(s.result, Tracked)}
        before, listed = listed, without_withdrawn(listed, decided, withdrawn, known, contents)
        decided = decided.within(listed)
        # Their video came back under another link, which is not to be downloaded again.
        returned = {clip.link for clip in before.clips if clip.link} - {clip.link for clip in listed.clips}
        for link in returned:
            Downloads(root).remove(link)
            withdrawn |= footage_marks(link.url, None, None, None)
        tools = versions("av", "ai-edge-litert", "opencv-python-headless")
        inputs = repr(
            (offered, chosen, decided, sourced, model, face_note, sorted(withdrawn), tools, previous)
        )
        if (
            not chosen.split.fresh
            and _is_built(root, inputs, local)
            and local.decisions_file == _text(decisions_file)
        ):
            return Release.open(root)

        rows, ties = build_rows(
            listed, sourced, decided, chosen, model, earlier, root, jobs=jobs, progress=progress
        )
        rows, placed = place(rows, chosen.split, earlier.placed, balance)
        rows, checksums = earlier.with_kept_tracks(rows)
        results = (sourced[row.id].result for row in rows)
        checksums |= {result.file: result.checksums[0] for result in results if isinstance(result, Tracked)}
        tasks = _tasks(rows, classes)
        manifest = Manifest(
            name=chosen.name or list_path.stem,
            synthetic=listed.synthetic,
            tasks=tuple(task.name for task in tasks),
            settings=chosen.model_dump(),
            versions=tools,
            checksums=checksums,
            face_model=model.name if model else None,
            face_note=face_note,
            split_supplied=listed.has_split,
            withdrawn=len(offered.clips) - len(listed.clips),
            audit=earlier.audit_of(rows),
            placed={mark: role for mark, role in placed.items() if mark not in withdrawn},
        )
        add_withdrawn(root / WITHDRAWN, withdrawn)
        earlier.hand_over_key(root)
        release = write_curated(root, manifest, rows, tasks, ties, decided)
        remove_unused(root, checksums)
        videos = {row.id: str(path) for row in rows if (path := sourced[row.id].path)}
        Local(_text(list_path), _text(decisions_file), decided, videos, _stamp(root, inputs)).write(root)
    return release


def _face_model(
    listed: ClipList, settings: IdentitySettings, file: Path | None
) -> tuple[FaceModel | None, str]:
    """The model, or else why faces are not compared."""
    unnamed = [] if settings.one_clip_per_person else [clip.id for clip in listed.clips if not clip.named]
    if file and not settings.faces:
        raise InputError("A face model was named, and identity.faces is false. Drop one of the two.")
    if file:
        return named_model(file), ""
    if not settings.faces:
        why = "the check was turned off"
    elif listed.synthetic:
        why = "a face model cannot tell drawn faces apart"
    elif model := default_model(insist=bool(unnamed)):
        return model, ""
    else:
        why = "the face model could not be downloaded"
    if unnamed:
        raise InputError(
            f"{listed.name} names no subject for {examples(unnamed)}, and faces cannot be compared because "
            f"{why}. One person could land on both sides of the split. Choose one: fill in a subject column; "
            f"pass --face-model with a copy of {SFACE_FILE}; or, if no one appears in two clips, "
            "pass --set identity.one_clip_per_person=true."
        )
    return None, why


def _stamp(root: Path, inputs: str) -> str:
    return text_sha256(inputs + sha256(root / MANIFEST))


def _is_built(root: Path, inputs: str, local: Local) -> bool:
    return (root / MANIFEST).is_file() and local.built_from == _stamp(root, inputs) and documents_intact(root)


def _text(path: Path | None) -> str | None:
    return str(path.absolute()) if path else None


def _tasks(rows: Sequence[Recording], listed_classes: Sequence[str]) -> list[Task]:
    present = {row.label for row in rows if row.split}
    classes = tuple(name for name in listed_classes if name in present)
    if len(classes) < 2:
        return []
    if len(classes) < len(listed_classes):
        classes = order_classes(classes, None)
    assignments = tuple(Assignment(0, 0, row.id, row.split) for row in rows if row.split)
    return [Task("holdout", classes, {name: name for name in classes}, assignments)]
