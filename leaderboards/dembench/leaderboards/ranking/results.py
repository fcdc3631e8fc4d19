"""One entry's results, as far as they may be published.

Its predictions are public. Beside them a curve, a confusion matrix or an exact log loss would give labels
away, so there are only rounded metrics, over everyone or over groups of several people.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from dembench.benchmark.evaluation import Evaluation, evaluate
from dembench.benchmark.sample import Sample
from dembench.benchmark.scoring import checked_draws
from dembench.benchmark.sections.calibration import calibration_error
from dembench.benchmark.sections.fairness import FEWEST_UNITS
from dembench.benchmark.settings import RESAMPLES, ScoreSettings
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.metrics import HEADLINE
from dembench.core.arrays import Floats
from dembench.core.cache import Arrays, cache_file, cached
from dembench.core.predictions import Predictions
from dembench.core.stored import versions
from dembench.leaderboards.board import Board
from dembench.leaderboards.organising.hidden import labels_digest
from dembench.leaderboards.ranking.splits import Split

METRICS = (*HEADLINE, "sensitivity", "specificity")
SCORES = "scores"
_VERSION = 1  # raise it when results are worked out differently


@dataclass(frozen=True)
class CalibrationError:
    ece: float
    floor: float  # its mean for a perfectly calibrated model on these recordings
    floor_high: float  # what such a model exceeds one time in twenty


@dataclass(frozen=True)
class GroupResult:
    attribute: str
    level: str
    subjects: int
    auroc: Estimate


@dataclass(frozen=True)
class Results:
    metrics: dict[str, Estimate]
    calibration: CalibrationError | None
    groups: tuple[GroupResult, ...]  # worst first; only those with enough people of every class


@dataclass(frozen=True, eq=False)
class Scored:
    results: Results
    evaluation: Evaluation
    auroc: float  # not rounded, so never to be shown
    resampled: Floats  # the same on each of the resamples, which all entries share


class Scorer:
    """Results are kept in the private folder by the content of the predictions and of the labels."""

    def __init__(self, board: Board, split: Split, jobs: int | None) -> None:
        self._split, self._decimals = split, board.settings.decimals
        self._draws, self._folder = checked_draws(RESAMPLES, 0, jobs), board.private.path()
        digest = labels_digest(split.hidden.labels, split.hidden.levels, split.hidden.key or "")
        self._key = _VERSION, versions("numpy", "scipy"), digest, self._decimals
        self._reader = TypeAdapter(Results)
        self.used: set[Path] = set()

    def __call__(self, predictions: Predictions) -> Scored:
        own = self._split.own(predictions)
        found = evaluate(own, self._split.hidden.labels, ScoreSettings(), self._draws)
        sample = found.sample
        arrays = sample.recordings, sample.scores, sample.decided, sample.are_probabilities
        content = [sha256(np.asarray(each).tobytes()).hexdigest() for each in arrays if each is not None]
        path = cache_file(self._folder, SCORES, (self._key, content))
        self.used.add(path)
        kept = cached(path, lambda: self._worked_out(found))
        results = self._reader.validate_json(kept["results"].item())
        return Scored(results, found, float(kept["auroc"]), kept["resampled"])

    def _worked_out(self, found: Evaluation) -> Arrays:
        estimates, error = estimate_metrics(found.sample, METRICS, found.draws, found.settings), None
        if found.sample.are_probabilities:
            values = calibration_error(found.sample, found.draws)
            error = CalibrationError(*(round(value, self._decimals) for value in values))
        results = Results(
            {name: self._rounded(estimate) for name, estimate in estimates.metrics.items()},
            error,
            tuple(sorted(self._groups(found), key=lambda group: group.auroc.value)),
        )
        return {
            "results": np.array(json.dumps(asdict(results))),
            "auroc": np.array(estimates.metrics["auroc"].value),
            "resampled": estimates.resampled["auroc"],
        }

    def _groups(self, found: Evaluation) -> Iterator[GroupResult]:
        for attribute, each in sorted(self._split.hidden.levels.items()):
            levels = np.array(each)[found.sample.recordings]
            for level in np.unique(levels).tolist():
                part = found.sample.take(levels == level)
                if part.held.sum(axis=0).min() >= FEWEST_UNITS:
                    auroc = estimate_metrics(part, ("auroc",), found.draws, found.settings).metrics["auroc"]
                    subjects = len(np.unique(found.labels.subjects[part.recordings]))
                    yield GroupResult(attribute, level, subjects, self._rounded(auroc))

    def _rounded(self, estimate: Estimate) -> Estimate:
        return Estimate(*(round(value, self._decimals) for value in vars(estimate).values()))


def aligned(scored: list[Scored]) -> list[Sample]:
    """The same rows for all. An entry without repeats stands for each of another's."""
    samples = [each.evaluation.sample for each in scored]
    longest = max(map(len, samples))
    return [each.take(np.arange(longest) * len(each) // longest) for each in samples]
