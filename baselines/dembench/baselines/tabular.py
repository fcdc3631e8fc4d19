"""What `run` wraps around a scikit-learn classifier on an imported table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dembench.baselines.estimators import class_probabilities, fit_estimator, seeded
from dembench.baselines.fitted import Baseline, Usable
from dembench.core.arrays import Floats
from dembench.core.model import Case


@dataclass(kw_only=True)
class TableEstimator(Baseline[Floats]):
    """Gaps get the training set's median, and each column its scale."""

    estimator: Any
    seed: int = 0

    def _read(self, case: Case) -> Floats | None:
        return case.stream("features").values[0] if "features" in case.streams else None

    def _lacking(self) -> str:
        return "features"

    def _fit(self, train: Usable[Floats], validation: Usable[Floats]) -> None:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        self._pipeline = make_pipeline(imputer, StandardScaler(), seeded(self.estimator, self.seed))
        fit_estimator(self._pipeline, np.array(train.inputs), train.labels)

    def _probabilities(self, inputs: Sequence[Floats]) -> Floats:
        return class_probabilities(self._pipeline, np.array(inputs))
