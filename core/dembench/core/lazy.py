"""Arrays whose rows are read only when they are asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dembench.core.arrays import Integers

type Box = tuple[slice, ...]  # a part of a row: one rising slice for each of its axes
# Yields that part of each row in turn. The rows rise, and there is at least one.
type RowSource = Callable[[Integers, Box], Iterator[NDArray[Any]]]


@dataclass(frozen=True, eq=False, repr=False)
class LazyRows:
    """A slice of the first axis is lazy too. Any other NumPy index reads what it names, as an array."""

    source: RowSource
    rows: range  # of the source
    row_shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.row_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"LazyRows(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Lazy rows cannot become an array without being read into a new one.")
        return np.asarray(self[...], dtype)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """One pass, holding one row at a time."""
        if self.rows.step < 0 or not self.rows:
            return (self[at] for at in range(len(self)))
        whole = tuple(slice(0, size) for size in self.row_shape)
        return (np.array(row, self.dtype, order="C") for row in self.source(np.array(self.rows), whole))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, rows=self.rows[index])
        parts = _for_each_axis(index, self.shape)
        axes = [at for at, part in enumerate(parts) if part is not None and part is not ...]
        places = [np.arange(size)[parts[at]] for at, size in zip(axes, self.shape, strict=True)]
        wanted = self.rows.start + self.rows.step * places[0]
        rows = np.unique(wanted)
        box = tuple(slice(each.min(), each.max() + 1) if each.size else slice(0, 0) for each in places[1:])
        block = np.empty((len(rows), *(side.stop - side.start for side in box)), self.dtype)
        if block.size:
            for at, row in enumerate(self.source(rows, box)):
                block[at] = row
        # The same index, restated for the block, leaves NumPy to decide the shape of the result.
        inside = [np.searchsorted(rows, wanted)]
        inside += [each - side.start for each, side in zip(places[1:], box, strict=True)]
        for at, each in zip(axes, inside, strict=True):
            if isinstance(parts[at], slice):
                parts[at] = slice(None, None, int(each[1] - each[0]) if len(each) > 1 else 1)
            else:
                parts[at] = each
        return block[tuple(parts)]


def _for_each_axis(index: Any, shape: tuple[int, ...]) -> list[Any]:
    """An index with one part for every axis. An ellipsis stays, standing for none, as it parts two arrays."""
    np.broadcast_to(np.empty((), "V0"), shape)[index]  # NumPy's own errors, at no cost in memory
    parts: list[Any] = []
    for part in index if isinstance(index, tuple) else (index,):
        is_mask = np.ndim(part) > 0 and np.asarray(part).dtype == bool
        parts += np.nonzero(part) if is_mask else [part]
    unnamed = len(shape) - sum(part is not None and part is not ... for part in parts)
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    return [*parts[:at], *[slice(None)] * unnamed, *parts[at:]]
