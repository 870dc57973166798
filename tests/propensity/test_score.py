import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.special import expit

from rxvigil.sccs_core.propensity.score import fit_score


def fit(x, treated, start=None):
    return fit_score(csr_array(np.asarray(x, float)), np.asarray(treated, bool), start)


def dense_newton(x, treated):
    beta = np.zeros(x.shape[1])
    for _ in range(40):
        p = expit(x @ beta)
        root = np.sqrt(p * (1 - p)) + 1e-150
        beta += np.linalg.lstsq(x * root[:, None], (treated - p) / root, rcond=1e-10)[0]
    return expit(x @ beta)


def separable(x, treated):
    """The most patients whose margins can reach 1 while nobody's falls below 0."""
    n, p = x.shape
    signed = x * np.where(treated, 1, -1)[:, None]
    bounds = [(None, None)] * p + [(0, 1)] * n
    return linprog(np.r_[np.zeros(p), -np.ones(n)], np.c_[-signed, np.eye(n)], np.zeros(n), bounds=bounds).x[p:] > 0.5


def sparse_problem(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(20, 200), rng.integers(2, 40)
    x = np.c_[rng.normal(size=n), rng.random((n, p)) < rng.uniform(0.01, 0.2, p)]
    return x, rng.random(n) < expit(x @ rng.normal(0, rng.uniform(0.2, 2), p + 1))


@pytest.mark.parametrize("seed", range(60))
def test_the_fit_is_the_limit_found_by_a_linear_programme_and_dense_newton(seed):
    x, treated = sparse_problem(seed)
    full = np.c_[np.ones(len(x)), x]
    apart = separable(full, treated)
    score = fit(x, treated)
    assert score.converged
    assert (score.separated == apart).all()
    assert (score.values[apart] == treated[apart]).all()
    if not apart.all():
        assert score.values[~apart] == pytest.approx(dense_newton(full[~apart], treated[~apart]), abs=1e-9)


def test_later_copies_and_combinations_are_dropped():
    rng = np.random.default_rng(1)
    x = (rng.random((500, 2)) < 0.4).astype(float)
    treated = rng.random(500) < expit(x[:, 0] - x[:, 1])
    score = fit(np.c_[x, x[:, 0], 1 - x[:, 1], np.zeros(500), x.sum(axis=1)], treated)
    assert score.aliased.tolist() == [False, False, True, True, True, True]
    assert score.values == pytest.approx(fit(x, treated).values, abs=1e-12)


def test_columns_that_differ_in_one_patient_of_many_separate_that_patient():
    rng = np.random.default_rng(2)
    x = np.repeat(rng.random((200_000, 1)) < 0.5, 2, axis=1)
    x[0] = [True, False]
    score = fit(np.c_[x, rng.normal(size=len(x))], rng.random(len(x)) < 0.4)
    assert not score.aliased.any()
    assert np.flatnonzero(score.separated).tolist() == [0]
    assert score.separating.tolist() == [True, True, False]


def test_an_outlier_is_not_separation():
    x = np.r_[np.linspace(-1, 1, 100), 60][:, None]
    treated = np.r_[np.random.default_rng(3).random(100) < expit(2 * x[:100, 0]), True]
    score = fit(x, treated)
    assert score.converged
    assert not score.separated.any()


def test_a_warm_start_changes_nothing():
    rng = np.random.default_rng(4)
    x = rng.random((2000, 30)) < 0.1
    treated = rng.random(2000) < expit(x @ rng.normal(size=30))
    assert fit(x, treated, fit(x[:, :10], treated)).values == pytest.approx(fit(x, treated).values, abs=1e-11)


def test_no_covariates_give_the_share_treated():
    assert fit(np.zeros((4, 0)), [1, 0, 0, 0]).values == pytest.approx(0.25)
