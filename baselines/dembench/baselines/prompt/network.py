"""An LSTM whose last state is classified, trained in memory that does not grow with the clips' length."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

_PIECE_FRAMES = 32
# The CPU's fused LSTM also works out the inputs' gradient, which for wide ones costs more than fusing saves.
_WIDEST_FUSED = 256
# Single precision cannot add a gradient this much smaller to the one that it began as.
_FADED = 2**-24


class LastStateLstm(nn.Module):
    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        # torch scales these by the hidden size alone, which saturates the gates of a narrow LSTM on HOG.
        bound = max(inputs, hidden) ** -0.5
        nn.init.uniform_(self.lstm.get_parameter("weight_ih_l0"), -bound, bound)
        self.head = nn.Linear(hidden, classes)

    def forward(self, clips: Tensor, starts: Tensor) -> Tensor:
        """`clips` is (clips, frames, inputs). They end together, and what lies before `starts` is ignored."""
        last = _InPieces.apply(self.lstm, clips, starts, *self.lstm.parameters())
        logits: Tensor = self.head(last)
        return logits


class _InPieces(torch.autograd.Function):
    """Only the states between pieces are kept. Going back, pieces are run again until the gradient fades."""

    @staticmethod
    def forward(context: Any, lstm: nn.LSTM, clips: Tensor, starts: Tensor, *weights: Tensor) -> Tensor:
        cuts = sorted({*starts.tolist(), *range(clips.shape[1], 0, -_PIECE_FRAMES)})
        state, pieces = weights[0].new_zeros((2, 1, len(clips), lstm.hidden_size)), []
        for first, last in pairwise(cuts):
            piece = clips[:, first:last], (starts < first)[:, None]
            pieces.append((state, *piece))
            state = _advanced(lstm, state, *piece)
        context.lstm, context.pieces = lstm, pieces
        return state[0, 0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        lstm, pieces = context.lstm, vars(context).pop("pieces")  # or the loss would keep the batch alive
        weights = list(lstm.parameters())
        gradient = torch.stack([gradients[0], torch.zeros_like(gradients[0])])[:, None]
        totals, faded = list(map(torch.zeros_like, weights)), gradient.abs().max() * _FADED
        for before, *piece in reversed(pieces):
            with torch.enable_grad():
                state = before.detach().requires_grad_()
                after = _advanced(lstm, state, *piece)
            gradient, *parts = torch.autograd.grad(after, [state, *weights], gradient)
            for total, part in zip(totals, parts, strict=True):
                total.add_(part)
            if gradient.abs().max() <= faded:
                break
        return None, None, None, *totals


def _advanced(lstm: nn.LSTM, state: Tensor, frames: Tensor, begun: Tensor) -> Tensor:
    with torch.backends.mkldnn.flags(lstm.input_size <= _WIDEST_FUSED, None, None, None):
        return torch.stack(lstm(frames.to(state.dtype), tuple(state * begun))[1])
