"""A board: a git folder that says what to predict and holds the entries. It holds no label."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dembench.core.committing import finish_commit
from dembench.core.errors import InputError, suggestion
from dembench.core.files import PathLike, write_text
from dembench.core.folders import output_folder
from dembench.core.predictions import PREDICTIONS
from dembench.core.stored import document_text, read_document
from dembench.leaderboards.private import Private, RestrictedIds, ids_file
from dembench.leaderboards.settings import BoardSettings

BOARD, ENTRIES = "board.json", "entries"
# Of a task, a stream or a submitted file. It is one part of a path, and never a hidden one.
PLAIN_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}$"
type PlainName = Annotated[str, Field(pattern=PLAIN_NAME)]


@dataclass(frozen=True, kw_only=True)
class BoardTask:
    name: PlainName
    version: int
    digest: str  # of the labels, keyed, so that no one can try guesses against it
    classes: tuple[str, ...]  # of two, the second is the positive one
    positive_named: bool
    by: tuple[str, ...]  # the attributes among whose groups the worst is found
    independent_rows: bool
    final_share: float
    # The rest is known only where there is a release.
    release: str = ""
    release_task: str | None = None
    inputs_digest: str = ""  # of the split and the test streams
    withdrawn: int = 0
    repeats: int = 1  # the most often that one recording is tested
    cross_validated: bool = False
    streams: tuple[PlainName, ...] = ()  # that a model may ask for
    restricted: bool = False  # then the ids, and entries' predictions, stay out of git
    final: tuple[str, ...] = ()  # the ids that are scored only once the board is closed
    ids: tuple[str, ...] = ()  # what an entry must predict


@dataclass(frozen=True)
class _Stored:
    title: str
    settings: BoardSettings
    tasks: Annotated[tuple[BoardTask, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Board:
    root: Path
    title: str
    settings: BoardSettings
    tasks: tuple[BoardTask, ...]
    notes: tuple[str, ...] = field(default=(), compare=False)  # from making it

    @classmethod
    def open(cls, folder: PathLike) -> Board:
        root = Path(folder)
        finish_commit(root)
        if not (root / BOARD).is_file():
            raise InputError(
                f"{root} is not a board: it has no {BOARD}. Make one with `dembench leaderboard init`."
            )
        stored, kept = read_document(root / BOARD, _Stored), Private(root).restricted_ids()
        tasks = tuple(
            replace(task, **vars(kept[task.name])) if task.restricted and task.name in kept else task
            for task in stored.tasks
        )
        return cls(root, stored.title, stored.settings, tasks)

    @property
    def private(self) -> Private:
        return Private(self.root)

    def task(self, name: str) -> BoardTask:
        tasks = {task.name: task for task in self.tasks}
        if name not in tasks:
            raise InputError(f"{self.root} has no task '{name}'. {suggestion(name, tasks)}")
        return tasks[name]

    def to_dict(self) -> dict[str, object]:
        """What may be published."""
        tasks = [asdict(replace(task, ids=(), final=()) if task.restricted else task) for task in self.tasks]
        return {"title": self.title, "settings": self.settings.model_dump(), "tasks": tasks}

    def files(self) -> dict[str, str]:
        """By path within the board."""
        restricted = [task for task in self.tasks if task.restricted]
        ids = ids_file({task.name: RestrictedIds(task.ids, task.final) for task in restricted})
        return ids | {BOARD: document_text(self.to_dict())}

    def keep_restricted_out_of_git(self) -> None:
        ignored = (f"/*/{task.name}/{PREDICTIONS}\n" for task in self.tasks if task.restricted)
        write_text(self.root / ENTRIES / ".gitignore", "".join(ignored))


@contextmanager
def writing_to(board: Board) -> Iterator[None]:
    """Hold a board, provided that it is still as it was read. A new one has no tasks yet."""
    with output_folder(board.root, "board", (BOARD, ENTRIES)):
        if (board.root / BOARD).is_file() and Board.open(board.root) != board:
            raise InputError(f"Another dembench command has just changed {board.root}. Run this one again.")
        yield
