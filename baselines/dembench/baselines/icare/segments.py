"""Each branch's features on its own grid, cut into segments, and kept on disk once they are many."""

import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dembench.baselines.icare.extraction.sound import SPECTROGRAMS_PER_SECOND
from dembench.baselines.icare.network import Ranges
from dembench.baselines.training.examples import Examples
from dembench.baselines.voting import owners_of
from dembench.baselines.windows import frame_windows, resampled, step_seconds
from dembench.core.arrays import Floats, Integers
from dembench.core.stream import Stream

BRANCHES = {
    "video": ("action_units", "action_unit_presence", "head_pose", "gaze", "skeleton", "fc6"),
    "ComParE": ("descriptors",),
    "DeepSpectrum": ("fc7",),
}
HERTZ = {"video": 30, "ComParE": 100, "DeepSpectrum": SPECTROGRAMS_PER_SECOND}
_BRANCH_OF = {name: branch for branch, names in BRANCHES.items() for name in names}
_EMPTY_SHARE = 0.25  # of a segment, at most, in which no set has anything
_MEMORY_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Block:
    """One set of one recording, in the store."""

    offset: int
    rows: int
    channels: tuple[str, ...]
    dtype: np.dtype[Any]


class Store:
    """At the paper's size the features are 8 GB, so a batch reads only its own rows."""

    def __init__(self, folder: Path | None) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        place = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=place)  # noqa: SIM115
        self._channels: dict[tuple[str, ...], tuple[str, ...]] = {}  # one copy of each 4,096 names
        weakref.finalize(self, self._file.close)

    def add(self, values: Floats, channels: tuple[str, ...]) -> Block:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(values.tobytes())
        return Block(offset, len(values), self._channels.setdefault(channels, channels), values.dtype)

    def read(self, block: Block, first: int, count: int) -> Floats:
        row_bytes = len(block.channels) * block.dtype.itemsize
        self._file.seek(block.offset + first * row_bytes)
        content = self._file.read(min(count, block.rows - first) * row_bytes)
        return np.frombuffer(content, block.dtype).reshape(-1, len(block.channels))


@dataclass(frozen=True, eq=False)
class Segments:
    """Of one recording."""

    store: Store
    blocks: dict[str, Block]
    starts: Floats  # in seconds from the first row of the blocks


def cut(streams: Mapping[str, Stream], seconds: float, overlap: float, store: Store) -> Segments | None:
    """None if the streams hold no whole segment. One set's gap is bridged by any other set."""
    if not streams:
        return None
    first = min(stream.coordinates[0] for stream in streams.values())
    last = max(
        stream.coordinates[-1] + min(step_seconds(stream), 1 / HERTZ["video"]) for stream in streams.values()
    )
    rate = HERTZ["video"]

    def marks(stream: Stream) -> Stream:
        return resampled(Stream(stream.valid, stream.coordinates, stream.valid, ()), rate, (first, last))

    grid = [marks(stream) for stream in streams.values()]
    anything = np.any([each.valid for each in grid], axis=0)
    frames, hop = round(seconds * rate), seconds * rate * (1 - overlap)
    windows = frame_windows(
        Stream(anything, grid[0].coordinates, anything, ()), frames, hop, invalid_share=_EMPTY_SHARE
    )
    if not windows:
        return None
    blocks = {}
    for name, stream in streams.items():
        values = resampled(stream, HERTZ[_BRANCH_OF[name]], (first, last)).values
        values[np.isinf(values)] = np.nan
        kind = np.float16 if stream.values.dtype == np.float16 else np.float32
        blocks[name] = store.add(values.astype(kind), stream.channels)
    return Segments(store, blocks, np.array([window.start for window in windows]) / rate)


@dataclass(frozen=True, eq=False)
class Columns:
    """One branch's inputs, which are those that its sets have in the training set."""

    branch: str
    sets: dict[str, tuple[str, ...]]
    ranges: Ranges


def learn_columns(train: Sequence[Segments]) -> list[Columns]:
    found = []
    for branch, names in BRANCHES.items():
        layouts = {
            name: dict.fromkeys(each.blocks[name].channels for each in train if name in each.blocks)
            for name in names
        }
        sets = {
            name: tuple(dict.fromkeys(channel for channels in layout for channel in channels))
            for name, layout in layouts.items()
            if layout
        }
        if sets:
            parts = [_ranges(train, name, channels) for name, channels in sets.items()]
            found.append(Columns(branch, sets, Ranges(*np.hstack(parts))))
    return found


def examples_of(inputs: Sequence[Segments], branches: Sequence[Columns], seconds: float) -> Examples:
    owners = owners_of(each.starts for each in inputs)
    starts = np.concatenate([each.starts for each in inputs])

    def gather(columns: Columns, rows: Integers) -> Floats:
        hertz = HERTZ[columns.branch]
        steps, edges = max(1, round(seconds * hertz)), np.cumsum([*map(len, columns.sets.values())])
        batch = np.full((len(rows), steps, edges[-1]), np.nan, np.float32)
        for segment, owner, start in zip(batch, owners[rows], starts[rows], strict=True):
            parts = np.split(segment, edges[:-1], axis=1)
            for part, (name, channels) in zip(parts, columns.sets.items(), strict=True):
                if block := inputs[owner].blocks.get(name):
                    values = inputs[owner].store.read(block, min(round(start * hertz), block.rows), steps)
                    part[: len(values)] = _in_order(values, block.channels, channels)
        return batch

    return Examples(lambda rows: tuple(gather(columns, rows) for columns in branches), owners)


def _ranges(train: Sequence[Segments], name: str, channels: tuple[str, ...]) -> Floats:
    """The lowest, highest and mean value of each channel, or zeros if it never has one."""
    low, high = np.full((2, len(channels)), np.nan)
    total, count = np.zeros((2, len(channels)))
    for each in train:
        if block := each.blocks.get(name):
            values = _in_order(each.store.read(block, 0, block.rows), block.channels, channels).astype(
                np.float32
            )
            low = np.fmin(low, np.fmin.reduce(values, initial=np.nan))
            high = np.fmax(high, np.fmax.reduce(values, initial=np.nan))
            total += np.nansum(values, axis=0, dtype=float)
            count += np.isfinite(values).sum(axis=0)
    return np.nan_to_num([low, high, total / count.clip(1)])


def _in_order(values: Floats, have: tuple[str, ...], want: tuple[str, ...]) -> Floats:
    """Files from different versions of a tool differ in their columns."""
    if have == want:
        return values
    places = _places(have, want)
    return np.where(places >= 0, values[:, places], np.nan)


@cache
def _places(have: tuple[str, ...], want: tuple[str, ...]) -> Integers:
    return np.array([have.index(channel) if channel in have else -1 for channel in want])
