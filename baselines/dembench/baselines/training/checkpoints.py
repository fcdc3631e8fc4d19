"""A training run's whole state, which can be saved after any step and taken up exactly there."""

import json
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from dembench.baselines.training.devices import generator
from dembench.baselines.training.plan import Epoch
from dembench.core.files import write_bytes
from dembench.core.stored import FORMAT_VERSION


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    """A copy on the CPU, laid out as safetensors needs it."""
    return {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }


@dataclass(eq=False)
class State:
    network: nn.Module
    optimiser: torch.optim.Optimizer
    totals: Tensor  # this epoch's summed loss and right answers, on the network's device
    step: int = 0  # batches done in this epoch
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0  # counts from 1
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        parts = {
            "network": self.network.state_dict(),
            "best": self.best,
            "loop": {"totals": self.totals, "random": generator(self.totals.device).get_state()},
            **{str(number): moments for number, moments in self.optimiser.state_dict()["state"].items()},
        }
        tensors = {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        place = {"step": self.step, "best_epoch": self.best_epoch, "history": list(map(asdict, self.history))}
        metadata = {"format_version": str(FORMAT_VERSION), "place": json.dumps(place)}
        metadata["crc32"] = _checksum(metadata["place"], tensors)
        write_bytes(path, safetensors.torch.save(tensors, metadata))

    def restore(self, path: Path) -> None:
        """A missing or damaged file leaves the state at the start, from where training gives the same."""
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {key: file.get_tensor(key).clone() for key in file.offset_keys()}  # off the file
        except OSError, safetensors.SafetensorError:
            return
        if metadata.get("crc32") != _checksum(metadata.get("place", ""), tensors):
            return
        place = json.loads(metadata["place"])
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        self.network.load_state_dict(parts["network"])
        parameters = self.optimiser.param_groups[0]["params"]
        moments = {
            int(part): {name: _laid_out_like(parameters[int(part)], each) for name, each in named.items()}
            for part, named in parts.items()
            if part.isdigit()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.totals.copy_(parts["loop"]["totals"])
        generator(self.totals.device).set_state(parts["loop"]["random"])
        self.step, self.best_epoch, self.best = place["step"], place["best_epoch"], parts["best"]
        self.history = [Epoch(**epoch) for epoch in place["history"]]


def _checksum(place: str, tensors: dict[str, Tensor]) -> str:
    """The format has none of its own."""
    crc = zlib.crc32(place.encode())
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode(), crc)
        crc = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, crc)
    return str(crc)


def _laid_out_like(parameter: Tensor, moment: Tensor) -> Tensor:
    """Fused optimisers pair values by their place in memory, which differs for channels-last weights."""
    return torch.empty_like(parameter).copy_(moment) if moment.shape == parameter.shape else moment
