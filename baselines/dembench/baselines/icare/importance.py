"""Permutation importance: how far the loss rises when a feature comes from another segment, with noise.

One feature reaches one branch, through a convolution that is linear. So each costs a correction to that
convolution's output and one pass of that branch's LSTM, and everything else is worked out once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d, cross_entropy, linear, pad

from dembench.baselines.icare.network import KERNEL, Branch, CnnLstm
from dembench.baselines.training.examples import LabelledExamples, arrays_of, batches
from dembench.core.arrays import Floats, Integers

_SEGMENTS_AT_ONCE = 64
_ROWS_AT_ONCE = 256  # segments times features; more would leave the processor's cache


@dataclass(frozen=True, eq=False)
class Losses:
    """Mean cross-entropy over the segments."""

    intact: float
    features: list[Floats]  # for each branch, with each of its features permuted
    sets: list[Floats]  # for each branch, with each of its sets permuted as a whole


@dataclass(frozen=True, eq=False)
class Batch:
    """Each branch's inputs after scaling, as they are and with every feature permuted."""

    intact: list[Tensor]
    permuted: list[Tensor]
    labels: Tensor


def permuted_batches(
    network: CnnLstm, examples: LabelledExamples, noise: float, seed: int
) -> Iterator[Batch]:
    """All features share one permutation, so that differences between them are not its doing."""
    device, random = network.dense.weight.device, np.random.default_rng(seed)
    donors = random.permutation(len(examples))

    def scaled(rows: Integers) -> list[Tensor]:
        ascending, places = np.unique(rows, return_inverse=True)
        arrays = zip(network.branches, arrays_of(examples.fetch(ascending)), strict=True)
        return [branch.scaled(torch.tensor(array[places], device=device)) for branch, array in arrays]

    for rows in batches(np.arange(len(examples)), _SEGMENTS_AT_ONCE):
        permuted = [
            values + noise * torch.tensor(random.standard_normal(values.shape, np.float32), device=device)
            for values in scaled(donors[rows])
        ]
        yield Batch(scaled(rows), permuted, torch.tensor(examples.labels[rows], device=device).long())


@torch.inference_mode()
def permutation_losses(
    network: CnnLstm, examples: LabelledExamples, sets: Sequence[Sequence[int]], noise: float, seed: int
) -> Losses:
    """`sets` are the widths of each branch's sets. `noise` is a deviation on the scale from 0 to 1."""
    network.eval()
    sums = [_summed(network, batch, sets) for batch in permuted_batches(network, examples, noise, seed)]
    intact, *rest = (
        (torch.stack(parts).sum(dim=0) / len(examples)).cpu().numpy() for parts in zip(*sums, strict=True)
    )
    return Losses(intact.item(), rest[::2], rest[1::2])


def _summed(network: CnnLstm, batch: Batch, sets: Sequence[Sequence[int]]) -> list[Tensor]:
    """The batch's summed loss when intact, and then those of each branch's features and sets."""

    def loss(hidden: Tensor) -> Tensor:
        logits = network.output(hidden.relu()).double()
        return cross_entropy(logits.mT, batch.labels.expand(len(hidden), -1), reduction="none").sum(dim=1)

    branches = network.branches
    filtered = [branch.filtered(values) for branch, values in zip(branches, batch.intact, strict=True)]
    weights = torch.split(network.dense.weight, [branch.lstm.hidden_size for branch in branches], dim=1)
    parts = [linear(branch.context(filtered[at]), weights[at]) for at, branch in enumerate(branches)]
    hidden = network.dense.bias + sum(parts)
    sums = [loss(hidden[None])]
    for at, branch in enumerate(branches):
        change, others = batch.permuted[at] - batch.intact[at], hidden - parts[at]
        for contexts in (
            _feature_contexts(branch, filtered[at], change),
            _set_contexts(branch, filtered[at], change, sets[at]),
        ):
            sums.append(torch.cat([loss(others + linear(each, weights[at])) for each in contexts]))
    return sums


def _set_contexts(
    branch: Branch, filtered: Tensor, change: Tensor, widths: Sequence[int]
) -> Iterator[Tensor]:
    kernels = torch.split(branch.convolution.weight, list(widths), dim=1)
    for part, kernel in zip(torch.split(change, list(widths), dim=2), kernels, strict=True):
        yield branch.context(filtered + conv1d(part.mT, kernel, padding="same"))[None]


def _feature_contexts(branch: Branch, filtered: Tensor, change: Tensor) -> Iterator[Tensor]:
    """(features, segments, units), a few features at a time."""
    segments, filters, steps = filtered.shape
    # Steps come first, so that pooling and the LSTM work on whole blocks of memory.
    intact = filtered.permute(2, 0, 1).reshape(steps * segments, filters)
    taps = pad(change.permute(2, 0, 1), [KERNEL // 2] * 2).unfold(2, KERNEL, 1).transpose(1, 2)
    kernels, count = branch.convolution.weight.permute(1, 2, 0), max(1, _ROWS_AT_ONCE // segments)
    for some_taps, kernel in zip(torch.split(taps, count), torch.split(kernels, count), strict=True):
        changed = torch.baddbmm(intact, some_taps.flatten(1, 2), kernel.contiguous())
        pools = torch.split(changed.view(-1, steps, segments, filters), branch.pool, dim=1)
        pooled = torch.stack([pool.amax(dim=1).flatten(0, 1) for pool in pools]).relu_()
        yield branch.lstm(pooled.transpose(0, 1))[0][:, -1].unflatten(0, (-1, segments))
