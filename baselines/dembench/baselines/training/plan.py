"""How a network is to be trained, and the record of how it went."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Plan:
    epochs: int  # at most
    batch_size: int
    learning_rate: float
    patience: int = 0  # stop after this many epochs without a clearly better one; 0 never stops early
    optimiser: Literal["adam", "sgd"] = "adam"  # SGD has a momentum of 0.9
    rate_decay: float = 1.0  # multiplies the rate after each epoch
    balanced: bool = False  # weigh the loss so that every class counts the same
    choose_by: Literal["loss", "accuracy"] = "loss"  # on validation; the loss settles equal accuracies
    mixed_precision: bool = False  # for networks of large matrix products or convolutions; see `precision`
    seed: int = 0

    def rate(self, epoch: int) -> float:
        """Epochs count from 0."""
        return self.learning_rate * self.rate_decay**epoch


@dataclass(frozen=True)
class Epoch:
    """Means over examples. Training figures are taken as the network learns, with dropout on."""

    rate: float
    train_loss: float
    train_accuracy: float
    validation_loss: float | None = None  # without a validation set
    validation_accuracy: float | None = None
