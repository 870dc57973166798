"""The solver against dense Newton, on easy shapes and hard ones."""

import numpy as np
import pytest
from scipy.optimize import minimize

from rxvigil.sccs_core.case_series import mode, solver
from rxvigil.sccs_core.case_series.estimates import NOT_CONVERGED, fit
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss
from rxvigil.sccs_core.case_series.mode import find_mode, find_modes, in_lanes
from rxvigil.sccs_core.case_series.prior import Prior, Tree, Variances
from rxvigil.sccs_core.case_series.resampling import replicate_weights
from support.case_series import newton, prior_covariance, random_series, side_by_side

SHAPES = {
    "ordinary": {},
    "drugs given together": {"cases": 120, "twins": 2},
    "more drugs than events": {"cases": 12, "drugs": 60, "use": 0.15},
    "many drugs at once": {"cases": 40, "drugs": 40, "use": 1, "effect_sd": 0.4},
    "splines and gaps": {"cases": 60, "real_valued": 3, "gaps": True},
}
PRIORS = {
    "tight": (1, Variances(1e-4)),
    "wide": (1, Variances(1)),
    "very wide": (1, Variances(100)),
    "classes": (1, Variances(0.01, 0, 0.5)),
    "hierarchy": (3, Variances(0.2, 0.15)),
    "tight hierarchy": (3, Variances(0.5, 1e-5)),
    "loose hierarchy with classes": (2, Variances(1e-3, 5, 1)),
}
NONE = np.empty(0, int)


def problem(shape, outcomes, variances, seed=0, scale_by_outcomes=True):
    """The second outcome lacks the last drug, so that Q differs from drug to drug."""
    drugs = shape.get("drugs", 6)
    made = [random_series(seed + k, **shape | {"drugs": drugs - (k == 1)}) for k in range(outcomes)]
    likelihood = Likelihood([series for series, _ in made])
    term = -1 - np.arange(likelihood.size)
    for (series, _), own in zip(made, likelihood.slices, strict=True):
        term[own][: series.indicators] = np.arange(series.indicators)
    classes = np.where((term >= 0) & (term != 4), term // 3, -1)
    tree = Tree(term, term >= 0, term < 0, classes if variances.drug_class else None)
    prior = Prior.normal(tree, variances, scale_by_outcomes)
    precision = np.linalg.inv(prior_covariance(term, term >= 0, classes, variances, scale_by_outcomes))
    return likelihood, prior, [days for _, days in made], precision


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_reported_fit_is_within_1e_5_and_has_the_full_covariance(shape, prior):
    likelihood, prior, days, precision = problem(SHAPES[shape], *PRIORS[prior])
    found = find_mode(likelihood, prior)
    beta, covariance, _ = newton(side_by_side(days), precision, found.beta)
    assert found.converged
    assert found.beta == pytest.approx(beta, abs=1e-5)
    assert found.variance == pytest.approx(np.diag(covariance), rel=2e-3)
    vector = np.cos(np.arange(len(beta)))
    assert found.posterior.times(vector) == pytest.approx(covariance @ vector, rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_replicate_is_within_1e_3(shape, prior):
    likelihood, prior, days, precision = problem(SHAPES[shape], *PRIORS[prior], seed=10)
    weights = replicate_weights(likelihood, range(16), seed=1)
    found = find_modes(Loss(likelihood, weights), prior, in_lanes(find_mode(likelihood, prior).beta))
    assert found.converged.all()
    for lane in (0, 7, 15):
        by_stratum = [weights[person, lane] for person in likelihood.person_of]
        beta = newton(side_by_side(days, by_stratum), precision, found.beta[:, lane])[0]
        assert found.beta[:, lane] == pytest.approx(beta, abs=1e-3)


def test_without_scaling_the_hierarchy_ignores_how_many_outcomes_have_a_drug():
    likelihood, prior, days, precision = problem({}, 3, Variances(0.2, 0.15), scale_by_outcomes=False)
    assert find_mode(likelihood, prior).beta == pytest.approx(newton(side_by_side(days), precision)[0], abs=1e-5)


def test_shared_effects_are_those_of_the_joint_posterior():
    likelihood, prior, days, precision = problem({}, 3, Variances(0.2, 0.15, 0.1))
    beta, covariance, _ = newton(side_by_side(days), precision)
    term = np.concatenate([np.arange(series.size) for series in likelihood.series])
    classes = np.array([0, 0, 0, 1, -1, 1])
    among_effects = prior_covariance(np.arange(6), np.ones(6, bool), classes, Variances(0.2, 0, 0.1))
    regression = among_effects[:, term] @ precision
    spread = among_effects - regression @ among_effects[term] + regression @ covariance @ regression.T
    effects, nodes = fit(likelihood, prior, NONE).shared_effects(), prior.tree.node[:6]
    assert effects.value[nodes] == pytest.approx(regression @ beta, abs=1e-5)
    assert effects.variance[nodes] == pytest.approx(np.diag(spread), rel=1e-4)


def lasso(days, rate, weights=None):
    """Each coefficient as the difference of two that may not be negative."""
    size = days.x.shape[1]

    def objective(halves):
        loss, gradient, _ = days.derivatives(halves[:size] - halves[size:], weights)
        return loss + rate * halves.sum(), np.concatenate([gradient, -gradient]) + rate

    bounds, options = [(0, None)] * 2 * size, {"ftol": 0, "gtol": 1e-9}
    halves = minimize(objective, np.zeros(2 * size), jac=True, bounds=bounds, options=options).x
    return halves[:size] - halves[size:]


@pytest.mark.parametrize("variance", [0.05, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_laplace_prior_gives_the_lasso_with_its_exact_zeros(seed, variance):
    series, days = random_series(seed, cases=40, drugs=10, use=0.8)
    likelihood, prior = Likelihood([series]), Prior.laplace(Tree(np.arange(10), np.ones(10, bool)), variance)
    found, plain = find_mode(likelihood, prior), lasso(days, np.sqrt(2 / variance))
    assert found.converged
    assert found.beta == pytest.approx(plain, abs=1e-5)
    assert (found.beta == 0).tolist() == (plain == 0).tolist()
    weights = replicate_weights(likelihood, range(16), seed)
    replicate = find_modes(Loss(likelihood, weights), prior, in_lanes(found.beta)).beta[:, 3]
    by_stratum = weights[likelihood.person_of[0], 3]
    assert replicate == pytest.approx(lasso(days, np.sqrt(2 / variance), by_stratum), abs=1e-3)


def test_lanes_that_run_out_of_rounds_are_finished_alone(monkeypatch):
    likelihood, prior, days, precision = problem({}, 1, Variances(1))
    monkeypatch.setattr(solver, "MOST_ROUNDS", 1)
    found = find_modes(Loss(likelihood, likelihood.everyone(16)), prior, np.zeros((6, 16)))
    assert found.converged.all()
    assert found.beta[:, 5] == pytest.approx(newton(side_by_side(days), precision)[0], abs=1e-3)


def test_a_fit_that_is_not_near_the_mode_says_so(monkeypatch):
    likelihood, prior, _, _ = problem({}, 1, Variances(1))
    monkeypatch.setattr(solver, "MOST_ROUNDS", 1)
    monkeypatch.setattr(mode, "MOST_STEPS", 1)
    assert (fit(likelihood, prior, NONE).estimates.status == NOT_CONVERGED).all()
