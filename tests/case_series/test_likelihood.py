import numpy as np
import pytest

from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss, Series
from rxvigil.sccs_core.case_series.timeline import Strata, timeline
from support.case_series import as_windows, random_series

SHAPES = [{}, {"gaps": True}, {"real_valued": 3}, {"real_valued": 2, "gaps": True, "use": 2}]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("lanes", "tolerance"), [(1, 1e-6), (16, 2e-4)])
def test_each_lane_has_the_loss_and_slopes_of_its_own_days(shape, lanes, tolerance):
    series, days = random_series(1, **shape)
    likelihood, generator = Likelihood([series]), np.random.default_rng(0)
    beta = generator.normal(0, 0.5, (series.size, lanes))
    weights = generator.poisson(1, (likelihood.persons, lanes)).astype(np.float32)
    loss, gradient, diagonal = Loss(likelihood, weights)(beta)
    for lane in range(lanes):
        plain = days.derivatives(beta[:, lane], weights[likelihood.person_of[0], lane])
        assert loss[lane] == pytest.approx(plain[0], abs=10 * tolerance)
        assert gradient[:, lane] == pytest.approx(plain[1], abs=tolerance)
        assert diagonal[:6, lane] == pytest.approx(np.diag(plain[2])[:6], abs=tolerance)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_information_is_the_hessian_of_the_days(shape):
    series, days = random_series(2, **shape)
    generator = np.random.default_rng(0)
    beta, weights = generator.normal(0, 0.5, series.size), generator.poisson(1, 30).astype(np.float32)
    assert series.information(beta, weights) == pytest.approx(np.tril(days.derivatives(beta, weights)[2]), abs=1e-9)


def test_the_gradient_is_the_slope_of_the_loss():
    likelihood = Likelihood([random_series(3, real_valued=2)[0], random_series(4)[0]])
    loss = Loss(likelihood, likelihood.everyone())
    beta = np.random.default_rng(0).normal(0, 0.5, (likelihood.size, 1))
    nudges = 1e-5 * np.eye(likelihood.size)[:, :, None]
    slopes = [(loss(beta + nudge)[0] - loss(beta - nudge)[0]) / 2e-5 for nudge in nudges]
    assert loss(beta)[1] == pytest.approx(np.array(slopes), abs=1e-6)


def test_counts_are_of_persons_events_and_days_at_risk():
    series, days = random_series(5, gaps=True)
    laid = series.timeline
    assert laid.exposed_days.tolist() == days.x.sum(axis=0).tolist()
    assert laid.exposed_events.tolist() == (days.events @ days.x).tolist()
    series, days = random_series(5)
    persons = series.timeline.person[days.stratum]
    assert series.timeline.exposed_cases.tolist() == [len(set(persons[column > 0])) for column in days.x.T]


def one_case(last_day):
    strata = Strata(*map(np.array, ([0], [0], [last_day], [0, 0], [3, 12])))
    return timeline(strata, [as_windows([(0, 0, 10, 14)])], 1)


def test_expected_events_follow_the_rate_from_day_to_day():
    expected = Series(one_case(19)).passes.expected_by_day(np.log([3.0]), 0, 19)
    assert expected == pytest.approx(np.repeat([1, 3, 1], [10, 5, 5]) * 2 / 30)


def test_weights_replace_the_days_in_each_stretch():
    weighted = one_case(19).weighted(lambda stratum, first, last: ((last + 1) ** 2 - first**2).astype(float))
    likelihood = Likelihood([Series(weighted)])
    gradient = Loss(likelihood, likelihood.everyone())(np.zeros((1, 1)))[1]
    assert gradient[0, 0] == pytest.approx(2 * (15**2 - 10**2) / 20**2 - 1)


def test_more_person_days_than_fit_in_32_bits():
    cases, last_day = 1000, 2_900_000
    each = np.arange(cases)
    strata = Strata(each, each * 0, each * 0 + last_day, each, each * 0)
    laid = timeline(strata, [as_windows([(case, 0, 1, last_day) for case in each])], 1)
    assert laid.exposed_days[0] == cases * last_day > 2**31
