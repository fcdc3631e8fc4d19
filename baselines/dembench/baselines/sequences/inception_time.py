"""InceptionTime (Ismail Fawaz et al. 2020): an ensemble of residual networks with wide convolutions."""

import math

import torch
from torch import Tensor, nn

from dembench.baselines.sequences.layers import class_layer

_KERNELS = 40, 20, 10
_MODULES_PER_BLOCK = 3


class InceptionEnsemble(nn.Module):
    """The members differ in their first weights. Their probabilities are averaged."""

    def __init__(self, channels: int, classes: int, *, members: int, blocks: int, filters: int) -> None:
        super().__init__()
        width = (len(_KERNELS) + 1) * filters
        self.members = nn.ModuleList(
            nn.Sequential(
                *(_Block(width if depth else channels, filters) for depth in range(blocks)),
                nn.AdaptiveAvgPool1d(1),
                nn.Flatten(),
                class_layer(width, classes),
            )
            for _ in range(members)
        )

    def forward(self, windows: Tensor) -> Tensor:
        series = windows.mT.contiguous()
        logits = torch.stack([member(series) for member in self.members], dim=2)
        if self.training:
            return logits
        return logits.log_softmax(dim=1).logsumexp(dim=2) - math.log(len(self.members))


class _Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        width = (len(_KERNELS) + 1) * filters
        self.path = nn.Sequential(
            *(_Inception(width if depth else channels, filters) for depth in range(_MODULES_PER_BLOCK))
        )
        self.shortcut = nn.Sequential(nn.Conv1d(channels, width, 1, bias=False), nn.BatchNorm1d(width))

    def forward(self, series: Tensor) -> Tensor:
        return torch.relu(self.path(series) + self.shortcut(series))


class _Inception(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.bottleneck = nn.Conv1d(channels, filters, 1, bias=False) if channels > 1 else nn.Identity()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(filters if channels > 1 else 1, filters, size, padding=size // 2, bias=False)
            for size in _KERNELS
        )
        self.pooled = nn.Sequential(nn.MaxPool1d(3, 1, 1), nn.Conv1d(channels, filters, 1, bias=False))
        self.norm = nn.BatchNorm1d((len(_KERNELS) + 1) * filters)

    def forward(self, series: Tensor) -> Tensor:
        narrow = self.bottleneck(series)
        # A kernel of even size gives one step too many.
        branches = [convolution(narrow)[..., 1:] for convolution in self.convolutions]
        return torch.relu(self.norm(torch.cat([*branches, self.pooled(series)], dim=1)))
