import numpy as np

from dembench.baselines.voting import NO_VOTE, majority_vote, mean_probability, threshold_vote, vote_shares


def two_classes(*positive):
    return np.column_stack([1 - np.array(positive), positive])


def test_votes_and_mean_probability_can_disagree():
    parts = two_classes(0.45, 0.45, 1.0), np.zeros(3, int), 1
    assert majority_vote(*parts).tolist() == [0]
    assert np.allclose(vote_shares(*parts), [[2 / 3, 1 / 3]])
    assert np.allclose(mean_probability(*parts), [[1.1 / 3, 1.9 / 3]])


def test_a_tie_goes_to_the_higher_mean_and_then_to_the_earlier_class():
    assert majority_vote(two_classes(0.4, 0.9, 0.25, 0.75), np.array([0, 0, 1, 1]), 2).tolist() == [1, 0]


def test_a_class_with_fewer_votes_never_wins_a_tie():
    parts = np.array([[0.51, 0.0, 0.49], [0.0, 0.52, 0.48]])
    assert majority_vote(parts, np.zeros(2, int), 1).tolist() == [1]


def test_an_undecided_part_divides_its_vote():
    assert vote_shares(two_classes(0.5, 0.9), np.zeros(2, int), 1).tolist() == [[0.25, 0.75]]


def test_a_case_without_parts_has_no_vote():
    parts = two_classes(0.9), np.array([1]), 3
    assert majority_vote(*parts).tolist() == [NO_VOTE, 1, NO_VOTE]
    assert np.isnan(mean_probability(*parts)[[0, 2]]).all()
    assert majority_vote(np.empty((0, 2)), np.empty(0, int), 1).tolist() == [NO_VOTE]


def test_a_threshold_must_be_passed():
    assert threshold_vote(np.array([0.25, 0.26, np.nan]), 0.25).tolist() == [False, True, False]
