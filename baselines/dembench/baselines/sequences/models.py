"""The five sequence baselines and their settings. docs/training.md gives the choices made."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from torch import nn

from dembench.baselines.sequences.base import SequenceBaseline
from dembench.baselines.sequences.inception_time import InceptionEnsemble
from dembench.baselines.sequences.mixer import MixerNetwork
from dembench.baselines.sequences.times_net import TimesNetwork
from dembench.baselines.sequences.transformers import InvertedNetwork, PatchNetwork
from dembench.baselines.training.model import Count, Rate
from dembench.core.errors import InputError

type Few = Annotated[int, Field(ge=1, le=32)]
type Width = Annotated[int, Field(ge=1, le=2048)]
type Dropout = Annotated[float, Field(ge=0, lt=1)]


@dataclass(kw_only=True)
class InceptionTime(SequenceBaseline):
    members: Few = 5
    blocks: Few = 2  # of three Inception modules and a shortcut
    filters: Width = 32

    def _architecture(self, classes: int) -> nn.Module:
        return InceptionEnsemble(
            self._channels, classes, members=self.members, blocks=self.blocks, filters=self.filters
        )


@dataclass(kw_only=True)
class TSMixer(SequenceBaseline):
    layers: Few = 2
    hidden: Width = 64
    dropout: Dropout = 0.3
    learning_rate: Rate = 3e-3

    def _architecture(self, classes: int) -> nn.Module:
        return MixerNetwork(
            self._steps, self._channels, classes, layers=self.layers, hidden=self.hidden, dropout=self.dropout
        )


@dataclass(kw_only=True)
class _Transformer(SequenceBaseline):
    layers: Few = 3
    width: Width = 128
    heads: Few = 8
    hidden: Width = 256
    dropout: Dropout = 0.1

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise InputError(
                f"Setting 'width' cannot be {self.width} with {self.heads} heads. Make it a multiple of them."
            )

    def _sizes(self) -> dict[str, int]:
        return {"layers": self.layers, "width": self.width, "heads": self.heads, "hidden": self.hidden}


@dataclass(kw_only=True)
class PatchTST(_Transformer):
    """At the paper's size for small datasets."""

    width: Width = 16
    heads: Few = 4
    hidden: Width = 128
    dropout: Dropout = 0.2
    patch_steps: Count = 16
    stride_steps: Count = 8

    def _architecture(self, classes: int) -> nn.Module:
        patch, stride = min(self.patch_steps, self._steps), min(self.stride_steps, self._steps)
        shape = self._steps, self._channels, classes
        return PatchNetwork(*shape, patch=patch, stride=stride, dropout=self.dropout, **self._sizes())


@dataclass(kw_only=True)
class ITransformer(_Transformer):
    def _architecture(self, classes: int) -> nn.Module:
        return InvertedNetwork(self._steps, self._channels, classes, dropout=self.dropout, **self._sizes())


@dataclass(kw_only=True)
class TimesNet(SequenceBaseline):
    layers: Few = 2
    width: Width = 32
    periods: Few = 3
    kernels: Few = 6
    dropout: Dropout = 0.1

    def _architecture(self, classes: int) -> nn.Module:
        return TimesNetwork(
            self._steps,
            self._channels,
            classes,
            layers=self.layers,
            width=self.width,
            periods=self.periods,
            kernels=self.kernels,
            dropout=self.dropout,
        )
