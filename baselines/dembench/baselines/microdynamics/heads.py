"""The shallow heads: scaled features, PCA, and a classifier of scikit-learn's."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dembench.baselines.estimators import class_probabilities, fit_estimator, seeded
from dembench.baselines.fitted import Usable
from dembench.baselines.microdynamics.base import MixBaseline
from dembench.baselines.microdynamics.composition import summarise
from dembench.core.arrays import Floats
from dembench.core.errors import InputError

type _Trees = Annotated[int, Field(ge=1, le=100_000)]
type _Positive = Annotated[float, Field(gt=0)]


@dataclass(kw_only=True)
class _Shallow(MixBaseline):
    @abstractmethod
    def _steps(self) -> list[Any]: ...

    def _fit(self, train: Usable[Floats], validation: Usable[Floats]) -> None:
        features = np.array(list(map(summarise, train.inputs)))
        if not np.ptp(features, axis=0).any():
            raise InputError("All the training recordings move alike, so nothing can be learnt. Check them.")
        self._align_to(features)
        self._pipeline = make_pipeline(StandardScaler(), *self._steps())
        fit_estimator(self._pipeline, features, train.labels)

    def _probabilities(self, inputs: Sequence[Floats]) -> Floats:
        return class_probabilities(self._pipeline, self._aligned(np.array(list(map(summarise, inputs)))))


@dataclass(kw_only=True)
class MicrodynamicsEstimator(_Shallow):
    """What `run` wraps around a scikit-learn classifier."""

    _prefix = "features."

    estimator: Any

    def _steps(self) -> list[Any]:
        return [seeded(self.estimator, self.seed)]


@dataclass(kw_only=True)
class _Reduced(_Shallow):
    pca_variance: Annotated[float, Field(gt=0, lt=1)] = 0.98

    @abstractmethod
    def _classifier(self) -> Any: ...

    def _steps(self) -> list[Any]:
        return [PCA(self.pca_variance, svd_solver="full"), seeded(self._classifier(), self.seed)]

    def describe(self) -> dict[str, Any]:
        return {"components": int(self._pipeline[1].n_components_)} | super().describe()


@dataclass(kw_only=True)
class MicrodynamicsForest(_Reduced):
    trees: _Trees = 300

    def _classifier(self) -> Any:
        return RandomForestClassifier(self.trees)


@dataclass(kw_only=True)
class MicrodynamicsExtraTrees(_Reduced):
    trees: _Trees = 300

    def _classifier(self) -> Any:
        return ExtraTreesClassifier(self.trees)


@dataclass(kw_only=True)
class MicrodynamicsBoosting(_Reduced):
    trees: _Trees = 100
    learning_rate: _Positive = 0.1

    def _classifier(self) -> Any:
        return GradientBoostingClassifier(n_estimators=self.trees, learning_rate=self.learning_rate)


@dataclass(kw_only=True)
class MicrodynamicsAdaBoost(_Reduced):
    trees: _Trees = 50
    learning_rate: _Positive = 1.0

    def _classifier(self) -> Any:
        return AdaBoostClassifier(n_estimators=self.trees, learning_rate=self.learning_rate)


@dataclass(kw_only=True)
class MicrodynamicsLogistic(_Reduced):
    c: _Positive = 1.0

    def _classifier(self) -> Any:
        return LogisticRegression(alpha=1 / self.c, max_iter=1000)


@dataclass(kw_only=True)
class MicrodynamicsSvm(_Reduced):
    c: _Positive = 1.0

    def _classifier(self) -> Any:
        return SVC(C=self.c)
