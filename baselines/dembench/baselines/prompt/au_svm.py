"""`au-svm`: an SVM on the action units' means and variances in each segment, and a vote of the segments."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from dembench.baselines.action_units import INTENSITIES, MESH, MESH_NOTE, OPENFACE, Source, units_stream
from dembench.baselines.fitted import Baseline, Usable
from dembench.baselines.prompt.clips import short_note
from dembench.baselines.prompt.extraction import Extraction
from dembench.baselines.prompt.features import unit_statistics
from dembench.baselines.prompt.svm import SvmSolver
from dembench.baselines.voting import mean_probability, owners_of, threshold_vote, vote_shares
from dembench.benchmark.tuning import youden_threshold
from dembench.core.arrays import Booleans, Floats, Integers
from dembench.core.errors import InputError
from dembench.core.model import Case, LabelledCases

_THREADS = ThreadpoolController()


class Segments(NamedTuple):
    id: str
    statistics: Floats  # (segments, 2, 17): each unit's mean and variance


@dataclass(kw_only=True)
class AuSvm(Baseline[Segments]):
    frames: Annotated[int, Field(ge=0)] = 1024  # in a segment; 0 takes the whole recording
    units: Annotated[int, Field(ge=1, le=len(INTENSITIES))] = len(INTENSITIES)
    cost: Annotated[float, Field(ge=1e-3, le=1000)] = 1.0
    threshold: Annotated[float, Field(ge=0, lt=1)] | None = None  # by default, chosen in inner folds
    inner_folds: Annotated[int, Field(ge=2, le=100)] = 5
    source: Source = "auto"
    seed: int = 0
    jobs: int | None = None
    progress: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_votes": {}, "_short": []}

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        if len(train.classes) != 2:
            raise InputError("au-svm votes between two classes. Choose a task that has two, with --task.")
        self._votes: dict[str, tuple[int, int]] = {}
        self._short: list[str] = []
        with _THREADS.limit(limits=1):  # the solver's steps are too small to share
            super().fit(train, validation)

    def predict(self, cases: Sequence[Case]) -> Integers:
        decided = self.predict_proba(cases).argmax(axis=1)
        inputs, usable = self._inputs(cases)
        shares = np.array([np.divide(*self._votes[each.id]) for each in inputs])
        decided[usable] = threshold_vote(shares, self._threshold)
        return np.asarray(decided)

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        described["notes"] += [MESH_NOTE] * (self._stream == MESH) + short_note(self._short, self.frames)
        if self._untuned:
            described["notes"].append("A class has only one group, so the threshold is 0.5 and not tuned.")
        return described | {
            "stream": self._stream,
            "units": [INTENSITIES[at].removesuffix("_r") for at in self._chosen],
            "support_vectors": len(self._svm.vectors),
            "votes": self._votes,
        }

    def _calibrates(self) -> bool:
        return False

    def _lacking(self) -> str:
        return (
            "action units from OpenFace" if self._stream == OPENFACE else "face mesh to estimate units from"
        )

    def _advice(self) -> str:
        return "--set source=mesh estimates them for every recording." * (self._stream == OPENFACE)

    def _choose_inputs(self, stream_sets: Sequence[Collection[str]]) -> None:
        self._stream = units_stream(stream_sets, self.source)
        source = OPENFACE if self._stream == OPENFACE else "landmarks"
        self._extraction = Extraction(unit_statistics, source, (self.frames,))

    def _prepare(self, cases: Sequence[Case]) -> None:
        self._extraction.prepare(cases, self.jobs, self.progress)

    def _read(self, case: Case) -> Segments | None:
        if not (found := self._extraction.read(case)):
            return None
        self._short += [case.id] * (not found["whole"])
        return Segments(case.id, found["segments"])

    def _fit(self, train: Usable[Segments], validation: Usable[Segments]) -> None:
        statistics, owners = _joined(train.inputs)
        groups = np.unique(train.groups, return_inverse=True)[1]
        self._chosen = telling_units(statistics, train.labels[owners], groups[owners], self.units)
        raw = statistics[:, :, self._chosen].reshape(len(owners), -1)
        self._mean, self._scale = raw.mean(axis=0), np.where(raw.std(axis=0) > 1e-9, raw.std(axis=0), 1)
        positive = train.labels[owners] == 1
        solver = SvmSolver(self._scaled(statistics), positive, gamma=1 / raw.shape[1])
        self._svm = solver.fit(self._costs(positive, np.ones(len(owners), bool)))[0]

        folds = inner_folds(train.labels, groups, self.inner_folds, self.seed)
        spared = all(len(set(folds[train.labels == label])) > 1 for label in (0, 1))
        self._untuned = self.threshold is None and not spared
        self._threshold = 0.5 if self.threshold is None else self.threshold
        if self.threshold is None and spared:
            decisions = np.empty(len(owners))
            for held in (folds[owners] == fold for fold in np.unique(folds)):
                decisions[held] = solver.fit(self._costs(positive, ~held))[1][held]
            self._threshold = vote_threshold(_shares(decisions, owners, len(train)), train.labels)

    def _probabilities(self, inputs: Sequence[Segments]) -> Floats:
        """The share of votes, with one more, soft vote that orders recordings with equal shares."""
        statistics, owners = _joined(inputs)
        decisions, counts = self._svm.decision(self._scaled(statistics)), np.bincount(owners)
        votes = np.bincount(owners, decisions > 0).astype(int)
        for each, given, count in zip(inputs, votes.tolist(), counts.tolist(), strict=True):
            self._votes[each.id] = given, count
        soft = mean_probability(expit(2 * decisions)[:, None], owners, len(inputs))[:, 0]
        positive = (votes + soft) / (counts + 1)
        return np.column_stack([1 - positive, positive])

    def _scaled(self, statistics: Floats) -> Floats:
        raw = statistics[:, :, self._chosen].reshape(len(statistics), -1)
        return np.asarray((raw - self._mean) / self._scale)

    def _costs(self, positive: Booleans, used: Booleans) -> Floats:
        """Each class weighs the same. Otherwise leaving a person out tips the machine against their class."""
        counts = np.bincount(positive[used])
        return np.asarray(self.cost * used * (used.sum() / 2 / counts)[positive.astype(int)])


def telling_units(statistics: Floats, labels: Integers, groups: Integers, count: int) -> Integers:
    """The units whose mean or variance has the largest t between the classes, counting each group once."""
    parts, owners = np.unique(2 * groups + labels, return_inverse=True)
    means = mean_probability(statistics.reshape(len(labels), -1), owners, len(parts))
    first, second = means[parts % 2 == 0], means[parts % 2 == 1]
    scatter = np.sqrt(len(first) * first.var(axis=0) + len(second) * second.var(axis=0))
    strength = np.abs(first.mean(axis=0) - second.mean(axis=0)) / (scatter + 1e-9)
    return np.sort(np.argsort(-strength.reshape(2, -1).max(axis=0), kind="stable")[:count])


def inner_folds(labels: Integers, groups: Integers, count: int, seed: int) -> Integers:
    """A fold for each recording. Groups are dealt out in turn, class by class."""
    share = np.bincount(groups, labels) / np.bincount(groups)
    order = np.lexsort([np.random.default_rng(seed).random(len(share)), share])
    return np.asarray(np.argsort(order)[groups] % count)


def vote_threshold(shares: Floats, labels: Integers) -> float:
    # Youden's cut counts a tie as positive, and a vote does not.
    return round(youden_threshold(shares - 1e-9, labels) + 1e-8, 8)


def _shares(decisions: Floats, owners: Integers, cases: int) -> Floats:
    return vote_shares(np.column_stack([-decisions, decisions]), owners, cases)[:, 1]


def _joined(inputs: Sequence[Segments]) -> tuple[Floats, Integers]:
    owners = owners_of(each.statistics for each in inputs)
    return np.concatenate([each.statistics for each in inputs]), owners
