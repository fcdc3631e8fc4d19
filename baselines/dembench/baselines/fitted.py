"""What every baseline does around its classifier: bad recordings, a temperature, a threshold and notes."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dembench.benchmark.tuning import fit_temperature, with_temperature, youden_threshold
from dembench.core.arrays import Floats, Integers
from dembench.core.errors import InputError, examples
from dembench.core.model import Case, LabelledCases


@dataclass(frozen=True, eq=False)
class Usable[Input]:
    """The recordings of a training or validation set that gave the model an input."""

    inputs: list[Input]
    cases: list[Case]
    labels: Integers
    groups: list[str]
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.inputs)


class Baseline[Input](ABC):
    """A model that makes one input of each recording, such as its features or its windows.

    A subclass is usually a keyword-only dataclass of its settings, and writes the four abstract methods.
    """

    @abstractmethod
    def _read(self, case: Case) -> Input | None:
        """The case's input, or None if it has too little to use. An `InputError` marks it unreadable."""

    @abstractmethod
    def _lacking(self) -> str:
        """What a case without an input lacks, to follow "No", as in "whole window of 6 s"."""

    @abstractmethod
    def _fit(self, train: Usable[Input], validation: Usable[Input]) -> None:
        """`validation` can be empty, or lack a class."""

    @abstractmethod
    def _probabilities(self, inputs: Sequence[Input]) -> Floats:
        """Before calibration: a row for each of one or more inputs, and a column for each class."""

    def _advice(self) -> str:
        """What to do when too few recordings give an input."""
        return ""

    def _choose_inputs(self, stream_sets: Sequence[Collection[str]]) -> None:  # noqa: B027
        """Called first, with the names of the streams that each of the task's recordings has."""

    def _prepare(self, cases: Sequence[Case]) -> None:  # noqa: B027
        """Called with the cases that are about to be read: the place to fill a cache in parallel."""

    def _calibrates(self) -> bool:
        """False for a model whose probabilities and decisions must stay as they are, such as a vote's."""
        return True

    def __getstate__(self) -> dict[str, Any]:
        # A saved model holds nothing of the recordings.
        return vars(self) | {"_known": {}, "_unreadable": {}, "_last": None}

    def fill_cache(self, cases: Sequence[Case]) -> None:
        self._choose_inputs([case.streams for case in cases])
        self._prepare(cases)

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        self._choose_inputs(train.stream_sets)
        self._known: dict[Case, Input | None] = {}
        self._unreadable: dict[Case, str] = {}
        self._last: tuple[list[Case], Floats] | None = None
        self._shares, self._temperature, self._threshold = train.shares, 1.0, 0.5
        fitting = self._usable(train)
        if 2 * len(fitting) < len(train) or len(set(fitting.labels)) < len(train.classes):
            raise InputError(
                f"Only {len(fitting)} of {len(train)} training recordings can be used, and the model needs "
                f"half of them, with some of each class. {' '.join(self._problems(most=1))}"
                + f" {self._advice()}".rstrip()
                * (len(self._unreadable) < len(train) - len(fitting))
            )
        tuning = self._usable(validation)
        self._fit(fitting, tuning)
        self._calibrated = self._calibrates() and len(set(tuning.labels)) == len(train.classes)
        if self._calibrated:
            raw = self._probabilities(tuning.inputs)
            self._temperature = fit_temperature(raw, tuning.labels)
            if len(train.classes) == 2:
                positive = with_temperature(raw, self._temperature)[:, 1]
                self._threshold = youden_threshold(positive, tuning.labels)

    def predict_proba(self, cases: Sequence[Case]) -> Floats:
        # `predict` follows on the same cases, and a network's pass over them is costly.
        if self._last is None or self._last[0] != list(cases):
            probabilities = np.tile(self._shares, (len(cases), 1))
            inputs, usable = self._inputs(cases)
            if usable:
                raw = np.asarray(self._probabilities(inputs), np.float64)
                probabilities[usable] = with_temperature(raw, self._temperature) if self._calibrated else raw
            self._last = list(cases), probabilities
        return self._last[1].copy()

    def predict(self, cases: Sequence[Case]) -> Integers:
        probabilities = self.predict_proba(cases)
        if probabilities.shape[1] == 2:
            return (probabilities[:, 1] >= self._threshold).astype(np.intp)
        return np.asarray(probabilities.argmax(axis=1))

    def describe(self) -> dict[str, Any]:
        fate = (
            "Such recordings are left out of fitting, and are predicted at the training set's class shares."
        )
        notes = [f"{' '.join(problems)} {fate}"] if (problems := self._problems(most=5)) else []
        if self._calibrates() and not self._calibrated:
            notes.append("The validation set lacks a class, so no temperature or threshold was fitted.")
        return {
            "temperature": self._temperature,
            "threshold": self._threshold if len(self._shares) == 2 else None,
            "notes": notes,
        }

    def _inputs(self, cases: Sequence[Case]) -> tuple[list[Input], list[int]]:
        """The inputs of the cases that have one, and which those are."""
        if new := [case for case in cases if case not in self._known]:
            self._prepare(new)
        for case in new:
            try:
                self._known[case] = self._read(case)
            except InputError as error:
                self._known[case], self._unreadable[case] = None, str(error)
        found = {at: each for at, case in enumerate(cases) if (each := self._known[case]) is not None}
        return list(found.values()), list(found)

    def _usable(self, labelled: LabelledCases) -> Usable[Input]:
        inputs, usable = self._inputs(labelled.cases)
        cases, groups = [labelled.cases[at] for at in usable], [labelled.groups[at] for at in usable]
        return Usable(inputs, cases, labelled.labels[usable], groups, labelled.classes)

    def _problems(self, most: int) -> list[str]:
        """Sentences on the recordings that gave no input, with the errors of the first few."""
        ids = defaultdict(list)
        for case, found in self._known.items():
            if found is None:
                ids[case in self._unreadable].append(case.id)
        sentences = [f"No {self._lacking()} in {examples(sorted(ids[False]))}."] if ids[False] else []
        if ids[True]:
            sentences.append(f"{examples(sorted(ids[True]))} could not be read.")
        return sentences + list(dict.fromkeys(self._unreadable.values()))[:most]
