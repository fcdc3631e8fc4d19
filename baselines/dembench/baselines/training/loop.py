"""Training a classifier, choosing its epoch on validation, and predicting with it."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dembench.baselines.training.checkpoints import State, weights_of
from dembench.baselines.training.devices import find_device, precision, seeded
from dembench.baselines.training.examples import Examples, LabelledExamples, arrays_of, batches, prefetched
from dembench.baselines.training.plan import Epoch, Plan
from dembench.core.arrays import Floats
from dembench.core.errors import InputError
from dembench.core.progress import progress_bar
from dembench.core.stored import FORMAT_VERSION

_LEAST_GAIN = 1e-3  # in validation loss, which on separable data falls a little for ever


@dataclass(frozen=True, eq=False)
class Trained:
    network: nn.Module  # with the best epoch's weights, in evaluation mode, on the device
    history: list[Epoch]
    best_epoch: int  # counts from 1


def train_network(
    build: Callable[[], nn.Module],
    train: LabelledExamples,
    validation: LabelledExamples | None,
    plan: Plan,
    *,
    device: str = "auto",
    workspace: Path | None = None,
    checkpoint_seconds: float = 120,
    progress: bool = False,
) -> Trained:
    """Minimise the cross-entropy of the logits that the network returns.

    `build` is called under the plan's seed. Without validation examples the last epoch is kept. A call that
    was cut short goes on from its checkpoint in `workspace`, and ends as if it had never stopped.

    While it trains, an ensemble may return (examples, classes, members). Each member then learns by itself.
    """
    place = find_device(device)
    steps = -(-len(train) // plan.batch_size)
    with seeded(plan.seed, place), progress_bar("Training", plan.epochs * steps, show=progress) as advance:
        network = build().to(place)
        state = State(network, _optimiser(network, plan), torch.zeros(2, dtype=torch.float64, device=place))
        checkpoint = workspace and workspace / _checkpoint_name(network, train, validation, plan, place)
        if checkpoint:
            state.restore(checkpoint)
        for _ in range(len(state.history) * steps + state.step):
            advance()
        saved = time.monotonic()
        while len(state.history) < plan.epochs and not _out_of_patience(state, plan):
            for _ in _steps(state, train, plan):
                advance()
                if checkpoint and time.monotonic() - saved >= checkpoint_seconds:
                    state.save(checkpoint)
                    saved = time.monotonic()
            if not _close_epoch(state, train, validation, plan):
                break
    if not state.best_epoch:
        raise InputError(
            "Training broke down in its first epoch: the loss is not a number. Lower the learning rate, as "
            f"with --set learning_rate={plan.learning_rate / 10:g}, and check that the inputs are finite."
        )
    network.load_state_dict(state.best)
    network.zero_grad()
    return Trained(network.eval(), state.history, state.best_epoch)


def predict_logits(network: nn.Module, examples: Examples | LabelledExamples, plan: Plan) -> Tensor:
    """The network's output for each of at least one example, on the CPU. It runs where its weights are."""
    device = next(network.parameters()).device
    rows = batches(np.arange(len(examples)), plan.batch_size)
    network.eval()
    with torch.inference_mode(), precision(network, plan.mixed_precision):
        outputs = [network(*inputs).float() for inputs in prefetched(examples.fetch, rows, device)]
    return torch.cat(outputs).cpu()


def predict_probabilities(network: nn.Module, examples: Examples | LabelledExamples, plan: Plan) -> Floats:
    return predict_logits(network, examples, plan).double().softmax(dim=1).numpy()


