"""What only this machine knows of a release: where its list and its videos are. It is never published."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from dembench.core.folders import WORK_FOLDER
from dembench.core.stored import read_note, write_note
from dembench.curation.decisions import Decisions

_FILE = f"{WORK_FOLDER}/local.json"


@dataclass(frozen=True)
class Local:
    clip_list: str | None = None
    decisions_file: str | None = None
    decisions: Decisions = field(default_factory=Decisions)
    videos: dict[str, str] = field(default_factory=dict)  # paths, by recording id
    built_from: str = ""  # a hash of all inputs and of the release that they gave
    beside: str | None = None  # the clip list's path from the release, for when both are moved or copied

    @classmethod
    def read(cls, root: Path) -> Local:
        local = read_note(root / _FILE, cls) or cls()
        if local.beside and (near := (root / local.beside).resolve()).is_file():
            return replace(local, clip_list=str(near))
        return local

    def write(self, root: Path) -> None:
        listed, place = Path(self.clip_list or "").resolve(), root.resolve()
        beside = os.path.relpath(listed, place) if self.clip_list and listed.anchor == place.anchor else None
        write_note(root / _FILE, asdict(replace(self, beside=beside)))
