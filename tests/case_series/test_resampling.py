import numpy as np
import pytest

from rxvigil.sccs_core.case_series.likelihood import Likelihood
from rxvigil.sccs_core.case_series.prior import Prior, Tree, Variances
from rxvigil.sccs_core.case_series.resampling import replicate_weights, score_folds, training_weights
from support.case_series import newton, random_series, side_by_side


@pytest.fixture(scope="module")
def made():
    return [random_series(1, cases=150), random_series(2, cases=15)]


@pytest.fixture(scope="module")
def likelihood(made):
    return Likelihood([series for series, _ in made])


def hierarchy(*variances):
    return Prior.normal(Tree(np.tile(np.arange(6), 2), np.ones(12, bool)), Variances(*variances))


def test_each_repeat_leaves_everyone_out_once_and_spreads_the_rare_outcome(likelihood):
    lanes = np.hstack([training_weights(likelihood, 10, batch, 1) for batch in (range(16), range(16, 20))])
    left_out = 1 - lanes[:, :20]
    rare = np.unique(likelihood.person_of[1])
    assert (left_out[:, :10].sum(axis=1) == 1).all()
    assert (left_out[:, 10:].sum(axis=1) == 1).all()
    assert (left_out[rare].sum(axis=0) == 1).all()
    assert (left_out[:, :10] != left_out[:, 10:]).any()


def test_a_replicate_keeps_each_outcomes_size_and_depends_on_its_index_alone(likelihood):
    weights = replicate_weights(likelihood, range(16), 1)
    assert (weights.sum(axis=0) == likelihood.persons).all()
    assert (weights[np.unique(likelihood.person_of[1])].sum(axis=0) == 10).all()
    assert (replicate_weights(likelihood, range(5, 9), 1)[:, :4] == weights[:, 5:9]).all()
    assert (replicate_weights(likelihood, range(16), 2) != weights).any()


def test_a_folds_score_is_the_likelihood_of_those_left_out(made, likelihood):
    weights = training_weights(likelihood, 5, range(5), 1)
    scores, converged, _ = score_folds(likelihood, hierarchy(0.3, 0.2), weights)
    days, training = [days for _, days in made], [weights[person, 2] for person in likelihood.person_of]
    precision = np.linalg.inv(np.kron(0.3 + np.eye(2) * 0.1, np.eye(6)))
    beta = newton(side_by_side(days, training), precision)[0]
    assert converged.all()
    assert scores[2] == pytest.approx(-side_by_side(days, [1 - kept for kept in training])(beta)[0], abs=2e-3)


@pytest.mark.parametrize("variances", [(0.3, 0.2), (1, 1e-5), (1e-5, 1e-5), (10, 10)])
def test_a_folds_score_is_the_same_from_any_start(likelihood, variances):
    weights, prior = training_weights(likelihood, 10, range(10), 1), hierarchy(*variances)
    saw_everyone = score_folds(likelihood, hierarchy(1, 1), likelihood.everyone(16))[2]
    cold = score_folds(likelihood, prior, weights)[0]
    assert score_folds(likelihood, prior, weights, saw_everyone)[0] == pytest.approx(cold, abs=2e-3)
