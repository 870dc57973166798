import numpy as np
import pytest
from scipy.optimize import brentq

from rxvigil.sccs_core.case_series.estimates import INFINITE, MOSTLY_PRIOR, NOT_IDENTIFIABLE, OK, PRIOR_ONLY, fit
from rxvigil.sccs_core.case_series.laplace import laplace_interval
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Series
from rxvigil.sccs_core.case_series.prior import Prior, Tree, Variances
from rxvigil.sccs_core.case_series.resampling import fit_replicates, percentile_interval
from rxvigil.sccs_core.case_series.timeline import Strata, timeline
from support.case_series import as_windows, newton, random_series

HALF_CHI_SQUARE = 1.920729


def fit_of(series, flat, variance=1.0):
    shrunk = ~np.isin(np.arange(series.size), flat)
    prior = Prior.normal(Tree(np.arange(series.size), shrunk), Variances(variance))
    return fit(Likelihood([series]), prior, np.array(flat, int))


def alike_cases(last_day, windows, event_days, cases=1):
    """Cases with the same period, windows (column, first, last) and events."""
    each = np.arange(cases)
    strata = Strata(each, each * 0, each * 0 + last_day, np.repeat(each, len(event_days)), np.tile(event_days, cases))
    laid = as_windows([(case, *window) for case in each for window in windows])
    return Series(timeline(strata, [laid], 1 + max(window[0] for window in windows)))


@pytest.mark.parametrize("seed", range(4))
def test_a_profile_interval_refits_every_other_term_under_its_prior(seed):
    series, days = random_series(seed, cases=40, use=0.7)
    found, precision = fit_of(series, [0, 1], 0.5), np.diag([0, 0, 2, 2, 2, 2.0])
    beta, _, peak = newton(days.derivatives, precision)

    def drop(value):
        return newton(days.derivatives, precision, np.append(value, beta[1:]), slice(1, None))[2] - peak

    bounds = [
        brentq(lambda value: drop(value) - HALF_CHI_SQUARE, beta[0], beta[0] + side, xtol=1e-5) for side in (-4, 4)
    ]
    assert [found.estimates.lower[0], found.estimates.upper[0]] == pytest.approx(bounds, abs=5e-4)
    values, heights, slopes = found.profiler.curve(0, *bounds)
    assert heights[2] == pytest.approx(-drop(values[2]), abs=1e-3)
    assert slopes[2] == pytest.approx((drop(values[2] - 1e-3) - drop(values[2] + 1e-3)) / 2e-3, rel=5e-3)


def test_three_events_all_exposed_give_an_infinite_ratio_with_a_lower_bound():
    estimates = fit_of(alike_cases(13_775 + 10_115 - 1, [(0, 0, 10_114)], [5, 500, 5000]), [0]).estimates
    assert (estimates.value[0], estimates.upper[0], estimates.status[0]) == (np.inf, np.inf, INFINITE)
    assert np.exp(estimates.lower[0]) == pytest.approx(1.518, abs=1e-3)


@pytest.mark.parametrize(("cases", "exposed_days"), [(1, 1), (20, 10), (500, 90), (3000, 3)])
@pytest.mark.parametrize("exposed", [False, True])
def test_one_sided_bounds_have_their_closed_form(cases, exposed_days, exposed):
    estimates = fit_of(alike_cases(9999, [(0, 0, exposed_days - 1)], [0 if exposed else 5000], cases), [0]).estimates
    odds, slack = np.log((10_000 - exposed_days) / exposed_days), np.log(np.expm1(HALF_CHI_SQUARE / cases))
    wanted = (np.inf, odds - slack, np.inf) if exposed else (-np.inf, -np.inf, odds + slack)
    assert (estimates.value[0], estimates.lower[0], estimates.upper[0]) == pytest.approx(wanted, abs=2e-3)
    assert estimates.status[0] == INFINITE


def test_two_windows_that_hold_every_event_between_them_are_both_infinite():
    estimates = fit_of(alike_cases(99, [(0, 0, 9), (1, 10, 19)], [3, 4, 15], cases=5), [0, 1]).estimates
    assert estimates.value.tolist() == estimates.upper.tolist() == [np.inf, np.inf]
    assert np.isfinite(estimates.lower).all()


