"""A release as a pandas table, a torch Dataset, or a `datasets` DatasetDict. Streams stay on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dembench.core.errors import InputError, suggestion
from dembench.core.extras import needing_extras
from dembench.core.model import Case
from dembench.core.release import Recording, Release
from dembench.core.stream import Stream
from dembench.core.task import ROLES, Role, Task, refuse_leakage

if TYPE_CHECKING:
    import datasets
    import torch

WITHHELD = -1  # the class index of a recording whose label the release does not hold

type Cut = Callable[[Stream], Stream]
type Tensors = dict[str, torch.Tensor]


def to_pandas(release: Release, task: str | None = None) -> pd.DataFrame:
    """A row for each recording, excluded ones too. The only columns of numbers are those of `features`.

    With a task, the rows are its recordings, `label` is their class, and `split` is their role. A task of
    several folds has `split_0`, `split_1` and so on instead.
    """
    if task is None:
        rows = release.recordings
        own = {"label": [row.label for row in rows], "split": [row.split for row in rows]}
        return _table(release, rows, own | {"excluded": [", ".join(row.excluded) for row in rows]})
    asked = release.task(task)
    folds = [
        {row.id: role for role, rows in _fold(release, asked, ids).items() for row in rows}
        for ids in asked.folds()
    ]
    assigned = {row.id for row in asked.assignments}
    rows = tuple(row for row in release.recordings if row.id in assigned)
    own = {"label": [asked.label_map.get(row.label) for row in rows]}
    for number, roles in enumerate(folds):
        own["split" if len(folds) == 1 else f"split_{number}"] = [roles.get(row.id) for row in rows]
    return _table(release, rows, own)


def to_torch(
    release: Release,
    role: Role,
    streams: str | Sequence[str],
    task: str | None = None,
    fold: int = 0,
    *,
    cut: Cut | None = None,
) -> torch.utils.data.Dataset[tuple[Tensors, int]]:
    """Pairs of tensors and a class index. Each stream gives the tensors `<name>` and `<name>_valid`.

    `cut` chooses the part of each stream that is read. A stream that a recording lacks has no rows.
    """
    with needing_extras("A torch Dataset"):
        import torch
    if role not in ROLES:
        raise InputError(f"There is no role '{role}'. {suggestion(role, ROLES)}")
    asked = release.task(task)
    rows = _numbered_fold(release, asked, fold)[role]
    reader = _Reader(_stream_names(release, streams), cut)
    tensors: Any = _Tensors([release.case(row) for row in rows], reader)
    classes: Any = [_class_index(asked, row) for row in rows]
    return torch.utils.data.StackDataset(tensors, classes)


def padded_batch(items: Sequence[tuple[Tensors, int]]) -> tuple[Tensors, torch.Tensor]:
    """A DataLoader's `collate_fn` for streams that differ in length. The rows it adds are 0 and invalid."""
    import torch

    batch = {}
    for name in items[0][0]:
        parts = [tensors[name] for tensors, _ in items]
        longest = max(parts, key=len)
        parts = [part if len(part) else longest[:0] for part in parts]
        batch[name] = torch.nn.utils.rnn.pad_sequence(parts, batch_first=True)
    return batch, torch.tensor([index for _, index in items])


def to_datasets(
    release: Release,
    task: str | None = None,
    fold: int = 0,
    *,
    streams: str | Sequence[str] = (),
    cut: Cut | None = None,
) -> datasets.DatasetDict:
    """A Dataset for each role that has recordings. A row's `streams` are read when it is."""
    with needing_extras("A DatasetDict"):
        import datasets
    asked, reader = release.task(task), _Reader(_stream_names(release, streams), cut)
    roles = {role: rows for role, rows in _numbered_fold(release, asked, fold).items() if rows}
    every = [row for rows in roles.values() for row in rows]
    table = _table(release, every, {"label": [None] * len(every)})
    table["label"] = [_class_index(asked, row) for row in every]
    kinds = {
        name: datasets.Value("float64" if name in table.attrs["features"] else "string") for name in table
    }
    features = datasets.Features(kinds | {"label": datasets.ClassLabel(names=list(asked.classes))})
    result, start = datasets.DatasetDict(), 0
    for role, rows in roles.items():
        part = table[start : (start := start + len(rows))]
        result[role] = datasets.Dataset.from_pandas(part, features, preserve_index=False)
        if reader.names:
            result[role].set_transform(_WithStreams({row.id: release.case(row) for row in rows}, reader))
    return result


