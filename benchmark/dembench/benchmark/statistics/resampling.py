"""Resampling whole units (subjects or groups) within their label, as counts for each unit."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import pdtr

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.metrics import Metrics
from dembench.core.arrays import Floats, Integers
from dembench.core.blas import one_blas_thread

_CELLS_PER_BATCH = 600_000  # rows times weightings
_NARROWEST_BATCH, _WIDEST_BATCH = 16, 1000
_CELLS_WORTH_THREADS = 1_000_000
_MOST_THREADS = 8  # each holds a batch in memory
_MANY_UNITS = 1000


@dataclass(frozen=True)
class Draws:
    """How to draw at random. The result depends on `count` and `seed`, and never on `threads`."""

    count: int
    seed: int
    threads: int = 1

    def each_batch(
        self, rows: int, work: Callable[[np.random.Generator, int], dict[str, Floats]]
    ) -> dict[str, Floats]:
        """Join what `work` gives for each batch's generator and size, along the last axis."""
        size = min(_batch_size(rows), _WIDEST_BATCH)

        def run(first: int) -> dict[str, Floats]:
            return work(np.random.default_rng([self.seed, first]), min(size, self.count - first))

        threads = min(self.threads, _MOST_THREADS) if rows * self.count >= _CELLS_WORTH_THREADS else 1
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            return _joined(list((pool.map if threads > 1 else map)(run, range(0, self.count, size))))


def bootstrap(metrics: Metrics, draws: Draws) -> dict[str, Floats]:
    """The resamples depend on the units and their labels alone, so two models' results are paired."""
    sample = metrics.sample

    def work(random: np.random.Generator, size: int) -> dict[str, Floats]:
        counts = resample(sample, random, size)
        return in_steps(partial(metrics, exact=False), counts, _batch_size(len(sample)))

    return draws.each_batch(len(sample.held), work)


def in_steps(
    work: Callable[[np.ndarray], dict[str, Floats]], weightings: np.ndarray, step: int
) -> dict[str, Floats]:
    """Join what `work` gives for `step` columns at a time."""
    starts = range(0, weightings.shape[1], step)
    return _joined([work(np.ascontiguousarray(weightings[:, at : at + step])) for at in starts])


def resample(sample: Sample, random: np.random.Generator, size: int) -> np.ndarray:
    """(units, size): how often each unit is drawn."""
    counts = np.empty((len(sample.held), size), np.uint8)
    for stratum in sample.strata:
        counts[stratum] = _multinomial(random, len(stratum), size)
    return counts


def _multinomial(random: np.random.Generator, units: int, size: int) -> np.ndarray:
    """Counts of `units` draws from as many units.

    Poisson counts are multinomial given their sum, and a table lookup makes them far sooner than drawing one
    unit at a time. So a large stratum gets slightly too few of them, and the rest by drawing.
    """
    counts, missing = np.zeros((units, size), np.uint8), np.full(size, units)
    while units >= _MANY_UNITS:
        bits = random.bit_generator.random_raw(-(-units * size // 4)).view(np.uint16)
        counts = _poisson_table(units).take(bits[: units * size]).reshape(units, size)
        missing = units - np.einsum("us->s", counts, dtype=np.int32)
        if (missing >= 0).all():
            break
    cells = random.integers(units, size=missing.sum()) * size + np.arange(size).repeat(missing)
    np.add.at(counts.reshape(-1), cells, np.uint8(1))
    return counts


@cache
def _poisson_table(units: int) -> np.ndarray:
    shares = pdtr(np.arange(16), 1 - 4 / math.sqrt(units))
    return np.searchsorted(shares, (np.arange(2**16) + 0.5) / 2**16).astype(np.uint8)


@one_blas_thread()
def jackknife(metrics: Metrics, stratum: Integers) -> dict[str, Floats]:
    """The metrics without each unit of a stratum in turn, or without each of some blocks of a large one."""
    sample = metrics.sample
    blocks = min(len(stratum), 100 if len(stratum) < _MANY_UNITS else 16)
    block_of = np.full(len(sample.held), -1)
    block_of[stratum] = np.arange(len(stratum)) % blocks
    batches = np.array_split(np.arange(blocks), -(-blocks // _batch_size(len(sample))))
    return _joined([metrics((block_of[:, None] != batch).view(np.uint8)) for batch in batches])


def _batch_size(rows: int) -> int:
    return max(_NARROWEST_BATCH, _CELLS_PER_BATCH // rows)


def _joined(parts: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
