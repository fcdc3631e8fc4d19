"""Fine-tuning the face network on FER2013's expressions, as the paper does before it takes fc6."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import nn

from dembench.baselines.icare.extraction.hub_weights import STAND_IN
from dembench.baselines.icare.extraction.image_network import FACE_PIXELS, FER2013_HEAD, build_network
from dembench.baselines.icare.extraction.weights import find_weights
from dembench.baselines.icare.fer2013 import EMOTIONS, Faces, read_fer2013
from dembench.baselines.training.checkpoints import weights_of
from dembench.baselines.training.devices import DeviceName, find_device
from dembench.baselines.training.examples import LabelledExamples
from dembench.baselines.training.loop import predict_logits, train_network
from dembench.baselines.training.model import Count, Rate
from dembench.baselines.training.plan import Epoch, Plan
from dembench.core.arrays import Integers, Pixels
from dembench.core.errors import InputError
from dembench.core.files import PathLike, atomic_writer
from dembench.core.settings import Settings, check_settings


class FinetuneSettings(Settings):
    weights: str = STAND_IN
    epochs: Count = 5
    batch_size: Count = 32
    learning_rate: Rate = 1e-4
    device: DeviceName = "auto"


@dataclass(frozen=True)
class FineTuned:
    weights: Path
    pictures: int  # that it trained on
    history: list[Epoch]
    test_accuracy: float | None  # on FER2013's test pictures, which choose nothing


def finetune(
    fer2013: PathLike,
    out: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = False,
) -> FineTuned:
    """Train every layer by SGD, and write weights for `face_weights`. An interrupted call resumes."""
    chosen, target = check_settings(FinetuneSettings, settings), Path(out)
    if target.suffix != ".safetensors":
        raise InputError(f"{target} does not end in .safetensors. Name the file to write.")
    if target.exists():
        raise InputError(f"{target} exists already. Name a new file.")
    if seed < 0:
        raise InputError(f"seed is {seed}. Use 0 or more.")
    find_device(chosen.device)
    train, test = read_fer2013(Path(fer2013))
    weights = find_weights(chosen.weights)
    base = build_network(weights, "fc7")
    plan = Plan(
        epochs=chosen.epochs,
        batch_size=chosen.batch_size,
        learning_rate=chosen.learning_rate,
        optimiser="sgd",
        mixed_precision=True,
        seed=seed,
    )
    workspace = target.with_name(f".{target.stem}-{weights.sha256[:12]}-checkpoints")
    workspace.mkdir(parents=True, exist_ok=True)  # a place that cannot be written fails before training
    trained = train_network(
        lambda: nn.Sequential(base, nn.Linear(base.width, len(EMOTIONS))),
        _examples(train),
        None,
        plan,
        device=chosen.device,
        workspace=workspace,
        checkpoint_seconds=600,
        progress=progress,
    )
    layers: dict[str, nn.Module] = {**base.named_layers, FER2013_HEAD: [*trained.network.children()][-1]}
    tensors = {
        f"{name}.{key}": each for name, layer in layers.items() for key, each in weights_of(layer).items()
    }
    with atomic_writer(target) as file:
        # One key, because safetensors writes several in a random order, which changes the file's checksum.
        file.write(safetensors.torch.save(tensors, {"base": f"{weights.name} with SHA-256 {weights.sha256}"}))
    shutil.rmtree(workspace, ignore_errors=True)  # a second copy of this command may have been first
    accuracy = None
    if len(test.labels):
        decided = torch.argmax(predict_logits(trained.network, _examples(test), plan), dim=1).numpy()
        accuracy = float(np.mean(decided == test.labels))
    return FineTuned(target, len(train.labels), trained.history, accuracy)


def _examples(faces: Faces) -> LabelledExamples:
    def fetch(rows: Integers) -> Pixels:
        grey = np.array([cv2.resize(faces.pictures[row], (FACE_PIXELS, FACE_PIXELS)) for row in rows])
        return grey[..., None].repeat(3, axis=3)

    return LabelledExamples(fetch, faces.labels)
