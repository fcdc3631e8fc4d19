"""Finding and reading the weights of an image network."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import safetensors.torch
import torch

from dembench.core.cache import file_stamp
from dembench.core.errors import InputError
from dembench.core.files import sha256
from dembench.curation.hub import HUB_ERRORS, hub

STAND_IN = "timm/vgg16.tv_in1k"
WEIGHTS_SETTINGS = {"fc6": "face_weights", "fc7": "sound_weights"}
_STAND_IN_REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
_HUB_FILE = "model.safetensors"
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
    return _download(name)


@cache
def _checksum(path: Path, stamp: object) -> str:
    return sha256(path)


@cache
def _download(repository: str) -> Path:
    revision = _STAND_IN_REVISION if repository == STAND_IN else None
    try:
        with hub() as api:
            return Path(api.hf_hub_download(repository, _HUB_FILE, revision=revision))
    except (*HUB_ERRORS, ValueError) as error:
        raise InputError(
            f"{_HUB_FILE} of {repository} could not be downloaded ({str(error).strip().splitlines()[0]}). "
            "Name a weights file with --set face_weights=FILE or --set sound_weights=FILE, "
            'or leave the embeddings out with --set \'without=["fc6", "fc7"]\'.'
        ) from None
