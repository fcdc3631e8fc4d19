"""The paper's six models. Their defaults are its sizes."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from torch import nn

from dembench.baselines.ovitad.blocks import FusedAttention, ReAttention, Shape
from dembench.baselines.ovitad.networks import ClassAttentionTransformer, ResidualNetwork, VisionTransformer
from dembench.baselines.ovitad.slice_model import Resize, SliceModel
from dembench.baselines.ovitad.slices import Modality
from dembench.core.errors import InputError

type Side = Annotated[int, Field(ge=2, le=512)]  # in pixels
type Few = Annotated[int, Field(ge=1, le=48)]
type Width = Annotated[int, Field(ge=2, le=8192)]

_NEAREST_SIZES: dict[Modality, int] = {"T1": 112, "fMRI": 56}
_MOST_PATCHES = 1024


@dataclass(kw_only=True)
class Vit(SliceModel):
    image_size: Side | None = 224  # None suits the scans
    patch_size: Side = 32
    depth: Few = 6
    heads: Few = 16
    head_width: Width = 64
    width: Width = 1024
    hidden: Width = 2048
    dropout: Annotated[float, Field(ge=0, le=0.9)] = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        for size in [self.image_size] if self.image_size else _NEAREST_SIZES.values():
            if size % self.patch_size or (size // self.patch_size) ** 2 > _MOST_PATCHES:
                raise InputError(
                    f"Setting 'patch_size' cannot be {self.patch_size}: it must divide the image_size, "
                    f"{size}, into at most {_MOST_PATCHES} patches. Set both."
                )

    def build(self, modality: Modality, classes: int) -> nn.Sequential:
        size = self.image_size or _NEAREST_SIZES[modality]
        shape = Shape(
            size,
            self.patch_size,
            self.depth,
            self.heads,
            self.head_width,
            self.width,
            self.hidden,
            self.dropout,
        )
        return nn.Sequential(Resize(size), self._transformer(shape, classes))

    def _transformer(self, shape: Shape, classes: int) -> nn.Module:
        return VisionTransformer(shape, classes, FusedAttention)


@dataclass(kw_only=True)
class VitEightHeads(Vit):
    heads: Few = 8


@dataclass(kw_only=True)
class Ovitad(VitEightHeads):
    image_size: Side | None = None
    patch_size: Side = 14


class DeepVit(Vit):
    def _transformer(self, shape: Shape, classes: int) -> nn.Module:
        return VisionTransformer(shape, classes, ReAttention)


@dataclass(kw_only=True)
class Cait(Vit):
    depth: Few = 12
    class_depth: Few = 2

    def _transformer(self, shape: Shape, classes: int) -> nn.Module:
        return ClassAttentionTransformer(shape, classes, self.class_depth)


@dataclass(kw_only=True)
class ResNet50(SliceModel):
    image_size: Annotated[int, Field(ge=33, le=512)] = 224  # a batch norm needs more than one value
    channels: Annotated[int, Field(ge=1, le=256)] = 64  # of the first stage

    def build(self, modality: Modality, classes: int) -> nn.Sequential:
        return nn.Sequential(Resize(self.image_size), ResidualNetwork(self.channels, classes))
