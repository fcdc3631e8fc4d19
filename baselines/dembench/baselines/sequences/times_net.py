"""TimesNet (Wu et al. 2023): a series is folded at its strongest periods, and convolved as a picture."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, gelu, pad

from dembench.baselines.sequences.layers import class_layer


class TimesNetwork(nn.Module):
    position: Tensor

    def __init__(
        self,
        steps: int,
        channels: int,
        classes: int,
        *,
        layers: int,
        width: int,
        periods: int,
        kernels: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.embedding = nn.Conv1d(channels, width, 3, padding=1, padding_mode="circular", bias=False)
        self.register_buffer("position", _sinusoids(steps, width), persistent=False)
        self.blocks = nn.Sequential(
            nn.Dropout(dropout),
            *(nn.Sequential(TimesBlock(width, periods, kernels), nn.LayerNorm(width)) for _ in range(layers)),
        )
        self.head = nn.Sequential(
            nn.GELU(), nn.Dropout(dropout), nn.Flatten(), class_layer(steps * width, classes)
        )

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.blocks(self.embedding(windows.mT).mT + self.position))
        return logits


class TimesBlock(nn.Module):
    """Each window has its own periods. Averaging over a batch would let one person's score sway another's."""

    def __init__(self, width: int, periods: int, kernels: int) -> None:
        super().__init__()
        self.periods = periods
        self.first, self.second = Inception2d(width, kernels), Inception2d(width, kernels)

    def forward(self, series: Tensor) -> Tensor:
        steps = series.shape[1]
        amplitudes = torch.fft.rfft(series, dim=1)[:, 1:].abs().mean(dim=2)  # the mean has no period
        strongest, frequencies = amplitudes.topk(min(self.periods, amplitudes.shape[1]))
        periods, shares = -(-steps // (frequencies + 1)), strongest.softmax(dim=1)
        first, second, total = self.first.merged(), self.second.merged(), series
        for period in periods.unique().tolist():
            (rows,) = (periods == period).any(dim=1).nonzero(as_tuple=True)
            folded = torch.unflatten(pad(series[rows].mT, (0, -steps % period)), 2, (-1, period))
            unfolded = _convolved(gelu(_convolved(folded, *first)), *second).flatten(2)[..., :steps].mT
            share = (shares * (periods == period)).sum(dim=1)[rows]
            total = total.index_add(0, rows, unfolded * share[:, None, None])
        return total


class Inception2d(nn.Module):
    """The mean of convolutions with kernels of 1, 3, 5 and so on."""

    def __init__(self, width: int, kernels: int) -> None:
        super().__init__()
        sizes = range(1, 2 * kernels, 2)
        self.weights = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(width, width, size, size), mode="fan_out") for size in sizes
        )
        self.biases = nn.Parameter(torch.zeros(kernels, width))

    def merged(self) -> tuple[Tensor, Tensor]:
        """The one kernel and bias that give that mean, at less than half the cost."""
        largest = self.weights[-1].shape[-1]
        centred = [pad(weight, [(largest - weight.shape[-1]) // 2] * 4) for weight in self.weights]
        return torch.stack(centred).mean(dim=0), self.biases.mean(dim=0)


def _convolved(pictures: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Parts of the kernel that could only ever meet padding are left out."""
    middle = kernel.shape[-1] // 2
    down, across = (min(middle, side - 1) for side in pictures.shape[2:])
    reaching = kernel[..., middle - down : middle + down + 1, middle - across : middle + across + 1]
    return conv2d(pictures, reaching, bias, padding=(down, across))


def _sinusoids(steps: int, width: int) -> Tensor:
    angles = torch.arange(steps)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]
