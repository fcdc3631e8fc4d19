"""Weights from the Hugging Face Hub, or from their copy on an offline machine."""

from functools import cache
from pathlib import Path

from dembench.core.errors import InputError
from dembench.curation.hub import HUB_ERRORS, hub
from dembench.curation.tracking.model_files import offline_folder

STAND_IN = "timm/vgg16.tv_in1k"
_STAND_IN_REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
_HUB_FILE = "model.safetensors"


def offline_name(repository: str) -> str:
    return f"{repository.replace('/', '--')}.safetensors"


def hub_weights(repository: str) -> Path:
    if (folder := offline_folder()) and (copy := folder / offline_name(repository)).is_file():
        return copy
    try:
        return downloaded_weights(repository)
    except (*HUB_ERRORS, ValueError) as error:
        raise InputError(
            f"{_HUB_FILE} of {repository} could not be downloaded ({str(error).strip().splitlines()[0]}). "
            "Name a weights file with --set face_weights=FILE or --set sound_weights=FILE, "
            'or leave the embeddings out with --set \'without=["fc6", "fc7"]\'.'
        ) from None


@cache
def downloaded_weights(repository: str) -> Path:
    revision = _STAND_IN_REVISION if repository == STAND_IN else None
    with hub() as api:
        return Path(api.hf_hub_download(repository, _HUB_FILE, revision=revision))
