"""What the organiser's machine keeps beside a board. Git ignores it, and it holds no label."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from dembench.core.files import read_text, write_text
from dembench.core.stored import document_text, read_document

PRIVATE = "private"
_KEY, _PLACES, _IDS = "key.txt", "places.json", "ids.json"


@dataclass(frozen=True)
class Places:
    """Where a task's labels and its release were last seen."""

    labels: str | None = None
    inputs: str | None = None


@dataclass(frozen=True)
class RestrictedIds:
    ids: tuple[str, ...]
    final: tuple[str, ...]


@dataclass(frozen=True)
class _PlacesByTask:
    tasks: dict[str, Places]


@dataclass(frozen=True)
class _IdsByTask:
    tasks: dict[str, RestrictedIds]


@dataclass(frozen=True)
class Private:
    board: Path

    def path(self, *parts: str) -> Path:
        return self.board.joinpath(PRIVATE, *parts)

    def prepare(self) -> None:
        """Call this before writing to any `path`."""
        self.path().mkdir(mode=0o700, exist_ok=True)
        write_text(self.path(".gitignore"), "*\n")

    def key(self) -> str | None:
        return read_text(self.path(_KEY)).strip() if self.path(_KEY).is_file() else None

    def keep_key(self, key: str) -> None:
        write_text(self.path(_KEY), f"{key}\n")

    def places(self) -> dict[str, Places]:
        return read_document(self.path(_PLACES), _PlacesByTask).tasks if self.path(_PLACES).is_file() else {}

    def places_file(self, task: str, places: Places) -> dict[str, str]:
        """By its path within the board, with this task's places changed."""
        return {f"{PRIVATE}/{_PLACES}": document_text(asdict(_PlacesByTask(self.places() | {task: places})))}

    def restricted_ids(self) -> dict[str, RestrictedIds]:
        return read_document(self.path(_IDS), _IdsByTask).tasks if self.path(_IDS).is_file() else {}


def ids_file(tasks: Mapping[str, RestrictedIds]) -> dict[str, str]:
    return {f"{PRIVATE}/{_IDS}": document_text(asdict(_IdsByTask(dict(tasks))))} if tasks else {}
