"""`fetch`: every model that dembench would download, in one folder for an offline machine."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from dembench.baselines.icare.extraction.hub_weights import STAND_IN, downloaded_weights, offline_name
from dembench.core.errors import InputError
from dembench.core.files import PathLike, atomic_writer
from dembench.curation.hub import HUB_ERRORS
from dembench.curation.identity.face_models import SFACE_FILE, SFACE_REPOSITORY, downloaded_sface
from dembench.curation.tracking.model_files import SHA256, downloaded_bytes


@dataclass(frozen=True)
class Fetched:
    files: tuple[Path, ...]
    missing: tuple[str, ...]  # a sentence for each model that could not be downloaded


def fetch_models(out: PathLike, *, icare: bool = True) -> Fetched:
    """Fill `out`, for DEMBENCH_MODELS to name. `icare=False` leaves out VGG-16, which is nearly all of it."""
    folder, missing = Path(out), []
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the models.")
    for name in SHA256:
        with atomic_writer(folder / name) as file:
            file.write(downloaded_bytes(name))
    sources = {}
    if sface := downloaded_sface(insist=True):
        sources[SFACE_FILE] = sface
    else:
        missing.append(_missing(SFACE_REPOSITORY, "`curate` cannot compare faces"))
    try:
        sources |= {offline_name(STAND_IN): downloaded_weights(STAND_IN)} if icare else {}
    except HUB_ERRORS:
        missing.append(_missing(STAND_IN, "icare-cnn-lstm cannot embed faces or sound"))
    for name, source in sources.items():
        with atomic_writer(folder / name) as file, source.open("rb") as content:
            shutil.copyfileobj(content, file)
    return Fetched(tuple(folder / name for name in (*SHA256, *sources)), tuple(missing))


def _missing(repository: str, loss: str) -> str:
    return f"{repository} could not be downloaded from the Hugging Face Hub. Without it, {loss}. Try again."
