"""Where a network runs, in what precision, and from which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import torch
from pydantic import Field
from torch import nn

from dembench.core.errors import InputError

type DeviceName = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:(0|[1-9][0-9]?))?)$")]

_PARAMETERS_WORTH_CASTING = 1_000_000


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


def precision(network: nn.Module, mixed: bool) -> torch.autocast:
    """bfloat16 needs no loss scaling, and pays only where it is in hardware.

    A CPU uses it only to train large networks. So a saved model predicts alike on every CPU.
    """
    device = next(network.parameters()).device
    if device.type == "cuda":
        pays = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        large = sum(each.numel() for each in network.parameters()) >= _PARAMETERS_WORTH_CASTING
        pays = network.training and large and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed and pays)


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
