"""Two Transformers that differ in what a token is: a patch of one channel, or a whole channel."""

import torch
from torch import Tensor, nn

from dembench.baselines.sequences.layers import class_layer


class PatchNetwork(nn.Module):
    """PatchTST (Nie et al. 2023). Every channel passes alone through one encoder, as overlapping patches."""

    def __init__(
        self,
        steps: int,
        channels: int,
        classes: int,
        *,
        patch: int,
        stride: int,
        layers: int,
        width: int,
        heads: int,
        hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.patch, self.stride = patch, stride
        patches = (steps - patch) // stride + 2
        self.embedding = nn.Linear(patch, width)
        self.position = nn.Parameter(torch.empty(patches, width).uniform_(-0.02, 0.02))
        self.encoder = nn.Sequential(
            nn.Dropout(dropout), *(_Encoder(width, heads, hidden, dropout, _TokenNorm) for _ in range(layers))
        )
        self.head = _flat_head(channels * patches * width, classes, dropout)

    def encode(self, windows: Tensor) -> Tensor:
        """(windows, channels, patches, width). The last value is repeated to fill one more patch."""
        series = torch.cat([windows, windows[:, -1:].expand(-1, self.stride, -1)], dim=1).mT
        tokens = self.embedding(series.unfold(2, self.patch, self.stride)) + self.position
        encoded: Tensor = self.encoder(tokens.flatten(0, 1)).view_as(tokens)
        return encoded

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encode(windows))
        return logits


class InvertedNetwork(nn.Module):
    """iTransformer (Liu et al. 2024). A channel's whole window is one token, and tokens have no position."""

    def __init__(
        self,
        steps: int,
        channels: int,
        classes: int,
        *,
        layers: int,
        width: int,
        heads: int,
        hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(steps, width),
            nn.Dropout(dropout),
            *(_Encoder(width, heads, hidden, dropout, nn.LayerNorm) for _ in range(layers)),
            nn.LayerNorm(width),
        )
        self.head = _flat_head(channels * width, classes, dropout)

    def encode(self, windows: Tensor) -> Tensor:
        """(windows, channels, width)"""
        encoded: Tensor = self.encoder(windows.mT)
        return encoded

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encode(windows))
        return logits


class _Encoder(nn.Module):
    """A layer of the original Transformer, which normalises after each residual sum."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, norm: type[nn.Module]) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, width)
        )
        self.dropout, self.first_norm, self.second_norm = nn.Dropout(dropout), norm(width), norm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        attended, _ = self.attention(tokens, tokens, tokens, need_weights=False)
        tokens = self.first_norm(tokens + self.dropout(attended))
        fed: Tensor = self.second_norm(tokens + self.dropout(self.feed_forward(tokens)))
        return fed


class _TokenNorm(nn.BatchNorm1d):
    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.flatten(0, 1)).view_as(tokens)


def _flat_head(features: int, classes: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), class_layer(features, classes))