def _optimiser(network: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if plan.optimiser == "sgd":
        return torch.optim.SGD(learning, momentum=0.9, fused=True)
    return torch.optim.Adam(learning, fused=True)


def _steps(state: State, train: LabelledExamples, plan: Plan) -> Iterator[None]:
    """The rest of an epoch, pausing after each step. Nothing here waits for a GPU."""
    network, epoch, device = state.network.train(), len(state.history), state.totals.device
    order = np.random.default_rng([plan.seed, epoch]).permutation(len(train))
    state.optimiser.param_groups[0]["lr"] = plan.rate(epoch)
    importance = _importance(train, plan)
    for *inputs, labels, weights in prefetched(
        lambda rows: (*arrays_of(train.fetch(rows)), train.labels[rows].astype(np.int64), importance[rows]),
        batches(order, plan.batch_size)[state.step :],
        device,
    ):
        state.optimiser.zero_grad()
        with precision(network, plan.mixed_precision):
            logits = network(*inputs)
        loss, right = _judged(logits.float(), labels, weights)
        (loss / len(labels)).backward()  # type: ignore[no-untyped-call]
        state.optimiser.step()
        state.totals += torch.stack([loss.detach(), right])
        state.step += 1
        yield


def _close_epoch(
    state: State, train: LabelledExamples, validation: LabelledExamples | None, plan: Plan
) -> bool:
    """Record the epoch and keep its weights if they are the best. False if training has broken down."""
    figures: list[float] = (state.totals / len(train)).tolist()
    if validation:
        labels, weights = torch.tensor(validation.labels).long(), torch.tensor(_importance(validation, plan))
        judged = _judged(predict_logits(state.network, validation, plan), labels, weights)
        figures += [total.item() / len(validation) for total in judged]
    if not all(map(math.isfinite, figures)):
        return False
    state.history.append(Epoch(plan.rate(len(state.history)), *figures))
    merits = [_merit(epoch, plan) for epoch in state.history]
    if not validation or merits.index(max(merits)) == len(merits) - 1:
        state.best_epoch, state.best = len(state.history), weights_of(state.network)
    state.step = 0
    state.totals.zero_()
    return True


def _judged(logits: Tensor, labels: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The summed loss, and the number of right answers."""
    members = logits.reshape(*logits.shape[:2], -1)
    losses = cross_entropy(members, labels[:, None].expand(-1, members.shape[2]), reduction="none").mean(
        dim=1
    )
    return (losses * weights).sum(), (members.mean(dim=2).argmax(dim=1) == labels).sum(dtype=losses.dtype)


def _importance(examples: LabelledExamples, plan: Plan) -> Floats:
    """Each example's weight in the loss. Their mean is 1."""
    if not plan.balanced:
        return np.ones(len(examples), np.float32)
    counts = np.bincount(examples.labels)
    return np.asarray(len(examples) / np.count_nonzero(counts) / counts[examples.labels], np.float32)


def _merit(epoch: Epoch, plan: Plan) -> tuple[float, float]:
    accuracy = epoch.validation_accuracy if plan.choose_by == "accuracy" else None
    return accuracy or 0.0, -(epoch.validation_loss or 0.0)


def _out_of_patience(state: State, plan: Plan) -> bool:
    merits = [_merit(epoch, plan) for epoch in state.history]
    if not 0 < plan.patience < len(merits) or state.history[0].validation_loss is None:
        return False
    accuracy, minus_loss = max(merits[: -plan.patience])
    return max(merits[-plan.patience :]) <= (accuracy, minus_loss + _LEAST_GAIN)


def _checkpoint_name(
    network: nn.Module,
    train: LabelledExamples,
    validation: LabelledExamples | None,
    plan: Plan,
    device: torch.device,
) -> str:
    """It changes with the plan, the layers, the labels and a sample of the inputs."""
    digest = hashlib.sha256(repr((FORMAT_VERSION, plan, network, device.type)).encode())
    digest.update(repr([(name, each.shape) for name, each in network.state_dict().items()]).encode())
    for examples in filter(None, (train, validation)):
        sample = examples.fetch(np.unique([0, len(examples) // 2, len(examples) - 1]))
        for array in (examples.labels, *arrays_of(sample)):
            digest.update(array.tobytes())
    return f"{digest.hexdigest()[:32]}.safetensors"
