"""Where a fitted vision transformer looks. Each function takes resized slices, (batch, size, size)."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor

from dembench.baselines.ovitad.blocks import Block
from dembench.baselines.ovitad.networks import VisionTransformer


@torch.inference_mode()
def attention_weights(network: VisionTransformer, slices: Tensor) -> Tensor:
    """(batch, layers, heads, tokens, tokens), after the softmax. Token 0 is the class token."""
    tokens, layers = network.embed(slices), []
    for block in cast(Iterable[Block], network.blocks):
        normalised = block.norm(tokens)
        layers.append(block.attention.weights(normalised, normalised))
        tokens = block(tokens)
    return torch.stack(layers, dim=1)


def on_patches(weights: Tensor) -> Tensor:
    """The class token's row of (..., tokens, tokens), laid out as the patches are."""
    side = round((weights.shape[-1] - 1) ** 0.5)
    return torch.unflatten(weights[..., 0, 1:], -1, (side, side))


def rollout(weights: Tensor) -> Tensor:
    """(batch, tokens, tokens): attention carried through the layers, with half for each residual path."""
    identity = torch.eye(weights.shape[-1], device=weights.device)
    carried = identity
    for layer in weights.mean(dim=2).unbind(dim=1):
        carried = (layer + identity) / 2 @ carried
    return carried


@torch.inference_mode()
def global_attention(network: VisionTransformer, slices: Tensor) -> Tensor:
    """Equation 2, from 0 to 255: each pixel times every element of the last feature vector, summed.

    That is the slice times one number, so once normalised it is the slice itself or its negative.
    """
    product = slices * network.features(slices).sum(dim=1)[:, None, None]
    lifted = product - product.amin(dim=(1, 2), keepdim=True)
    return (255 * lifted / lifted.amax(dim=(1, 2), keepdim=True)).nan_to_num()
