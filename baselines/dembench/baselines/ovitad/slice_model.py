"""What the paper's six models share: slices in, its optimiser and schedule, and a vote out."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from dembench.baselines.ovitad.networks import layer_parameters
from dembench.baselines.ovitad.slices import Modality, SliceStore, open_scan, read_slices
from dembench.baselines.training.examples import Examples, LabelledExamples
from dembench.baselines.training.loop import predict_probabilities, train_network
from dembench.baselines.training.model import Count, DeepBaseline, Patience, Rate
from dembench.baselines.training.plan import Plan
from dembench.baselines.voting import mean_probability, owners_of, vote_shares
from dembench.core.arrays import Floats, Integers
from dembench.core.errors import InputError
from dembench.core.model import Case, LabelledCases


class Resize(nn.Module):
    """From bytes to a square of values from 0 to 1. As a layer it runs on the GPU, if there is one."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, pixels: Tensor) -> Tensor:
        shrinks = self.size < max(pixels.shape[1:])
        resized = functional.interpolate(pixels[:, None] / 255, self.size, mode="bilinear", antialias=shrinks)
        return resized[:, 0]


def scan_probabilities(probabilities: Floats, owners: Integers, scans: int) -> Floats:
    """The shares of a scan's votes. Its slices' mean probability is one more, which only settles ties."""
    count = np.bincount(owners, minlength=scans)[:, None]
    votes = count * vote_shares(probabilities, owners, scans)
    return np.asarray((votes + mean_probability(probabilities, owners, scans)) / (count + 1))


@dataclass(kw_only=True)
class SliceModel(DeepBaseline[range]):
    """A scan's input is its rows in a `SliceStore`. The network is a `Resize`, then the classifier."""

    epochs: Count = 40
    batch_size: Count = 64
    learning_rate: Rate = 3e-5
    rate_decay: Annotated[float, Field(gt=0, le=1)] = 0.7
    patience: Patience = 0
    slice_step: Annotated[int, Field(ge=1, le=30)] = 1  # 4 uses every fourth height
    mixed_precision: bool = True

    @abstractmethod
    def build(self, modality: Modality, classes: int) -> nn.Sequential:
        """A new network."""

    def __post_init__(self) -> None:
        self._store: SliceStore | None = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_store": None}

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        found: dict[Modality, str] = {}
        for case in train.cases:
            with suppress(InputError):  # it is reported when the scan is read
                found.setdefault(open_scan(case)[1], case.id)
        if len(found) > 1:
            raise InputError(
                f"The training set mixes T1 scans, such as {found['T1']}, with fMRI, such as "
                f"{found['fMRI']}. A network takes one kind. Import a release of each."
            )
        self.modality: Modality = "fMRI" if "fMRI" in found else "T1"
        self._store = None
        super().fit(train, validation)

    def slices(self, cases: Sequence[Case]) -> Examples:
        """Those that a fitted model takes from these scans. `owners` are places in `cases`."""
        inputs, usable = self._inputs(cases)
        if not usable:
            raise InputError(f"None of these scans can be used. {' '.join(self._problems(most=1))}")
        examples = self._examples(inputs)
        return replace(examples, owners=np.array(usable)[examples.owners])

    def slice_probabilities(self, slices: Examples | LabelledExamples) -> Floats:
        return predict_probabilities(self.network, slices, self._plan())

    def retrained(
        self,
        train: LabelledExamples,
        validation: LabelledExamples | None,
        test: LabelledExamples,
        workspace: Path,
    ) -> Floats:
        """What a new network, trained as this one was but on these slices, says of the test slices."""
        trained = train_network(
            lambda: self._build(len(self._shares)),
            train,
            validation,
            self._plan(),
            device=self.device,
            workspace=workspace,
            progress=self.progress,
        )
        return predict_probabilities(trained.network, test, self._plan())

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "modality": self.modality,
            "image_size": next(self.network.children()).size,
            "layer_parameters": layer_parameters(self.network),
        }

    def _read(self, case: Case) -> range | None:
        slices = read_slices(case)
        if slices.modality != self.modality:
            raise InputError(f"Scan {case.id} is {slices.modality}, and the model takes {self.modality}.")
        pixels = slices.pixels if self.slice_step == 1 else slices.pixels[slices.z % self.slice_step == 0]
        self._store = self._store or SliceStore()
        return self._store.add(pixels) or None

    def _lacking(self) -> str:
        return "slice that shows anything"

    def _examples(self, inputs: Sequence[range]) -> Examples:
        assert self._store
        rows = np.concatenate([np.arange(each.start, each.stop) for each in inputs])
        return Examples(self._store.reader(rows), owners_of(inputs))

    def _build(self, classes: int) -> nn.Module:
        return self.build(self.modality, classes)

    def _plan(self) -> Plan:
        paper = replace(super()._plan(), rate_decay=self.rate_decay, choose_by="accuracy")
        return replace(paper, mixed_precision=self.mixed_precision)

    def _vote(self, probabilities: Floats, owners: Integers, cases: int) -> Floats:
        return scan_probabilities(probabilities, owners, cases)

    def _calibrates(self) -> bool:
        return False
