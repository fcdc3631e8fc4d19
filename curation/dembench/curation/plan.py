"""What `curate` is to do. Whatever is wrong with its inputs shows here, before the long part of the job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dembench.core.classes import order_classes
from dembench.core.errors import InputError, examples
from dembench.core.release import Release
from dembench.curation.clip_list import ClipList, read_clip_list
from dembench.curation.decisions import Decisions, find_decisions, read_decisions
from dembench.curation.earlier import Earlier
from dembench.curation.identity.face_models import SFACE_FILE, FaceModel, default_model, named_model
from dembench.curation.local import Local
from dembench.curation.marks import WITHDRAWN, ledger_beside, read_withdrawn
from dembench.curation.settings import CurateSettings, IdentitySettings
from dembench.curation.splits.features import balanced_columns
from dembench.curation.withdrawn import without_withdrawn


@dataclass(frozen=True)
class Plan:
    """Its repr covers every input but the videos, and so tells whether a rerun has anything to do."""

    settings: CurateSettings
    list_path: Path
    listed: ClipList  # without those who were withdrawn
    offered: int  # with them
    classes: tuple[str, ...]
    balance: list[str]
    decisions_file: Path | None
    decisions: Decisions
    folders: list[Path]  # the one to write, and then that of any earlier version
    withdrawn: list[str]  # marks
    face_model: FaceModel | None = None
    face_note: str = ""  # why there is none

    def without_withdrawn(self, contents: Mapping[str, str]) -> Plan:
        """`contents` are the hashes of the videos that are known by now, by id."""
        if not self.withdrawn:
            return self
        known = Earlier.read(self.folders, fresh=True).subjects
        listed = without_withdrawn(self.listed, self.decisions, set(self.withdrawn), known, contents)
        return replace(self, listed=listed, decisions=self.decisions.within(listed))


def make_plan(
    list_path: Path,
    root: Path,
    settings: CurateSettings,
    decisions: Path | None,
    face_model: Path | None,
    previous: Path | None,
) -> Plan:
    offered, last_used = read_clip_list(list_path), Local.read(root).decisions_file
    decisions = find_decisions(decisions, Path(last_used) if last_used else None, [list_path.parent, root])
    folders = [root, *([Release.open(previous).root] if previous else [])]
    plan = Plan(
        settings=settings,
        list_path=list_path.absolute(),
        listed=offered,
        offered=len(offered.clips),
        classes=order_classes((clip.label for clip in offered.clips), settings.positive),
        balance=balanced_columns(settings.split.balance, [clip.attributes for clip in offered.clips]),
        decisions_file=decisions.absolute() if decisions else None,
        decisions=read_decisions(decisions, offered.clips) if decisions else Decisions(),
        folders=folders,
        withdrawn=sorted(
            read_withdrawn(ledger_beside(list_path), *(folder / WITHDRAWN for folder in folders))
        ),
    ).without_withdrawn({})
    model, note = _face_model(plan.listed, settings.identity, face_model)
    return replace(plan, face_model=model, face_note=note)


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