def test_an_infinite_term_leaves_the_others_as_if_its_days_were_gone():
    estimates = fit_of(alike_cases(99, [(0, 0, 49), (1, 50, 59)], [55, 70, 80], cases=4), [0, 1]).estimates
    assert estimates.value == pytest.approx([-np.inf, np.log((1 / 10) / (2 / 40))], abs=1e-5)


@pytest.mark.parametrize("windows", [[(0, 0, 99), (1, 10, 19)], [(0, 10, 19), (1, 10, 19)]])
def test_a_term_that_never_varies_by_itself_is_not_identifiable(windows):
    estimates = fit_of(alike_cases(99, windows, [15, 50], cases=5), [0, 1]).estimates
    assert estimates.status[0] == NOT_IDENTIFIABLE
    assert np.isnan(estimates.value[0])
    assert (estimates.lower[0], estimates.upper[0]) == (-np.inf, np.inf)


def test_statuses_say_how_much_of_a_shrunk_estimate_is_prior():
    series = alike_cases(99, [(0, 0, 99), (1, 0, 0), (2, 40, 79)], [15, 50], cases=10)
    assert fit_of(series, []).estimates.status.tolist() == [PRIOR_ONLY, MOSTLY_PRIOR, OK]


def test_a_contrast_uses_the_covariance_of_its_two_terms():
    series, days = random_series(1, cases=60, twins=1)
    beta, covariance, _ = newton(days.derivatives, np.eye(6))
    contrast = fit_of(series, []).combinations(np.array([0, 1]), np.array([[1.0, -1.0]]))
    spread = 1.959964 * np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])
    assert (contrast.lower[0], contrast.upper[0]) == pytest.approx(
        beta[0] - beta[1] + np.array([-1, 1]) * spread, abs=1e-4
    )


@pytest.mark.parametrize(("estimate", "information"), [(0, 1e-9), (0.3, 2), (-2, 5), (0.05, 400), (3, 1000)])
def test_a_laplace_interval_holds_the_central_mass_of_its_posterior(estimate, information):
    variance, grid = 1 / (information + 4), np.linspace(-10, 10, 400_001)
    log_density = -information * (grid - estimate) ** 2 / 2 - np.sqrt(8) * np.abs(grid)
    mass = np.cumsum(np.exp(log_density - log_density.max()))
    found = laplace_interval(np.array([estimate * information * variance]), np.array([variance]), 0.25)
    assert np.ravel(found) == pytest.approx(np.interp([0.025, 0.975], mass / mass[-1], grid), abs=1e-3)


def test_a_replicate_without_the_only_exposed_event_is_minus_infinity():
    each = np.arange(12)
    strata = Strata(each, each * 0, each * 0 + 99, each, np.where(each == 0, 5, 50))
    likelihood = Likelihood([Series(timeline(strata, [as_windows([(case, 0, 0, 9) for case in each])], 1))])
    prior = Prior.normal(Tree(np.arange(1), np.zeros(1, bool)), Variances())
    draws, converged = fit_replicates(likelihood, prior, np.zeros(1), range(16), seed=1)
    possible = [-np.inf, *(np.log(9 * k / (12 - k)) for k in range(1, 8))]
    assert converged.all()
    assert np.isneginf(draws).any()
    assert all(any(draw == pytest.approx(value, abs=1e-3) for value in possible) for draw in draws[0])


def test_percentiles_count_infinite_draws_and_skip_missing_ones():
    draws = np.tile(np.arange(200.0), (4, 1))
    draws[1, -10:], draws[2, 100:], draws[3] = np.inf, np.nan, np.nan
    np.testing.assert_array_equal(percentile_interval(draws), [[4, 4, 2, np.nan], [195, np.inf, 97, np.nan]])


def test_laplace_intervals_cover_when_the_tuned_variance_is_far_too_large():
    generator = np.random.default_rng(0)
    truth, information = generator.laplace(0, np.sqrt(0.05 / 2), 4000), generator.lognormal(1, 1.5, 4000)
    variance = 1 / (information + 1 / 0.4)
    mean = variance * information * generator.normal(truth, information**-0.5)
    lower, upper = laplace_interval(mean, variance, 0.4, tuned=True)
    assert 0.93 < np.mean((lower < truth) & (truth < upper)) < 0.97
