"""Finding and reading the weights of an image network."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import safetensors.torch
import torch

from dembench.baselines.icare.extraction.hub_weights import STAND_IN, hub_weights
from dembench.core.cache import file_stamp
from dembench.core.errors import InputError
from dembench.core.files import sha256

WEIGHTS_SETTINGS = {"fc6": "face_weights", "fc7": "sound_weights"}
_ENDINGS = ".safetensors", ".pth", ".pt", ".bin"


@dataclass(frozen=True)
class Weights:
    place: str  # a file's absolute path, or a repository on the Hub
    sha256: str

    @property
    def name(self) -> str:
        """What a run records, which gives away no folder."""
        return Path(self.place).name if self.place.endswith(_ENDINGS) else self.place

    def tensors(self) -> dict[str, torch.Tensor]:
        if find_weights(self.place) != self:
            raise InputError(f"{self.place} has changed since the model was fitted. Restore it, or fit anew.")
        path = _file(self.place)
        try:
            if self.place.endswith(_ENDINGS[1:]):
                found = torch.load(path, "cpu", weights_only=True)  # runs no code from the file
            else:
                found = safetensors.torch.load_file(path)
        except Exception:  # torch's reader fails on a damaged file in many ways
            found = None
        if not isinstance(found, dict) or not all(isinstance(each, torch.Tensor) for each in found.values()):
            raise InputError(f"{path} is damaged, or is not a plain state dict of tensors. Get a new copy.")
        return found


def find_weights(name: str) -> Weights:
    """`name` is a file, or a repository on the Hugging Face Hub that holds a model.safetensors."""
    path = _file(name)
    return Weights(str(path) if name.endswith(_ENDINGS) else name, _checksum(path, file_stamp(path)))


def _file(name: str) -> Path:
    if name.endswith(_ENDINGS):
        if not (path := Path(name).expanduser().absolute()).is_file():
            raise InputError(f"The weights file {name} is missing. Check the path.")
        return path
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or Path(name).exists():
        raise InputError(
            f"'{name}' names no weights. Give a file that ends in {' or '.join(_ENDINGS)}, "
            f"or a repository on the Hugging Face Hub, such as {STAND_IN}."
        )
    return hub_weights(name)


@cache
def _checksum(path: Path, stamp: object) -> str:
    return sha256(path)
