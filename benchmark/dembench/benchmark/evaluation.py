"""Predictions made ready to score: at the level asked for, with a threshold that saw no test label."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dembench.benchmark.pooling import by_subject, with_even_repeats
from dembench.benchmark.sample import Sample
from dembench.benchmark.sections.calibration import TINY_PROBABILITY
from dembench.benchmark.sections.folds import Folds, summarise_folds
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.estimate import predictive_values
from dembench.benchmark.statistics.intervals import Estimates, estimate_metrics
from dembench.benchmark.statistics.metrics import REPORTED
from dembench.benchmark.statistics.resampling import Draws
from dembench.benchmark.tuning import fit_temperature, youden_threshold
from dembench.core.classes import name_key
from dembench.core.errors import CheckFailed, InputError, examples
from dembench.core.labels import Labels
from dembench.core.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Evaluation:
    predictions: Predictions
    labels: Labels
    settings: ScoreSettings
    draws: Draws
    decisions: str | None  # "model", "given", "validation", "likeliest", or None where there are only scores
    threshold: float | None
    temperature: float | None
    folds: Folds | None

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.predictions, self.labels)

    @cached_property
    def estimates(self) -> Estimates:
        found = estimate_metrics(self.sample, REPORTED, self.draws, self.settings)
        if self.settings.prevalence and "sensitivity" in found.metrics:
            rates = found.metrics["sensitivity"], found.metrics["specificity"]
            found.metrics.update(predictive_values(*rates, self.settings.prevalence))
        return found

    @property
    def permutations(self) -> Draws:
        return replace(self.draws, count=self.settings.permutations)


def evaluate(
    predictions: Predictions,
    labels: Labels,
    settings: ScoreSettings,
    draws: Draws,
    validation: tuple[Predictions, Labels] | None = None,
) -> Evaluation:
    binary = len(labels.classes) == 2
    for name in ("threshold", "prevalence"):
        if not binary and getattr(settings, name) is not None:
            raise InputError(
                f"The setting {name} is for two classes, and there are {len(labels.classes)}. Leave it out."
            )
    if validation:
        _refuse_overlap(validation[1], labels)
    folds = summarise_folds(predictions, labels)
    if settings.level == "subject":
        predictions, labels = by_subject(predictions, labels)
        validation = by_subject(*validation) if validation else None

    predictions = with_even_repeats(predictions)

    threshold, temperature, decisions = settings.threshold, None, "given"
    tuning = Sample.of(*validation) if validation else None
    if tuning and tuning.are_probabilities != predictions.are_probabilities:
        raise InputError(
            "Of the validation and the test predictions, only one holds probabilities. Make them alike."
        )
    if tuning and tuning.are_probabilities:
        temperature = fit_temperature(tuning.scores, tuning.truth, TINY_PROBABILITY)
    if threshold is not None and predictions.decided is not None:
        raise InputError(
            "The predictions have a prediction column, and a threshold was set too. Drop one of the two."
        )
    if threshold is not None and predictions.are_probabilities and not 0 <= threshold <= 1:
        raise InputError(
            f"The threshold is {threshold:g}, and the predictions are probabilities. Choose from 0 to 1."
        )
    if predictions.decided is not None:
        decisions = "model"
    elif threshold is None and tuning and binary:
        threshold, decisions = youden_threshold(tuning.scores[:, 1], tuning.truth), "validation"
    elif threshold is None:
        decisions = "likeliest" if predictions.are_probabilities else ""
    if threshold is not None:
        predictions = replace(predictions, decided=(predictions.scores[:, 1] >= threshold).astype(np.intp))
    elif decisions == "likeliest" and binary:
        threshold = 0.5
    return Evaluation(predictions, labels, settings, draws, decisions or None, threshold, temperature, folds)


def _refuse_overlap(validation: Labels, test: Labels) -> None:
    kinds = [("subjects", validation.subject_names, test.subject_names), ("ids", validation.ids, test.ids)]
    if validation.unit_name == test.unit_name == "group":
        kinds.append(("groups", validation.unit_names, test.unit_names))
    for kind, first, second in kinds:
        if shared := sorted(set(map(name_key, first)) & set(map(name_key, second))):
            raise CheckFailed(
                f"{validation.name} and {test.name} share the {kind} {examples(shared)}. "
                "Validation and test must have none in common."
            )