@dataclass(frozen=True)
class _Reader:
    names: tuple[str, ...]
    cut: Cut | None

    def __call__(self, case: Case) -> dict[str, NDArray[Any]]:
        arrays = {}
        for name in self.names:
            values, valid = np.empty(0, np.float32), np.empty(0, bool)
            if name in case.streams:
                stream = self.cut(case.stream(name)) if self.cut else case.stream(name)
                values, valid = stream.values, stream.valid
            arrays[name], arrays[f"{name}_valid"] = np.array(values), np.array(valid)
        return arrays


@dataclass(frozen=True)
class _Tensors:
    cases: Sequence[Case]
    read: _Reader

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, at: int) -> Tensors:
        import torch

        tensors = {name: torch.from_numpy(array) for name, array in self.read(self.cases[at]).items()}
        return {name: each.float() if each.is_floating_point() else each for name, each in tensors.items()}


@dataclass(frozen=True)
class _WithStreams:
    cases: dict[str, Case]
    read: _Reader

    def __call__(self, batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if not batch.get("id"):
            return batch
        arrays = [self.read(self.cases[name]) for name in batch["id"]]
        return batch | {name: [each[name] for each in arrays] for name in arrays[0]}


def _table(release: Release, rows: Sequence[Recording], own: dict[str, Any]) -> pd.DataFrame:
    """A column whose name is taken gets an underscore after it."""
    named = {name: [getattr(row, name) for row in rows] for name in ("id", "subject", "group")} | own
    texts = [
        pd.DataFrame(named, dtype="str").replace("", None),
        pd.DataFrame([row.attributes for row in rows], dtype="str"),
        pd.DataFrame([row.clinical for row in rows], dtype="str"),
    ]
    numbers = pd.DataFrame([_features(release, row) for row in rows], dtype=float)
    table = pd.concat([*texts, numbers], axis="columns")
    names: dict[str, None] = {}
    for name in map(str, table.columns):
        while name in names:
            name += "_"
        names[name] = None
    table = table.set_axis(list(names), axis="columns")
    table.attrs["features"] = list(names)[len(names) - numbers.shape[1] :]
    return table


def _features(release: Release, row: Recording) -> dict[str, float]:
    if "features" not in row.streams:
        return {}
    stream = release.case(row).stream("features")
    return dict(zip(stream.channels, stream.values[0], strict=True))


def _stream_names(release: Release, streams: str | Sequence[str]) -> tuple[str, ...]:
    names = (streams,) if isinstance(streams, str) else tuple(streams)
    for name in names:
        if name not in release.stream_names:
            raise InputError(
                f"{release.root} has no stream '{name}'. {suggestion(name, release.stream_names)}"
            )
    return names


def _numbered_fold(release: Release, task: Task, fold: int) -> dict[Role, list[Recording]]:
    folds = task.folds()
    if not 0 <= fold < len(folds):
        raise InputError(f"Task {task.name} has no fold {fold}. Choose one from 0 to {len(folds) - 1}.")
    return _fold(release, task, folds[fold])


def _fold(release: Release, task: Task, ids: dict[Role, list[str]]) -> dict[Role, list[Recording]]:
    roles = {role: [release.kept[name] for name in names] for role, names in ids.items()}
    placed = (
        (unit, row.subject, role)
        for role in ROLES
        for row in roles[role]
        for unit in row.units(task.held_out)
    )
    refuse_leakage(placed, f"{release.root}, task {task.name}", release.remake)
    return roles


def _class_index(task: Task, row: Recording) -> int:
    return task.classes.index(task.label_map[row.label]) if row.label in task.label_map else WITHHELD
