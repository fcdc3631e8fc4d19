"""Where a network runs, in what precision, and from which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, TypeAlias

import torch
from pydantic import Field

from dembench.core.errors import InputError

DeviceName: TypeAlias = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:(0|[1-9][0-9]?))?)$")]


def find_device(name: str) -> torch.device:
    """`auto` is the first CUDA GPU if there is one, and else the CPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise InputError(
            f"Setting 'device' cannot be '{name}': torch finds {torch.cuda.device_count()} GPUs here. "
            "Use --set device=cpu, or install a build of torch with CUDA."
        )
    return torch.device("cuda", index)


def precision(device: torch.device, mixed: bool) -> torch.autocast:
    """bfloat16 needs no loss scaling, and pays only on a GPU that has it in hardware."""
    native = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed and native)


def generator(device: torch.device) -> torch.Generator:
    """The one that dropout draws from on this device."""
    if device.type != "cuda":
        return torch.default_generator
    torch.cuda.init()  # type: ignore[no-untyped-call]
    return torch.cuda.default_generators[device.index]


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Fix torch's random numbers and cuDNN's algorithms, and put back the caller's afterwards."""
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        torch.default_generator.manual_seed(seed)
        generator(device).manual_seed(seed)
        yield
