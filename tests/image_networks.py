"""Tiny image networks with random weights, saved in the layouts that real ones come in."""

import safetensors.torch
import torch
from torch import nn

WIDTH = 12


def tiny_vgg():
    """Laid out as torchvision's vgg16."""
    features, inputs = [], 3
    for count in (2, 2, 3, 3, 3):
        for _ in range(count):
            features += [nn.Conv2d(inputs, 4, 3, padding=1), nn.ReLU()]
            inputs = 4
        features.append(nn.MaxPool2d(2))
    dense = [nn.Linear(4 * 49, WIDTH), nn.ReLU(), nn.Dropout(), nn.Linear(WIDTH, WIDTH), nn.ReLU()]
    return _network(features, dense)


def tiny_alexnet():
    """Laid out as torchvision's alexnet."""
    features = [nn.Conv2d(3, 8, 11, 4, 2), nn.ReLU(), nn.MaxPool2d(3, 2)]
    features += [nn.Conv2d(8, 8, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)]
    features += [layer for _ in range(3) for layer in (nn.Conv2d(8, 8, 3, padding=1), nn.ReLU())]
    dense = [
        nn.Dropout(),
        nn.Linear(8 * 36, WIDTH),
        nn.ReLU(),
        nn.Dropout(),
        nn.Linear(WIDTH, WIDTH),
        nn.ReLU(),
    ]
    return _network([*features, nn.MaxPool2d(3, 2)], dense)


def saved(tensors, path):
    if path.suffix == ".safetensors":
        safetensors.torch.save_file(dict(tensors), path)
    else:
        torch.save(tensors, path)
    return str(path)


def _network(features, dense):
    network = nn.Sequential()
    network.features, network.flat, network.classifier = (
        nn.Sequential(*features),
        nn.Flatten(),
        nn.Sequential(*dense),
    )
    generator = torch.Generator().manual_seed(0)
    for name, parameter in network.named_parameters():
        if name.endswith("weight"):
            nn.init.kaiming_normal_(parameter, generator=generator)
        else:
            nn.init.uniform_(parameter, 0.05, 0.2, generator)
    return network.eval()
