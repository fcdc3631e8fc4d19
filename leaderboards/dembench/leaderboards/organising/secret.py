"""Everything hidden as one line of text, for the secret store of a CI service."""

import base64
import lzma
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from dembench.core.errors import InputError
from dembench.core.files import PathLike
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions
from dembench.core.stored import FORMAT_VERSION, supported_version
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.organising.hidden import Hidden, Sources, find_labels, read_hidden

SECRET = "DEMBENCH_LABELS"
_MOST_CHARACTERS = 48_000  # GitHub's limit is 48 KB
_RENEW = (
    "Renew it with `dembench leaderboard launch`, or set it to what `dembench leaderboard secret` prints."
)


@dataclass(frozen=True)
class _Shortcut:
    rows: list[int]  # how many each recording has
    scores: list[list[float]]

    @classmethod
    def of(cls, found: Predictions) -> _Shortcut:
        return cls(list(Counter(found.ids).values()), found.scores.tolist())


@dataclass(frozen=True)
class _Task:
    """Each list is in the order of the board's ids. People are numbers, and no name is in it."""

    digest: str
    inputs_digest: str  # the shortcut depends on the training split too
    truth: list[int]
    units: list[int]
    unit_name: str
    subjects: list[int]
    synthetic: bool
    levels: dict[str, list[str]]
    shortcut: _Shortcut | None


@dataclass(frozen=True)
class _Secret:
    format_version: int
    key: str
    tasks: dict[str, _Task]


def board_secret(board: PathLike, *, labels: Sources = None) -> str:
    """The text that `build_site` takes as `secret`. Whoever has it has the labels."""
    opened = Board.open(board)
    if restricted := [task.name for task in opened.tasks if task.restricted]:
        raise InputError(
            f"The labels of {restricted[0]} are restricted, and may not leave this machine. "
            "Build the site here."
        )
    if (key := opened.private.key()) is None:
        raise InputError(f"{opened.root} has no key. Work in the folder that `init` made.")
    tasks = {
        task.name: _packed(task, read_hidden(opened, task, find_labels(opened, task, labels)))
        for task in opened.tasks
    }
    content = TypeAdapter(_Secret).dump_json(_Secret(FORMAT_VERSION, key, tasks))
    text = base64.b64encode(lzma.compress(content)).decode()
    if len(text) > _MOST_CHARACTERS:
        raise InputError(
            f"These labels take {len(text):,} characters, and a secret holds {_MOST_CHARACTERS:,}. "
            "Put the tasks on separate boards, or build the site where the labels are."
        )
    return text


def read_secret(board: Board, text: str) -> dict[str, Hidden]:
    """No error quotes the text."""
    try:
        supported_version(SECRET, content := lzma.decompress(base64.b64decode(text)))
        secret = TypeAdapter(_Secret).validate_json(content)
    except ValueError, lzma.LZMAError:
        raise InputError(f"{SECRET} is damaged. {_RENEW}") from None
    for task in board.tasks:
        held = secret.tasks.get(task.name)
        if held is None or (held.digest, held.inputs_digest) != (task.digest, task.inputs_digest):
            raise InputError(f"{SECRET} is not for version {task.version} of the task {task.name}. {_RENEW}")
    return {task.name: _unpacked(task, secret.tasks[task.name], secret.key) for task in board.tasks}


def _packed(task: BoardTask, hidden: Hidden) -> _Task:
    labels, shortcut = hidden.labels, hidden.shortcut
    return _Task(
        task.digest,
        task.inputs_digest,
        labels.truth.tolist(),
        labels.units.tolist(),
        labels.unit_name,
        labels.subjects.tolist(),
        labels.synthetic,
        hidden.levels,
        _Shortcut.of(shortcut) if shortcut else None,
    )


def _unpacked(task: BoardTask, packed: _Task, key: str) -> Hidden:
    labels = Labels(
        name=SECRET,
        ids=list(task.ids),
        truth=np.array(packed.truth),
        classes=task.classes,
        units=np.array(packed.units),
        unit_name=packed.unit_name,
        unit_names=[str(unit) for unit in range(max(packed.units) + 1)],
        subjects=np.array(packed.subjects),
        subject_names=[str(subject) for subject in range(max(packed.subjects) + 1)],
        attributes=pd.DataFrame(index=range(len(task.ids))),
        recording_count=len(task.ids),
        synthetic=packed.synthetic,
    )
    shortcut = None
    if packed.shortcut:
        ids = np.repeat(task.ids, packed.shortcut.rows).tolist()
        repeats = pd.Series(ids).groupby(ids).cumcount().to_numpy()
        shortcut = Predictions(ids, task.classes, np.array(packed.shortcut.scores), True, None, repeats)
    return Hidden(labels, packed.levels, shortcut, key)
