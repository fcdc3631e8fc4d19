"""The model to beat."""

from collections.abc import Sequence

import numpy as np

from dembench.core.arrays import Floats
from dembench.core.model import Case, LabelledCases


class Chance:
    """Gives every recording the training set's class shares, without looking at it."""

    def fit(self, train: LabelledCases, validation: LabelledCases) -> None:
        self._shares = train.shares

    def predict_proba(self, cases: Sequence[Case]) -> Floats:
        return np.tile(self._shares, (len(cases), 1))
