"""What a network learns from: examples that are read a batch at a time, and need not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dembench.core.arrays import Integers

# One array for each argument of the network's `forward`, with a row for each example. The types are kept, so
# pictures can travel as bytes and be scaled by the network.
type Inputs = NDArray[Any] | tuple[NDArray[Any], ...]
# It is given ascending example numbers. It runs in a thread of its own, and must draw no random numbers.
type Fetch = Callable[[Integers], Inputs]


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows or slices. Example `i` was cut from case `owners[i]`."""

    fetch: Fetch
    owners: Integers

    def __len__(self) -> int:
        return len(self.owners)

    def labelled(self, case_labels: Integers) -> LabelledExamples:
        return LabelledExamples(self.fetch, case_labels[self.owners])


@dataclass(frozen=True, eq=False)
class LabelledExamples:
    fetch: Fetch
    labels: Integers  # of each example

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Integers) -> LabelledExamples:
        """`rows` must ascend."""
        return LabelledExamples(lambda chosen: self.fetch(rows[chosen]), self.labels[rows])


def batches(order: Integers, batch_size: int) -> list[Integers]:
    """As few as will do, and of even size, since a last batch of one example would upset a batch norm."""
    count = -(-len(order) // batch_size)
    return [np.sort(batch) for batch in np.array_split(order, count)] if count else []


def arrays_of(inputs: Inputs) -> tuple[NDArray[Any], ...]:
    return inputs if isinstance(inputs, tuple) else (inputs,)


def prefetched(fetch: Fetch, rows: Sequence[Integers], device: torch.device) -> Iterator[list[torch.Tensor]]:
    """Each batch on the device. The next one is read while the caller works on this one."""

    def read(batch: Integers) -> list[torch.Tensor]:
        tensors = [torch.from_numpy(np.require(each, None, ["C", "W"])) for each in arrays_of(fetch(batch))]
        return [tensor.pin_memory() for tensor in tensors] if device.type == "cuda" else tensors

    if not rows:
        return
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read, rows[0])
        for following in range(1, len(rows) + 1):
            tensors = coming.result()
            if following < len(rows):
                coming = reader.submit(read, rows[following])
            yield [tensor.to(device, non_blocking=True) for tensor in tensors]
