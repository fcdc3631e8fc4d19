"""What only this machine knows of a release: where its list and its videos are. It is never published."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.folders import WORK_FOLDER
from dembench.core.stored import read_document, write_document
from dembench.curation.decisions import Decisions

_FILE = f"{WORK_FOLDER}/local.json"


@dataclass(frozen=True)
class Local:
    clip_list: str | None = None
    decisions_file: str | None = None
    decisions: Decisions = field(default_factory=Decisions)
    videos: dict[str, str] = field(default_factory=dict)  # paths, by recording id
    built_from: str = ""  # a hash of all inputs and of the release that they gave

    @classmethod
    def read(cls, root: Path) -> "Local":
        try:
            return read_document(root / _FILE, cls)
        except InputError:
            return cls()

    def write(self, root: Path) -> None:
        write_document(root / _FILE, asdict(self))
