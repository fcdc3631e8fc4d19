"""What is costly to work out from a raw recording: made in one decode, in parallel, and cached."""

import importlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from dembench.baselines.icare.extraction.image_network import ImageNetwork, loaded_network
from dembench.baselines.icare.extraction.sound import clean_sound, descriptors, spectrum_embeddings
from dembench.baselines.icare.extraction.video import watch
from dembench.baselines.icare.extraction.weights import Weights
from dembench.baselines.training.devices import find_device
from dembench.core.cache import Arrays, cached
from dembench.core.errors import InputError
from dembench.core.extras import needing_extras
from dembench.core.model import Case
from dembench.core.parallel import has_cluster, parallel_map, worker_count
from dembench.core.stream import Stream
from dembench.curation.readers.video import windowed_video
from dembench.curation.tracking.model_files import BODY, MESH, model_bytes
from dembench.curation.tracking.track_file import TRACKER_VERSION

# Raise this when any cached feature comes out differently.
VERSION = 1
PRODUCTS = {"video": ("landmarks", "pose", "skeleton", "fc6"), "audio": ("descriptors", "fc7")}
_MOST_JOBS_ON_A_GPU = 4  # each holds the networks in its memory


@dataclass(frozen=True)
class Extractor:
    products: frozenset[str]
    weights: dict[str, Weights]  # for those of fc6 and fc7 that are products
    face_rate: float
    denoise: bool
    device: str

    def check_tools(self) -> None:
        """A missing tool must stop the run here, or every recording would be blamed for it."""
        with needing_extras("Reading raw sound"):
            if "descriptors" in self.products:
                importlib.import_module("opensmile")
            if self.denoise and self.products & set(PRODUCTS["audio"]):
                importlib.import_module("noisereduce")
        if self.products & set(PRODUCTS["video"]):
            model_bytes(BODY if "skeleton" in self.products else MESH)
        for layer, weights in self.weights.items():
            loaded_network(weights, layer, find_device("cpu"))

    def stand_ins(self) -> Iterator[str]:
        """A sentence for each tool that is not the paper's."""
        if "landmarks" in self.products:
            yield "MediaPipe's face mesh stands in for OpenFace, and agrees with it only in part."
        if "skeleton" in self.products:
            yield "MediaPipe's pose model stands in for OpenPose."
        if self.denoise and self.products & set(PRODUCTS["audio"]):
            yield "Spectral gating stands in for the paper's neural denoiser."
        for layer, weights in self.weights.items():
            network = loaded_network(weights, layer, find_device("cpu"))
            if layer == "fc7" and not network.is_alexnet:
                yield f"{weights.name} stands in for AlexNet."
            if layer == "fc6" and not network.is_vgg_face:
                yield f"{weights.name} stands in for VGG-Face."
            if layer == "fc6" and not network.is_fine_tuned:
                yield f"{weights.name} was not fine-tuned on FER2013, as `dembench finetune` would do."

    def read(self, case: Case, recording: str) -> dict[str, Stream]:
        """The products of the case's `video` or `audio`."""
        files = self._files(case, recording)
        missing = frozenset(name for name, file in files.items() if not file.exists())
        made = cache(partial(self._make, case, recording))

        def make(name: str) -> Stream:
            return made(missing | {name})[name]

        return {name: kept_stream(case, file, partial(make, name)) for name, file in files.items()}

    def fill_cache(self, cases: Sequence[Case], jobs: int | None, progress: bool) -> list[tuple[Case, str]]:
        """Return the cases and recordings that crashed their decoder."""
        pending = []
        for item in ((case, recording) for case in cases for recording in PRODUCTS):
            with suppress(InputError):  # it is reported when it is read
                if not all(file.exists() for file in self._files(*item).values()):
                    pending.append(item)
        if self.weights and not has_cluster() and find_device(self.device).type != "cpu":
            jobs = min(worker_count(jobs), _MOST_JOBS_ON_A_GPU)
        title = "Features" if progress else None
        lived = parallel_map(self._fill, pending, jobs=jobs, on_crash=lambda _: False, progress=title)
        return [item for item, survived in zip(pending, lived, strict=True) if not survived]

    def _fill(self, item: tuple[Case, str]) -> bool:
        with suppress(InputError):
            self.read(*item)
        return True

    def _files(self, case: Case, recording: str) -> dict[str, Path]:
        names = set(self.products) & set(PRODUCTS[recording]) if recording in case.streams else set()
        if has_stored_track(case):
            names -= {"landmarks", "pose"}

        def key(name: str) -> object:
            settings = (
                self.denoise if recording == "audio" else (TRACKER_VERSION, name == "fc6" and self.face_rate)
            )
            return VERSION, settings, name in self.weights and self.weights[name].sha256

        return {name: case.cache_file(f"icare-{name}", [recording], key(name)) for name in sorted(names)}

    def _make(self, case: Case, recording: str, names: Collection[str]) -> dict[str, Stream]:
        if recording == "video":
            video = windowed_video(case.path("video"), case.streams["video"])
            network = self._network("fc6") if "fc6" in names else None
            return watch(video, skeleton="skeleton" in names, network=network, face_rate=self.face_rate)
        sound = clean_sound(case.stream("audio"), denoise=self.denoise)
        return {
            name: spectrum_embeddings(sound, self._network(name)) if name == "fc7" else descriptors(sound)
            for name in names
        }

    def _network(self, layer: str) -> ImageNetwork:
        return loaded_network(self.weights[layer], layer, find_device(self.device))


def has_stored_track(case: Case) -> bool:
    return "landmarks" in case.streams and (
        case.streams["landmarks"].format == "npz" or "video" not in case.streams
    )


def kept_stream(case: Case, file: Path, make: Callable[[], Stream]) -> Stream:
    def arrays() -> Arrays:
        return {name: np.asarray(part) for name, part in vars(make()).items()}

    kept = cached(file, arrays)
    whole = Stream(kept["values"], kept["coordinates"], kept["valid"], tuple(kept["channels"].tolist()))
    return whole if case.spans is None else whole.within(case.spans)
