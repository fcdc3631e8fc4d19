"""TSMixer (Chen et al. 2023): perceptrons that mix along time and across channels in turn."""

from torch import Tensor, nn

from dembench.baselines.sequences.layers import class_layer


class MixerNetwork(nn.Module):
    """The temporal projection gives one step for each channel, and a linear layer classifies those."""

    def __init__(
        self, steps: int, channels: int, classes: int, *, layers: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_Mixer(steps, channels, hidden, dropout) for _ in range(layers)))
        self.projection = nn.Linear(steps, 1)
        # A window starts anywhere in a clip, so at first no step counts for more than another.
        nn.init.constant_(self.projection.weight, 1 / steps)
        self.head = class_layer(channels, classes)

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.projection(self.layers(windows).mT).squeeze(2))
        return logits


class _Mixer(nn.Module):
    def __init__(self, steps: int, channels: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.time_norm = _PlaneNorm()
        self.along_time = nn.Sequential(nn.Linear(steps, steps), nn.ReLU(), nn.Dropout(dropout))
        self.across_channels = nn.Sequential(
            _PlaneNorm(),
            nn.Linear(channels, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, channels),
            nn.Dropout(dropout),
        )

    def forward(self, windows: Tensor) -> Tensor:
        windows = windows + self.along_time(self.time_norm(windows).mT).mT
        mixed: Tensor = windows + self.across_channels(windows)
        return mixed


class _PlaneNorm(nn.BatchNorm2d):
    """The paper's 2D normalisation: a batch norm whose statistics span both time and channels."""

    def __init__(self) -> None:
        super().__init__(1)

    def forward(self, windows: Tensor) -> Tensor:
        return super().forward(windows.unsqueeze(1)).squeeze(1)
