"""What a model is, and what it is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from dembench.core.arrays import Floats, Integers
from dembench.core.cache import cache_file, file_stamp, recording_cache
from dembench.core.errors import InputError, suggestion
from dembench.core.stream import MOVED, Span, Stream, StreamFile


@dataclass(frozen=True, eq=False)
class Case:
    """A recording as a model sees it: no label, and only the facts that the model asks for by name."""

    id: str
    streams: Mapping[str, StreamFile]
    root: Path
    spans: Sequence[Span] | None = None  # the usable ones; None if the recording has not been cut into any
    facts: Mapping[str, str] = field(default_factory=dict)
    data: Path | None = None  # the folder that an imported release wraps

    def stream(self, name: str) -> Stream:
        """The stream, valid only within the usable spans."""
        whole = self._file(name).open(self._folder(name), recording_cache(self.root, self.id))
        return whole if self.spans is None else whole.within(self.spans)

    def path(self, name: str) -> Path:
        """The file or folder behind a stream, for a tool that reads it itself."""
        path = self._folder(name) / self._file(name).path
        if not path.exists():
            raise InputError(f"{path} is missing. {MOVED if self._file(name).external else 'Restore it.'}")
        return path

    def cache_file(self, name: str, streams: Sequence[str], settings: object) -> Path:
        """Where to keep what these settings make of these streams. See `dembench.core.cache.cached`."""
        sources = [(self._file(each), file_stamp(self.path(each))) for each in streams]
        return cache_file(recording_cache(self.root, self.id), name, (sources, self.spans, settings))

    def _file(self, name: str) -> StreamFile:
        if name not in self.streams:
            raise InputError(f"Recording {self.id} has no stream '{name}'. {suggestion(name, self.streams)}")
        return self.streams[name]

    def _folder(self, name: str) -> Path:
        return self.data if self.data and self._file(name).external else self.root


@dataclass(frozen=True, eq=False)
class LabelledCases:
    """The cases of a training or validation set. `classes[labels[i]]` is the class of `cases[i]`."""

    cases: Sequence[Case]
    labels: Integers
    groups: Sequence[str]  # keep each together in any inner cross-validation
    classes: tuple[str, ...]
    # Of each class, in the training sets of all folds. One fold's own run against those of its test set.
    shares: Floats
    # The streams of each of the task's recordings, so that every fold can choose the same inputs.
    task_streams: Sequence[Collection[str]] = ()

    @property
    def stream_sets(self) -> Sequence[Collection[str]]:
        """`task_streams`, or those of the cases where it was not given."""
        return self.task_streams or [case.streams for case in self.cases]

    def __len__(self) -> int:
        return len(self.cases)


@runtime_checkable
class Model(Protocol):
    """Windows, votes, calibration and thresholds all belong to the model.

    A model may also have `predict(cases)`, which returns the index of the class that it decides on, and
    `describe()`, which returns what it fitted as JSON values, for the record of the run. Its `facts` name the
    attributes and measurements that its cases should carry. Before folds go to a cluster, `fill_cache(cases)`
    is called once with all of the task's cases, on a model that is then dropped.
    """

    def fit(self, train: LabelledCases, validation: LabelledCases) -> object: ...

    def predict_proba(self, cases: Sequence[Case]) -> Floats:
        """One row for each case and one column for each class."""
        ...
