"""`icare-cnn-lstm`: whether an activation was liked, by a vote of its one-second segments."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from dembench.baselines.fitted import Usable
from dembench.baselines.icare.extraction.feature_sets import (
    FeatureSet,
    Source,
    choose_sources,
    raw_products,
    read_features,
)
from dembench.baselines.icare.extraction.hub_weights import STAND_IN
from dembench.baselines.icare.extraction.raw import Extractor
from dembench.baselines.icare.extraction.weights import WEIGHTS_SETTINGS, find_weights
from dembench.baselines.icare.importance import Losses, permutation_losses
from dembench.baselines.icare.network import Branch, CnnLstm
from dembench.baselines.icare.segments import BRANCHES, Segments, Store, cut, examples_of, learn_columns
from dembench.baselines.training.examples import Examples
from dembench.baselines.training.model import Count, DeepBaseline, Patience
from dembench.baselines.voting import majority_vote
from dembench.core.arrays import Integers
from dembench.core.errors import InputError, examples
from dembench.core.model import Case

type Size = Annotated[int, Field(ge=1, le=4096)]
type ByBranch = tuple[Size, Size, Size]  # video, ComParE, DeepSpectrum


@dataclass(kw_only=True)
class IcareCnnLstm(DeepBaseline[Segments]):
    source: Source | Literal["auto"] = "auto"
    without: tuple[FeatureSet, ...] = ()
    face_weights: str = STAND_IN
    sound_weights: str = STAND_IN
    face_rate: Annotated[float, Field(ge=1, le=30)] = 30.0
    denoise: bool = True
    segment_seconds: Annotated[float, Field(ge=0.25, le=30)] = 1.0
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    filters: ByBranch = (256, 64, 256)
    pools: ByBranch = (3, 5, 3)
    units: ByBranch = (512, 64, 512)
    dense: Size = 256
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    batch_size: Count = 16
    patience: Patience = 0
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    jobs: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_store"}
        return state | {"_absent": {}, "_errors": {}, "_crashed": []}

    def _choose_inputs(self, stream_sets: Sequence[Collection[str]]) -> None:
        names = [name for names in BRANCHES.values() for name in names if name not in self.without]
        self.sources = choose_sources(stream_sets, names, self.source)
        if not self.sources:
            raise InputError(
                "icare-cnn-lstm finds nothing to read. It needs video, sound, landmarks, or the files of "
                "OpenFace, OpenPose or openSMILE. Check the release, and the settings 'source' and 'without'."
            )
        named = {layer: getattr(self, setting) for layer, setting in WEIGHTS_SETTINGS.items()}
        weights = {layer: find_weights(name) for layer, name in named.items() if layer in self.sources}
        self._tools = Extractor(
            raw_products(self.sources), weights, self.face_rate, self.denoise, self.device
        )
        self._absent: dict[str, set[str]] = {}  # the sets that each recording lacks
        self._errors: dict[str, None] = {}
        self._crashed: list[tuple[Case, str]] = []
        vars(self).pop("_store", None)

    def predict(self, cases: Sequence[Case]) -> Integers:
        decided = np.full(len(cases), self._shares.argmax())
        inputs, usable = self._inputs(cases)
        if usable:
            decided[usable] = majority_vote(*self._example_probabilities(inputs), len(inputs))
        return decided

    def importance(
        self, cases: Sequence[Case], labels: Integers, *, noise: float = 0.1, segments: int | None = None
    ) -> Losses | None:
        """The loss on these cases with each feature and set permuted, or None if none of them is usable.

        `segments` limits the work to a random sample of so many. Features are in the order of `columns`.
        """
        inputs, usable = self._inputs(cases)
        if not usable:
            return None
        labelled = self._examples(inputs).labelled(labels[usable])
        sample = np.sort(np.random.default_rng(self.seed).permutation(len(labelled))[:segments])
        widths = [[len(channels) for channels in branch.sets.values()] for branch in self.columns]
        assert isinstance(self.network, CnnLstm)
        return permutation_losses(self.network, labelled.take(sample), widths, noise, self.seed)

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        used = {name: len(channels) for branch in self.columns for name, channels in branch.sets.items()}
        return described | {
            "threshold": None,
            "features": {name: {"source": self.sources[name], "count": used[name]} for name in used},
            "weights": {
                name: {"name": each.name, "sha256": each.sha256} for name, each in self._tools.weights.items()
            },
            "missing": {name: sum(name in sets for sets in self._absent.values()) for name in used},
            "notes": [*self._tools.stand_ins(), *self._gaps(set(used)), *described["notes"]],
        }

    def _gaps(self, used: set[str]) -> Iterator[str]:
        if unused := [name for names in BRANCHES.values() for name in names if name not in used]:
            yield f"Of the paper's features, these were not used: {', '.join(unused)}."
        lacking = defaultdict(list)
        for name in (name for name in self.sources if name in used):
            lacking[tuple(sorted(key for key, sets in self._absent.items() if name in sets))].append(name)
        for ids, names in lacking.items():
            if ids:
                yield f"No {' or '.join(names)} in {examples(ids, 3)}. The training mean stands in there."
        yield from sorted(self._errors)[:5]

    @cached_property
    def _store(self) -> Store:
        return Store(self.workspace)

    def _prepare(self, cases: Sequence[Case]) -> None:
        self._tools = replace(self._tools, device=self.device)  # a saved model may have moved
        self._tools.check_tools()
        self._crashed += self._tools.fill_cache(cases, self.jobs, self.progress)

    def _read(self, case: Case) -> Segments | None:
        crashed = [recording for each, recording in self._crashed if each is case]
        streams, errors = read_features(case, self.sources, self._tools, crashed)
        errors += [
            f"{case.path(name)} crashed its reader. Get a new copy, or try fewer jobs." for name in crashed
        ]
        if errors and not streams:
            raise InputError(errors[0])
        self._errors |= dict.fromkeys(errors)
        if segments := cut(streams, self.segment_seconds, self.overlap, self._store):
            self._absent[case.id] = self.sources.keys() - streams.keys()
        return segments

    def _lacking(self) -> str:
        return f"whole segment of {self.segment_seconds:g} s"

    def _calibrates(self) -> bool:
        return False

    def _learn(self, train: Usable[Segments]) -> None:
        self.columns = learn_columns(train.inputs)

    def _build(self, classes: int) -> CnnLstm:
        sizes = dict(zip(BRANCHES, zip(self.filters, self.pools, self.units, strict=True), strict=True))
        branches = [Branch(each.ranges, *sizes[each.branch], self.dropout) for each in self.columns]
        return CnnLstm(branches, self.dense, self.dropout, classes)

    def _examples(self, inputs: Sequence[Segments]) -> Examples:
        return examples_of(inputs, self.columns, self.segment_seconds)
