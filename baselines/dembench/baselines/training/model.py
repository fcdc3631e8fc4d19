"""The base of every deep model, which then supplies only its network, its examples and its vote."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import safetensors.torch
from pydantic import Field
from torch import nn

from dembench.baselines.fitted import Baseline, Usable
from dembench.baselines.training.checkpoints import weights_of
from dembench.baselines.training.devices import DeviceName, find_device, seeded
from dembench.baselines.training.examples import Examples
from dembench.baselines.training.holdout import held_out
from dembench.baselines.training.loop import predict_probabilities, train_network
from dembench.baselines.training.plan import Plan
from dembench.baselines.voting import mean_probability
from dembench.core.arrays import Floats, Integers
from dembench.core.model import LabelledCases

# A subclass that changes a default repeats the annotation, and with it the limits.
type Count = Annotated[int, Field(ge=1)]
type Patience = Annotated[int, Field(ge=0)]
type Rate = Annotated[float, Field(gt=0, le=10)]


@dataclass(kw_only=True)
class DeepBaseline[Input](Baseline[Input]):
    """A subclass writes `_read`, `_lacking`, `_build` and `_examples`.

    Once fitted it has `network`, and the `history` of its epochs with the `best_epoch` among them.
    """

    epochs: Count = 50
    batch_size: Count = 32
    learning_rate: Rate = 1e-3
    patience: Patience = 10  # 0 never stops early
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.2  # of the training set, if there is no validation set
    device: DeviceName = "auto"
    seed: int = 0
    workspace: Path | None = None
    progress: bool = False

    @abstractmethod
    def _build(self, classes: int) -> nn.Module:
        """A new network that returns logits. It is called again when a saved model is used."""

    @abstractmethod
    def _examples(self, inputs: Sequence[Input]) -> Examples:
        """At least one for each input. `owners` are places in `inputs`."""

    def _learn(self, train: Usable[Input]) -> None:
        """Fit what `_build` and `_examples` depend on, such as a scaling, and keep it in attributes."""

    def _vote(self, probabilities: Floats, owners: Integers, cases: int) -> Floats:
        return mean_probability(probabilities, owners, cases)

    def _plan(self) -> Plan:
        """For another optimiser or a schedule, return `dataclasses.replace(super()._plan(), ...)`."""
        return Plan(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            patience=self.patience,
            seed=self.seed,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Weights are saved as safetensors, and tied to no GPU."""
        state = super().__getstate__()
        if "_weights" in state:
            device = "cpu" if self.device == "cpu" else "auto"
            state |= {"_network": None, "workspace": None, "device": device}
        return state

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        find_device(self.device)  # refuse a missing GPU before any recording is read
        self._network: nn.Module | None = None
        self._held_out = 0
        if len(set(validation.labels)) < 2:  # one class would choose the epoch that most favours it
            train, validation = held_out(train, self.holdout, self.seed)
            self._held_out = len(validation)
        super().fit(train, validation)

    @property
    def network(self) -> nn.Module:
        if self._network is None:
            device = find_device(self.device)
            with seeded(self.seed, device):
                network = self._build(len(self._shares))
            network.load_state_dict(safetensors.torch.load(self._weights))
            self._network = network.to(device).eval()
        return self._network

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        if self._held_out:
            described["notes"].append(
                "There is no validation set of two classes, so some training groups were held out to choose "
                "the epoch."
            )
        if self.history[-1].validation_loss is None:
            described["notes"].append("With nothing to choose an epoch on, the last one was kept.")
        return described | {
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
            "device": next(self.network.parameters()).device.type,
            "held_out": self._held_out,
            "best_epoch": self.best_epoch,
            "history": list(map(asdict, self.history)),
        }

    def _fit(self, train: Usable[Input], validation: Usable[Input]) -> None:
        self._learn(train)
        can_choose = len(set(validation.labels)) > 1
        trained = train_network(
            lambda: self._build(len(train.classes)),
            self._examples(train.inputs).labelled(train.labels),
            self._examples(validation.inputs).labelled(validation.labels) if can_choose else None,
            self._plan(),
            device=self.device,
            workspace=self.workspace,
            progress=self.progress,
        )
        self._network = trained.network
        self._weights: bytes = safetensors.torch.save(weights_of(trained.network))
        self.history, self.best_epoch = trained.history, trained.best_epoch

    def _example_probabilities(self, inputs: Sequence[Input]) -> tuple[Floats, Integers]:
        """Before the vote: a row for each window or slice, and the place in `inputs` of its case."""
        examples = self._examples(inputs)
        return predict_probabilities(self.network, examples, self._plan()), examples.owners

    def _probabilities(self, inputs: Sequence[Input]) -> Floats:
        return self._vote(*self._example_probabilities(inputs), len(inputs))
