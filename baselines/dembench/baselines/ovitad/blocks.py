"""The parts that the vision transformers share."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    image_size: int
    patch_size: int
    depth: int
    heads: int
    head_width: int
    width: int  # of a token
    hidden: int  # of the perceptron
    dropout: float


class Dropout(nn.Dropout):
    """On a CPU, torch spends two 32-bit draws on each element. One 64-bit draw here serves four."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        count, dropped = input.numel(), int(self.p * 2**16)
        draws = torch.empty(-(-count // 4), dtype=torch.int64).random_(-(2**63), None)
        mask = draws.view(torch.int16)[:count].view(input.shape).ge_(dropped - 2**15).to(input.dtype)
        return input * mask.mul_(2**16 / (2**16 - dropped))


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads, inner = shape.heads, shape.heads * shape.head_width
        self.query, self.key, self.value = (nn.Linear(shape.width, inner, bias=False) for _ in range(3))
        self.out = nn.Linear(inner, shape.width)

    def forward(self, asking: Tensor, tokens: Tensor) -> Tensor:
        """Both are (batch, tokens, width). The result has a row for each token that is asking."""
        if asking.shape[1] == 1:
            # Pooling the tokens before projecting them gives the same sum for a fraction of the work.
            pooled = self.weights(asking, tokens).squeeze(2) @ tokens
            heard = torch.einsum("bhw,hdw->bhd", pooled, self._by_head(self.value)).flatten(1)[:, None]
        else:
            heard = self._attend(asking, tokens).transpose(1, 2).flatten(2)
        result: Tensor = self.out(heard)
        return result

    def weights(self, asking: Tensor, tokens: Tensor) -> Tensor:
        """(batch, heads, asking, tokens): what each token contributes."""
        queries = self._split(self.query(asking))
        if asking.shape[1] == 1:
            sought = torch.einsum("bhd,hdw->bhw", queries.squeeze(2), self._by_head(self.key))
            scores = (sought @ tokens.mT).unsqueeze(2)
        else:
            scores = queries @ self._split(self.key(tokens)).mT
        return self._normalised(scores * queries.shape[-1] ** -0.5)

    def _attend(self, asking: Tensor, tokens: Tensor) -> Tensor:
        return self.weights(asking, tokens) @ self._split(self.value(tokens))

    def _normalised(self, scores: Tensor) -> Tensor:
        return scores.softmax(-1)

    def _split(self, projected: Tensor) -> Tensor:
        return torch.unflatten(projected, -1, (self.heads, -1)).transpose(1, 2)

    def _by_head(self, projection: nn.Linear) -> Tensor:
        return torch.unflatten(projection.weight, 0, (self.heads, -1))


class FusedAttention(Attention):
    """Heads that do not mix can go through torch's one kernel."""

    def _attend(self, asking: Tensor, tokens: Tensor) -> Tensor:
        parts = self.query(asking), self.key(tokens), self.value(tokens)
        queries, keys, values = map(self._split, parts)
        return functional.scaled_dot_product_attention(queries, keys, values)


class ReAttention(Attention):
    """DeepViT's: the heads' maps are mixed and normalised across heads."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.mixing = nn.Parameter(torch.randn(shape.heads, shape.heads))
        self.norm = nn.LayerNorm(shape.heads)

    def _normalised(self, scores: Tensor) -> Tensor:
        mixed: Tensor = self.norm(scores.softmax(-1).movedim(1, -1) @ self.mixing)
        return mixed.movedim(-1, 1)


class TalkingHeads(Attention):
    """CaiT's: the heads are mixed before and after the softmax."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.before, self.after = (nn.Parameter(torch.randn(shape.heads, shape.heads)) for _ in range(2))

    def _normalised(self, scores: Tensor) -> Tensor:
        return ((scores.movedim(1, -1) @ self.before).softmax(-2) @ self.after).movedim(-1, 1)


class LayerScale(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((width,), 0.1))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens * self.scale


class Block(nn.Module):
    """Attention and then a perceptron, each on normalised tokens and added to them."""

    def __init__(self, shape: Shape, attention: type[Attention], *, scaled: bool = False) -> None:
        super().__init__()
        scale = LayerScale if scaled else nn.Identity
        self.norm, self.attention = nn.LayerNorm(shape.width), attention(shape)
        self.damping = nn.Sequential(Dropout(shape.dropout), scale(shape.width))
        self.perceptron = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.hidden),
            nn.GELU(),
            Dropout(shape.dropout),
            nn.Linear(shape.hidden, shape.width),
            Dropout(shape.dropout),
            scale(shape.width),
        )

    def forward(self, tokens: Tensor, context: Tensor | None = None, *, first_only: bool = False) -> Tensor:
        """The tokens attend to each other and to any `context`. `first_only` works out just the first."""
        normalised = self.norm(tokens)
        seen = normalised if context is None else torch.cat([normalised, context], dim=1)
        if first_only:
            tokens, normalised = tokens[:, :1], normalised[:, :1]
        tokens = tokens + self.damping(self.attention(normalised, seen))
        result: Tensor = tokens + self.perceptron(tokens)
        return result
