import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import recall_score, roc_curve

from dembench.benchmark.tuning import fit_temperature, with_temperature, youden_threshold


def two_columns(probability):
    return np.column_stack([1 - probability, probability])


@pytest.mark.parametrize("planted", [0.5, 2.0])
def test_a_planted_temperature_is_recovered(planted):
    random = np.random.default_rng(0)
    logits = random.normal(size=20_000)
    labels = (random.random(20_000) < expit(logits)).astype(int)
    assert fit_temperature(two_columns(expit(logits * planted)), labels) == pytest.approx(planted, rel=0.05)


def test_a_small_perfect_validation_set_leaves_doubt():
    raw = two_columns(np.array([0.0, 0.0, 0.0, 1.0, 1.0, 1.0]))
    calibrated = with_temperature(raw, fit_temperature(raw, np.array([0, 0, 0, 1, 1, 1])))
    assert calibrated[-1, 1] == pytest.approx(4 / 5, abs=1e-3)  # Laplace's rule after three successes


@given(rows=st.lists(st.tuples(st.integers(0, 10), st.integers(0, 1)), max_size=30))
def test_youdens_threshold_is_as_good_as_any_on_the_roc_curve(rows):
    scores, labels = np.array([*rows, (3, 0), (7, 1)]).T
    false_rate, true_rate, _ = roc_curve(labels, scores)
    called = scores / 10 >= youden_threshold(scores / 10, labels)
    reached = recall_score(labels, called) + recall_score(labels, called, pos_label=0) - 1
    best = (true_rate - false_rate).max()
    assert best == 0 or reached == pytest.approx(best)
