"""Two layers that all five networks share, without which a small cohort's windows are learnt by heart."""

import torch
from torch import Tensor, nn


class RandomStart(nn.Module):
    """In training, rotate each window in time. Where a window begins in a clip says nothing of the person."""

    def forward(self, windows: Tensor) -> Tensor:
        if not self.training:
            return windows
        count, steps, _ = windows.shape
        starts = torch.randint(steps, (count, 1, 1), device=windows.device)
        rows = torch.arange(steps, device=windows.device)[:, None] + starts
        return windows.take_along_dim(rows % steps, dim=1)


def class_layer(features: int, classes: int) -> nn.Linear:
    """It starts undecided. Early stopping can come before random first weights have been unlearnt."""
    layer = nn.Linear(features, classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
