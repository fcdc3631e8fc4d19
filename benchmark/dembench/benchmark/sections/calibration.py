"""Whether probabilities mean what they say, and whether acting on them does any good."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from dembench.benchmark.sample import Sample
from dembench.benchmark.statistics.estimate import Estimate, wilson
from dembench.benchmark.statistics.logistic import logistic_fit
from dembench.benchmark.statistics.metrics import Metrics
from dembench.benchmark.statistics.resampling import Draws
from dembench.benchmark.tuning import with_temperature
from dembench.core.arrays import Booleans, Floats

BINS = 10
TINY_PROBABILITY = 1e-12
_LARGEST_INTERCEPT = 13  # a larger one comes from where probabilities of 0 and 1 were clipped
_FLOOR_DRAWS = 400
_THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Bin:
    predicted: float
    observed: Estimate
    rows: int
    units: int


@dataclass(frozen=True)
class Benefit:
    threshold: float
    model: float
    treat_all: float


@dataclass(frozen=True)
class Scaled:
    """The test set after a temperature that was fitted on validation."""

    temperature: float
    ece: float
    brier: float
    log_loss: float


@dataclass(frozen=True)
class Calibration:
    bins: tuple[Bin, ...]  # those that hold a row
    ece: float
    ece_floor: float  # the mean for a perfectly calibrated model with these probabilities and units
    ece_floor_high: float  # and what it exceeds one time in twenty
    slope: Estimate | None
    intercept: Estimate | None  # with the slope held at 1: calibration in the large
    joint_intercept: Estimate | None  # fitted with the slope
    decision_curve: tuple[Benefit, ...]  # for two classes
    scaled: Scaled | None


def calibration_error(sample: Sample, draws: Draws) -> tuple[float, float, float]:
    """The ECE, its mean for a perfectly calibrated model, and what that exceeds one time in twenty."""
    predicted, happened = sample.confidence()
    place = _bins(predicted)

    # A person's clips share a diagnosis, and then their luck. Where outcomes differ within units, fewer do.
    sharing = sample.correlation(happened - happened.mean(), np.ones(len(sample), bool))

    def outcomes(random: np.random.Generator) -> Booleans:
        luck, shares = random.random((2, len(sample.held)))[:, sample.units]
        if sharing < 1 - 1e-9:
            luck = np.where(shares < sharing, luck, random.random(len(sample)))
        return np.asarray(luck < predicted)

    def perfect(random: np.random.Generator, size: int) -> dict[str, Floats]:
        return {"": np.array([_ece(predicted, outcomes(random), place) for _ in range(size)])}

    floor = replace(draws, count=_FLOOR_DRAWS).each_batch(len(sample), perfect)[""]
    return _ece(predicted, happened, place), float(floor.mean()), float(np.quantile(floor, 0.95))


def calibrate(sample: Sample, draws: Draws, temperature: float | None) -> Calibration:
    predicted, happened = sample.confidence()
    place, scaled = _bins(predicted), None
    if temperature is not None:
        warm = replace(sample, scores=with_temperature(sample.scores, temperature, TINY_PROBABILITY))
        confidence, right = warm.confidence()
        scaled = Scaled(
            temperature,
            _ece(confidence, right, _bins(confidence)),
            **Metrics(warm, ("brier", "log_loss")).observed(),
        )
    return Calibration(
        tuple(_bin(sample, place == at, predicted, happened) for at in np.unique(place)),
        *calibration_error(sample, draws),
        *_line(predicted, happened, sample),
        _decision_curve(predicted, happened) if sample.class_count == 2 else (),
        scaled,
    )


def _bins(predicted: Floats) -> np.ndarray:
    """Equally wide, each with its lower edge. The last also holds 1."""
    return np.asarray((predicted * BINS + 1e-9).astype(int).clip(max=BINS - 1))


def _ece(predicted: Floats, happened: Booleans, place: np.ndarray) -> float:
    return float(np.abs(np.bincount(place, predicted - happened)).sum() / len(predicted))


def _bin(sample: Sample, rows: Booleans, predicted: Floats, happened: Booleans) -> Bin:
    sizes, share = sample.by_unit(rows), float(happened[rows].mean())
    effective = sizes.sum() ** 2 / (sizes @ sizes)  # Kish's number of units
    low, high = wilson(np.array(share), effective)
    observed = Estimate(share, min(float(low), share), max(float(high), share))
    return Bin(float(predicted[rows].mean()), observed, int(rows.sum()), int(np.count_nonzero(sizes)))


def _line(
    predicted: Floats, happened: Booleans, sample: Sample
) -> tuple[Estimate | None, Estimate | None, Estimate | None]:
    """Logistic regression on the log odds, with errors clustered by unit."""
    odds, ones = logit(predicted.clip(TINY_PROBABILITY, 1 - TINY_PROBABILITY)), np.ones(len(predicted))
    if len(sample.held) < 3 or happened.all() or not happened.any():
        return None, None, None
    yes, no = odds[happened], odds[~happened]
    overlap = yes.min() < no.max() and no.min() < yes.max()  # otherwise the slope is infinite, or any
    joint, slope = (
        logistic_fit(np.column_stack([ones, odds]), 0 * odds, happened, sample) if overlap else (None, None)
    )
    (intercept,) = logistic_fit(ones[:, None], odds, happened, sample)
    return slope, intercept if intercept and abs(intercept.value) < _LARGEST_INTERCEPT else None, joint


def _decision_curve(predicted: Floats, happened: Booleans) -> tuple[Benefit, ...]:
    odds = _THRESHOLDS / (1 - _THRESHOLDS)
    true, false = (
        (rows.sum() - np.searchsorted(np.sort(predicted[rows]), _THRESHOLDS)) / len(predicted)
        for rows in (happened, ~happened)
    )
    columns = _THRESHOLDS, true - false * odds, happened.mean() - (1 - happened.mean()) * odds
    return tuple(Benefit(*row) for row in np.column_stack(columns).tolist())
