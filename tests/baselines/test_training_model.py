import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from torch import nn

from dembench.baselines.training.examples import Examples
from dembench.baselines.training.holdout import held_out
from dembench.baselines.training.model import DeepBaseline
from dembench.core.model import Case, LabelledCases


@dataclass(kw_only=True)
class Tiny(DeepBaseline):
    def _read(self, case):
        return np.full((3, 1), float(case.facts["value"]), "f4") if case.facts else None

    def _lacking(self):
        return "value"

    def _build(self, classes):
        return nn.Linear(1, classes)

    def _examples(self, inputs):
        return Examples(np.concatenate(inputs).__getitem__, np.repeat(np.arange(len(inputs)), 3))


def labelled(labels, groups=None):
    cases = [
        Case(f"c{at}", {}, Path(), facts={"value": str(2 * label - 1)}) for at, label in enumerate(labels)
    ]
    groups = [case.id for case in cases] if groups is None else groups
    return LabelledCases(cases, np.array(labels, int), groups, ("a", "b"), np.array([0.7, 0.3]))


@pytest.fixture(scope="module")
def fitted():
    model = Tiny(epochs=8, learning_rate=0.3)
    model.fit(labelled([0, 1] * 10), labelled([]))
    return model


def test_without_validation_it_holds_out_training_groups_and_says_so(fitted):
    described = fitted.describe()
    assert described["held_out"] == 4
    assert "held out" in described["notes"][0]
    assert described["history"][described["best_epoch"] - 1]["validation_accuracy"] == 1


def test_a_saved_model_holds_no_torch_object_and_predicts_the_same(fitted):
    cases = [*labelled([0, 1]).cases, Case("empty", {}, Path())]
    saved = pickle.dumps(fitted)
    assert b"torch" not in saved
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.predict_proba(cases), fitted.predict_proba(cases))
    assert loaded.predict(cases[:2]).tolist() == [0, 1]
    assert loaded.predict_proba(cases)[2].tolist() == [0.7, 0.3]


def test_a_class_with_one_group_is_trained_on_and_the_last_epoch_kept():
    model = Tiny(epochs=3)
    model.fit(labelled([0, 0, 0, 1, 1], list("abcdd")), labelled([]))
    assert (model.describe()["held_out"], model.best_epoch) == (0, 3)


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_held_out_whole_and_leave_half_of_each_class(seed):
    rng = np.random.default_rng(seed)
    whole = labelled(rng.integers(2, size=60), [f"g{number}" for number in rng.integers(15, size=60)])
    train, validation = held_out(whole, 0.2, seed)
    assert not set(train.groups) & set(validation.groups)
    assert sorted(case.id for case in train.cases + validation.cases) == sorted(c.id for c in whole.cases)
    shares = np.bincount(validation.labels) / np.bincount(whole.labels)
    assert ((shares >= 0.2) & (shares <= 0.5)).all()


def test_a_validation_set_of_one_class_chooses_no_epoch():
    model = Tiny(epochs=3, holdout=0)
    model.fit(labelled([0, 1] * 5), labelled([1, 1]))
    assert (model.best_epoch, model.history[-1].validation_loss) == (3, None)
    model = Tiny(epochs=3)
    model.fit(labelled([0, 1] * 5), labelled([1, 1]))
    assert model.describe()["held_out"] == 2
