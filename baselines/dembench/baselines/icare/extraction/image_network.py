"""VGG-16 and AlexNet, built from their weights in the layouts of timm, torchvision and Oxford's VGG-Face."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from dembench.baselines.icare.extraction.weights import Weights
from dembench.core.arrays import Floats, Pixels
from dembench.core.errors import InputError

FACE_PIXELS, SPECTROGRAM_PIXELS = 224, 227
FER2013_HEAD = "fer2013"

# By the number of convolutions: those that pooling follows, and the size of its window.
_POOLING = {13: ((2, 4, 7, 10, 13), 2), 5: ((1, 2, 5), 3)}
_DENSE = (
    ("pre_logits.fc1", "pre_logits.fc2"),
    ("classifier.0", "classifier.3"),
    ("classifier.1", "classifier.4"),
    ("fc6", "fc7"),
)
# The mean and spread of red, green and blue that the weights expect to be taken out.
_IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_VGG_FACE = (129.1863, 104.7624, 93.5940), (1.0, 1.0, 1.0)
_BATCH = 8


class ImageNetwork(nn.Module):
    """It takes (pictures, height, width, 3) RGB bytes, and ends with the ReLU of fc6 or of fc7."""

    def __init__(self, tensors: Mapping[str, Tensor], last: str) -> None:
        super().__init__()
        names = [
            key.removesuffix(".weight") for key in tensors if re.match(r"(features\.|conv).*weight", key)
        ]
        names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
        pooled, window = _POOLING[len(names)]
        dense = next(pair for pair in _DENSE if f"{pair[0]}.weight" in tensors)
        self.is_alexnet, self.is_vgg_face = len(names) == 5, "conv1_1" in names
        self.is_fine_tuned = f"{FER2013_HEAD}.weight" in tensors
        self.named_layers: dict[str, nn.Conv2d | nn.Linear] = {}
        self.layers = nn.Sequential()

        def add(name: str, layer: nn.Conv2d | nn.Linear, weight: Tensor) -> None:
            layer.load_state_dict(
                {"weight": weight.float(), "bias": tensors[f"{name}.bias"].float()}, assign=True
            )
            self.named_layers[name] = layer
            self.layers.extend([layer, nn.ReLU(inplace=True)])

        for number, name in enumerate(names, start=1):
            weight = tensors[f"{name}.weight"].contiguous(memory_format=torch.channels_last)
            outputs, inputs, kernel, _ = weight.shape
            stride, padding = (4, 2) if self.is_alexnet and number == 1 else (1, kernel // 2)
            add(name, nn.Conv2d(inputs, outputs, kernel, stride, padding, device="meta"), weight)
            if number in pooled:
                self.layers.append(nn.MaxPool2d(window, 2))
        self.layers.append(nn.Flatten())
        for name in dense[: 1 if last == "fc6" else 2]:
            weight = tensors[f"{name}.weight"].flatten(1)  # timm keeps these as convolutions
            self.width = len(weight)
            add(name, nn.Linear(weight.shape[1], self.width, device="meta"), weight)
            self.layers.append(nn.Dropout(0.5))
        self.channels = tuple(f"{last}_{unit}" for unit in range(self.width))
        mean, spread = torch.tensor(_VGG_FACE if self.is_vgg_face else _IMAGENET)
        self.mean, self.spread = nn.Buffer(mean), nn.Buffer(spread)

    def forward(self, pictures: Tensor) -> Tensor:
        outputs: Tensor = self.layers(((pictures - self.mean) / self.spread).permute(0, 3, 1, 2))
        return outputs

    def embed(self, pictures: Iterable[Pixels]) -> Floats:
        """A row for each picture, in half precision. Only one batch of pictures is in memory at a time."""
        rows, source = [np.empty((0, self.width), np.float16)], iter(pictures)
        while batch := list(islice(source, _BATCH)):
            with torch.inference_mode():
                outputs = self(torch.from_numpy(np.stack(batch)).to(self.mean.device))
                rows.append(outputs.clamp(max=torch.finfo(torch.half).max).half().cpu().numpy())
        return np.concatenate(rows)


def build_network(weights: Weights, last: str) -> ImageNetwork:
    """In evaluation mode. An empty batch checks that the layers fit together, at no cost."""
    tensors = weights.tensors()
    try:
        network = ImageNetwork(tensors, last).eval()
        network(torch.empty(0, FACE_PIXELS, FACE_PIXELS, 3))
    except KeyError, StopIteration, ValueError, RuntimeError:
        raise InputError(
            f"{weights.name} holds neither VGG-16 nor AlexNet in a known layout. Name the weights of timm's "
            "vgg16, of torchvision's vgg16 or alexnet, or of Oxford's vgg_face_dag."
        ) from None
    return network


@lru_cache(maxsize=4)
def loaded_network(weights: Weights, last: str, device: torch.device) -> ImageNetwork:
    return build_network(weights, last).to(device)
