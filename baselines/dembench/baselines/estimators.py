"""Using any of scikit-learn's classifiers."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.utils._param_validation import InvalidParameterError

from dembench.core.arrays import Floats, Integers
from dembench.core.errors import InputError


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which each part that has no seed of its own gets this one."""
    if not is_classifier(estimator):
        raise InputError(f"{type(estimator).__name__} is not a classifier. Name one that is.")
    unseeded = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def fit_estimator(estimator: Any, features: Floats, labels: Integers) -> None:
    try:
        estimator.fit(features, labels)
    except InvalidParameterError as error:
        raise InputError(f"A setting is not valid. {error}") from None


def class_probabilities(estimator: Any, features: Floats) -> Floats:
    """Margins stand in for logits where a classifier gives no probabilities."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(features))
    margins = estimator.decision_function(features)
    return np.asarray(
        softmax(np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins, axis=1)
    )
