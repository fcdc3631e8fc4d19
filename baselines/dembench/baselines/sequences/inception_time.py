"""InceptionTime (Ismail Fawaz et al. 2020): an ensemble of residual networks with wide convolutions."""

import math

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn
from torch.nn.functional import pad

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
        self.convolutions = WideConvolutions(filters if channels > 1 else 1, filters)
        self.pooled = nn.Sequential(nn.MaxPool1d(3, 1, 1), nn.Conv1d(channels, filters, 1, bias=False))
        self.norm = nn.BatchNorm1d((len(_KERNELS) + 1) * filters)

    def forward(self, series: Tensor) -> Tensor:
        branches = self.convolutions(self.bottleneck(series)), self.pooled(series)
        return torch.relu(self.norm(torch.cat(branches, dim=1)))


class WideConvolutions(nn.Module):
    """Convolutions of each kernel size that keep the length. By FFT they take a third of the time."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.kernels = nn.ParameterList(nn.Conv1d(channels, filters, size).weight for size in _KERNELS)

    def forward(self, series: Tensor) -> Tensor:
        steps, half = series.shape[2], max(_KERNELS) // 2
        kernels = torch.cat([pad(kernel, [half - kernel.shape[2] // 2] * 2) for kernel in self.kernels])
        length = next_fast_len(max(steps, half) + half, real=True)  # so that nothing kept wraps around
        spectra = torch.fft.rfft(series, length).permute(2, 0, 1).contiguous()
        responses = torch.fft.rfft(kernels.flip(2), length).permute(2, 1, 0).contiguous()
        convolved: Tensor = torch.fft.irfft((spectra @ responses).permute(1, 2, 0), length)
        return convolved[..., half : half + steps]
