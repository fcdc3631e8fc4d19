"""The paper's classifier: a convolution and an LSTM for each branch, joined by two dense layers."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d

from dembench.core.arrays import Floats

KERNEL = 3


@dataclass(frozen=True, eq=False)
class Ranges:
    """Of each feature in the training set."""

    low: Floats
    high: Floats
    mean: Floats


class Branch(nn.Module):
    """From (segments, steps, features) in their own units, NaN where missing, to one context vector each."""

    def __init__(self, ranges: Ranges, filters: int, pool: int, units: int, dropout: float) -> None:
        super().__init__()
        low, high, mean = (torch.tensor(each).float() for each in (ranges.low, ranges.high, ranges.mean))
        self.low, self.gain = nn.Buffer(low), nn.Buffer(torch.where(high > low, 1 / (high - low), 0))
        self.usual = nn.Buffer((mean - low) * self.gain)
        self.convolution = nn.Conv1d(len(low), filters, KERNEL, padding="same")
        self.pool, self.dropout = pool, nn.Dropout(dropout)
        self.lstm = nn.LSTM(filters, units, batch_first=True)

    def forward(self, values: Tensor) -> Tensor:
        return self.context(self.filtered(self.scaled(values)))

    def scaled(self, values: Tensor) -> Tensor:
        """From 0 to 1. A missing value becomes the training mean."""
        scaled = (values - self.low).mul_(self.gain).clamp_(0, 1)
        return torch.where(scaled.isnan(), self.usual, scaled)

    def filtered(self, scaled: Tensor) -> Tensor:
        """(segments, filters, steps), and linear in the features."""
        filtered: Tensor = self.convolution(scaled.mT)
        return filtered

    def context(self, filtered: Tensor) -> Tensor:
        pooled = max_pool1d(filtered, self.pool, ceil_mode=True).relu()
        last: Tensor = self.lstm(self.dropout(pooled).mT)[0][:, -1]
        return last


class CnnLstm(nn.Module):
    def __init__(self, branches: Sequence[Branch], dense: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.branches = list(branches)
        self.registered = nn.ModuleList(branches)
        self.dropout = nn.Dropout(dropout)
        self.dense = nn.Linear(sum(branch.lstm.hidden_size for branch in branches), dense)
        self.output = nn.Linear(dense, classes)

    def forward(self, *inputs: Tensor) -> Tensor:
        contexts = [branch(values) for branch, values in zip(self.branches, inputs, strict=True)]
        logits: Tensor = self.output(self.dense(self.dropout(torch.cat(contexts, dim=1))).relu())
        return logits
