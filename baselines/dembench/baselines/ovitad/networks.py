"""The paper's networks. Each takes grey slices, (batch, size, size) from 0 to 1, and returns logits.

The paper repeats a slice in three channels. The first layers keep a weight for each channel and apply their
sum to the one slice, which gives the same outputs and gradients.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dembench.baselines.ovitad.blocks import Attention, Block, Dropout, Shape, TalkingHeads

CHANNELS = 3


class Patches(nn.Linear):
    def __init__(self, shape: Shape) -> None:
        super().__init__(CHANNELS * shape.patch_size**2, shape.width)
        self.size, self.count = shape.patch_size, (shape.image_size // shape.patch_size) ** 2

    def forward(self, input: Tensor) -> Tensor:
        patches = input.unfold(1, self.size, self.size).unfold(2, self.size, self.size)
        weight = torch.unflatten(self.weight, 1, (-1, CHANNELS)).sum(-1)
        return functional.linear(patches.flatten(3).flatten(1, 2), weight, self.bias)


class VisionTransformer(nn.Module):
    """OViTAD and ViT, or DeepViT with its kind of attention."""

    def __init__(self, shape: Shape, classes: int, attention: type[Attention]) -> None:
        super().__init__()
        self.patches, self.dropout = Patches(shape), Dropout(shape.dropout)
        self.positions = nn.Parameter(torch.randn(self.patches.count + 1, shape.width))
        self.class_token = nn.Parameter(torch.randn(shape.width))
        self.blocks = nn.ModuleList(Block(shape, attention) for _ in range(shape.depth))
        self.head = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, classes))

    def embed(self, slices: Tensor) -> Tensor:
        """The class token, then the patches row by row."""
        tokens = torch.cat([self.class_token.expand(len(slices), 1, -1), self.patches(slices)], dim=1)
        result: Tensor = self.dropout(tokens + self.positions)
        return result

    def features(self, slices: Tensor) -> Tensor:
        tokens = self.embed(slices)
        for block in self.blocks:
            # The head reads only the class token, so the last block's other rows would be thrown away.
            tokens = block(tokens, first_only=block is self.blocks[-1])
        return tokens[:, 0]

    def forward(self, slices: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(slices))
        return logits


class ClassAttentionTransformer(nn.Module):
    """CaiT: the patches attend to each other, and only then does a class token attend to them."""

    def __init__(self, shape: Shape, classes: int, class_depth: int) -> None:
        super().__init__()
        self.patches, self.dropout = Patches(shape), Dropout(shape.dropout)
        self.positions = nn.Parameter(torch.randn(self.patches.count, shape.width))
        self.class_token = nn.Parameter(torch.randn(shape.width))
        self.blocks = nn.Sequential(*(Block(shape, TalkingHeads, scaled=True) for _ in range(shape.depth)))
        self.class_blocks = nn.ModuleList(Block(shape, TalkingHeads, scaled=True) for _ in range(class_depth))
        self.head = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, classes))

    def forward(self, slices: Tensor) -> Tensor:
        patches = self.blocks(self.dropout(self.patches(slices) + self.positions))
        token = self.class_token.expand(len(slices), 1, -1)
        for block in self.class_blocks:
            token = block(token, patches)
        logits: Tensor = self.head(token[:, 0])
        return logits


class Bottleneck(nn.Module):
    def __init__(self, given: int, width: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_convolution(given, width, 1),
            nn.ReLU(inplace=True),
            *_convolution(width, width, 3, stride),
            nn.ReLU(inplace=True),
            *_convolution(width, 4 * width, 1),
        )
        same = given == 4 * width and stride == 1
        self.shortcut = nn.Identity() if same else nn.Sequential(*_convolution(given, 4 * width, 1, stride))

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.residual(maps) + self.shortcut(maps))


class ResidualNetwork(nn.Module):
    """ResNet-50 at a width of 64."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.stem, norm = _convolution(CHANNELS, width, 7, 2)
        layers: list[nn.Module] = [norm, nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
        given = width
        for stage, count in enumerate((3, 4, 6, 3)):
            for number in range(count):
                layers.append(Bottleneck(given, width << stage, stride=2 if stage and not number else 1))
                given = 4 * width << stage
        self.layers, self.head = nn.Sequential(*layers), nn.Linear(given, classes)

    def forward(self, slices: Tensor) -> Tensor:
        weight = self.stem.weight.sum(1, keepdim=True)
        maps = functional.conv2d(slices[:, None], weight, stride=2, padding=3)
        logits: Tensor = self.head(self.layers(maps).mean((2, 3)))
        return logits


def _convolution(given: int, made: int, size: int, stride: int = 1) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    convolution = nn.Conv2d(given, made, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return convolution, nn.BatchNorm2d(made)


def layer_parameters(network: nn.Module) -> int:
    """The count of the paper's Table 4: layers' weights and biases, without embeddings, mixing or scales."""
    named = network.named_parameters()
    return sum(each.numel() for name, each in named if name.endswith((".weight", ".bias")))
