"""What is fitted on validation after training: a temperature and a threshold."""

import numpy as np
from scipy.special import log_softmax, softmax

from dembench.core.arrays import Floats, Integers

# A forest can be unanimous, and a probability of 0 has no logarithm.
_MIN_PROBABILITY = 1e-3
_TEMPERATURES = 0.1, 100.0


def with_temperature(probabilities: Floats, temperature: float, floor: float = _MIN_PROBABILITY) -> Floats:
    return np.asarray(softmax(np.log(probabilities.clip(floor)) / temperature, axis=1))


def fit_temperature(probabilities: Floats, labels: Integers, floor: float = _MIN_PROBABILITY) -> float:
    """Minimise the log loss against Platt's softened targets.

    With hard targets, a small validation set that happens to be classified perfectly drives the temperature
    to zero and every probability to 0 or 1.
    """
    from scipy.optimize import minimize_scalar  # slow to import

    classes = probabilities.shape[1]
    doubt = 1 / (np.bincount(labels)[labels, None] + 2)
    targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    logits = np.log(probabilities.clip(floor))

    def loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum())

    low, high = np.log(_TEMPERATURES)
    best = minimize_scalar(loss, bounds=(low, high), method="bounded")
    return float(np.exp(best.x))


def youden_threshold(probability: Floats, positive: Integers) -> float:
    """The cut with the highest sensitivity plus specificity. Of equally good cuts, the nearest to 0.5."""
    values = np.unique(probability)
    cuts = np.append((values[:-1] + values[1:]) / 2, 0.5)
    cases, controls = np.sort(probability[positive == 1]), np.sort(probability[positive == 0])
    # In whole numbers, so that ties are exact.
    gain = np.searchsorted(controls, cuts) * len(cases) - np.searchsorted(cases, cuts) * len(controls)
    best = cuts[gain == gain.max()]
    return float(best[np.abs(best - 0.5).argmin()])
