from pathlib import Path

import numpy as np
import pytest

from dembench.benchmark import run

RELEASE = Path(__file__).parents[1] / "formats/1/imported"


class FromWeights:
    folds_left = 0

    def __init__(self, weights: str):
        self.chance = float(Path(weights).read_text())

    def fit(self, train, validation):
        if FromWeights.folds_left == 0:
            raise KeyboardInterrupt
        FromWeights.folds_left -= 1

    def predict_proba(self, cases):
        return np.tile([1 - self.chance, self.chance], (len(cases), 1))


@pytest.mark.parametrize(("then", "folds_to_fit"), [(None, 1), ("0.125", 3)])
def test_a_run_resumes_only_while_its_weights_file_is_the_same(tmp_path, then, folds_to_fit):
    def fit(folds):
        FromWeights.folds_left = folds
        return run(
            RELEASE, FromWeights, tmp_path / "run", task="folds", settings={"weights": weights}, jobs=1
        )

    weights = str(tmp_path / "weights.txt")
    Path(weights).write_text("0.25")
    with pytest.raises(KeyboardInterrupt):
        fit(2)
    if then:
        Path(weights).write_text(then)
    assert fit(folds_to_fit).predictions.read_text().count(then or "0.25") == 12
