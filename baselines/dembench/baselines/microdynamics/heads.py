"""Classifiers on the motion mix, calibrated on validation: `microdynamics-rf`, or any of scikit-learn's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils._param_validation import InvalidParameterError

from dembench.baselines.microdynamics.channels import window_activity
from dembench.baselines.microdynamics.composition import summarise
from dembench.benchmark.tuning import fit_temperature, with_temperature, youden_threshold
from dembench.core.arrays import Floats, Integers
from dembench.core.errors import InputError, examples
from dembench.core.model import Case, LabelledCases


@dataclass(kw_only=True)
class _Microdynamics(ABC):
    """The mix of facial movement in sliding windows, scaled, and then whatever steps a head has."""

    _prefix: ClassVar[str] = ""  # of its settings

    window_seconds: Annotated[float, Field(ge=0.2)] = 6.0
    hop_seconds: Annotated[float, Field(gt=0)] = 2.0
    baseline_seconds: Annotated[float, Field(gt=0)] = 15.0
    seed: int = 0

    @abstractmethod
    def _steps(self) -> list[Any]: ...

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}}  # a saved model holds nothing of the recordings

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        self._known: dict[Case, Floats | None] = {}
        features, usable = self._features(train.cases)
        labels = train.labels[usable]
        if 2 * len(usable) < len(train) or len(set(labels)) < len(train.classes):
            raise InputError(
                f"Only {len(usable)} of {len(train)} training recordings show a face for a whole window of "
                f"{self.window_seconds:g} s, and the model needs half of them, with some of each class. "
                f"Shorten the window, as with --set {self._prefix}window_seconds=1. "
                "Video under 4 frames a second gives no window."
            )
        self._shares = train.shares
        self._pipeline = make_pipeline(StandardScaler(), *self._steps())
        try:
            self._pipeline.fit(features, labels)
        except InvalidParameterError as error:
            raise InputError(f"A setting is not valid. {error}") from None

        self._temperature, self._threshold = 1.0, 0.5
        features, usable = self._features(validation.cases)
        labels = validation.labels[usable]
        self._calibrated = len(set(labels)) == len(train.classes)
        if self._calibrated:
            raw = self._uncalibrated(features)
            self._temperature = fit_temperature(raw, labels)
            if len(train.classes) == 2:
                self._threshold = youden_threshold(with_temperature(raw, self._temperature)[:, 1], labels)

    def predict_proba(self, cases: Sequence[Case]) -> Floats:
        probabilities = np.tile(self._shares, (len(cases), 1))
        features, usable = self._features(cases)
        if len(usable):
            probabilities[usable] = with_temperature(self._uncalibrated(features), self._temperature)
        return probabilities

    def predict(self, cases: Sequence[Case]) -> Integers:
        probabilities = self.predict_proba(cases)
        if probabilities.shape[1] == 2:
            return (probabilities[:, 1] >= self._threshold).astype(np.intp)
        return np.asarray(probabilities.argmax(axis=1))

    def describe(self) -> dict[str, Any]:
        notes = []
        if short := [case.id for case, features in self._known.items() if features is None]:
            notes.append(
                f"No whole window of {self.window_seconds:g} s in {examples(sorted(short))}. Such recordings "
                "are left out of fitting, and are predicted at the training set's class shares."
            )
        if not self._calibrated:
            notes.append("The validation set lacks a class, so no temperature or threshold was fitted.")
        return {
            "temperature": self._temperature,
            "threshold": self._threshold if len(self._shares) == 2 else None,
            "notes": notes,
        }

    def _uncalibrated(self, features: Floats) -> Floats:
        if hasattr(self._pipeline, "predict_proba"):
            return np.asarray(self._pipeline.predict_proba(features))
        margins = self._pipeline.decision_function(features)
        return np.asarray(
            softmax(np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins, axis=1)
        )

    def _features(self, cases: Sequence[Case]) -> tuple[Floats, list[int]]:
        """The features of the cases that have a window, and which those are."""
        for case in cases:
            if case not in self._known:
                activity = window_activity(
                    case.stream("landmarks"),
                    case.stream("pose"),
                    window_seconds=self.window_seconds,
                    hop_seconds=self.hop_seconds,
                    baseline_seconds=self.baseline_seconds,
                )
                self._known[case] = summarise(activity) if len(activity) else None
        usable = [at for at, case in enumerate(cases) if self._known[case] is not None]
        return np.array([self._known[cases[at]] for at in usable]), usable


@dataclass(kw_only=True)
class MicrodynamicsForest(_Microdynamics):
    pca_variance: Annotated[float, Field(gt=0, lt=1)] = 0.98
    trees: Annotated[int, Field(ge=1, le=100_000)] = 300

    def _steps(self) -> list[Any]:
        return [
            PCA(self.pca_variance, svd_solver="full"),
            RandomForestClassifier(self.trees, random_state=self.seed),
        ]

    def describe(self) -> dict[str, Any]:
        return {"components": int(self._pipeline[1].n_components_)} | super().describe()


@dataclass(kw_only=True)
class MicrodynamicsEstimator(_Microdynamics):
    """What `run` wraps around a scikit-learn classifier."""

    _prefix = "features."

    estimator: Any

    def _steps(self) -> list[Any]:
        if not is_classifier(self.estimator):
            raise InputError(f"{type(self.estimator).__name__} is not a classifier. Name one that is.")
        unseeded = [
            key
            for key, value in self.estimator.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        return [clone(self.estimator).set_params(**dict.fromkeys(unseeded, self.seed))]
