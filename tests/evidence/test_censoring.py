import numpy as np
import pytest
from scipy import optimize, stats

from rxvigil.sccs_core.case_series import censoring
from rxvigil.sccs_core.case_series.censoring import fit_censoring

pytestmark = pytest.mark.filterwarnings("error")
DAYS = 1000


def series(seed, cases, fatal, *, days_to_death=10, mean_stay=2500, log_rr=0.7):
    """Cases with one event and one 200-day exposure, which, like a new drug, tends to come early."""
    rng = np.random.default_rng(seed)
    start = rng.integers(50 * 365, 85 * 365, cases)
    first = start + rng.integers(0, 400, cases)
    time = rng.uniform(0, DAYS + 200 * np.expm1(log_rr), cases) - (first - start)
    exposed = np.clip(time, 0, 200 * np.exp(log_rr))
    event = first + np.floor(time - exposed + exposed / np.exp(log_rr)).astype(int)
    stay = rng.exponential(np.where(rng.random(cases) < fatal, days_to_death, mean_stay)).astype(int)
    end = np.minimum(event + stay, start + DAYS - 1)
    return (start, event, end, end == start + DAYS - 1), first


def estimate(cases, first, weights):
    start, event, end, _ = cases
    case = np.flatnonzero(first <= end)
    exposed = weights(case, first[case], np.minimum(first + 199, end)[case])
    total = weights(case, start[case], end[case])
    hit = ((event >= first) & (event < first + 200))[case]
    return optimize.minimize_scalar(
        lambda b: np.log(total + exposed * np.expm1(b)).sum() - b * hit.sum(), bounds=(-3, 3), method="bounded"
    ).x


def lengths(case, first, last):
    return last - first + 1


def every_day(cases):
    start, _, end, _ = cases
    case = np.repeat(np.arange(len(start)), end - start + 1)
    return case, np.concatenate([np.arange(a, b + 1) for a, b in zip(start, end, strict=True)])


@pytest.mark.parametrize(("fatal", "days_to_death"), [(0.5, 30), (0.5, 0.01), (0, 1)])
def test_fatal_events_bias_the_plain_estimate_and_not_the_corrected_one(fatal, days_to_death):
    cases, first = series(1, 12_000, fatal, days_to_death=days_to_death, mean_stay=2500 if fatal else 1e5)
    assert estimate(cases, first, fit_censoring(*cases).weights) == pytest.approx(0.7, abs=0.06)
    assert (abs(estimate(cases, first, lengths) - 0.7) > 0.15) == bool(fatal)


@pytest.mark.parametrize("by_age", [True, False])
@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_weights_are_sums_of_the_daily_chances_that_scipy_gives(family, by_age):
    cases, _ = series(2, 12, 0.3)
    case, day = every_day(cases)
    start, end, administrative = cases[0][case], cases[2][case], cases[3][case]
    scale, shape = (30_000, 8) if by_age else (900, 0.7)
    law = stats.weibull_min(shape, scale=scale) if family == "weibull" else stats.gamma(shape, scale=scale / shape)

    def survival(to):
        other = law.sf(to) / law.sf(day) if by_age else law.sf(to - day)
        return 0.2 * np.exp(-(to - day) / 15) + 0.8 * other

    chance = survival(end) - np.where(administrative, 0, survival(end + 1))
    expected = chance / np.bincount(case, chance)[case] * (end - start + 1)
    mixture = censoring._Mixture("", getattr(censoring, f"_{family}"), by_age, np.array([0, 40_000]))
    parameters = np.log([15, scale, 1, 0.25, 1, shape, 1])
    table = censoring._tabulate("", censoring._Cases(*cases), lambda days: mixture.log_weight(parameters, days))
    assert table.weights(case, day, day) == pytest.approx(expected, rel=0.04)
    assert table.weights(case, day, end) == pytest.approx(
        np.cumsum(expected)[np.searchsorted(case, case, "right") - 1] - np.cumsum(expected) + expected, rel=0.01
    )


def test_the_weibull_model_by_age_fits_as_in_ohdsi():
    """SelfControlledCaseSeries 6.1.4 gives these cases an AIC of 8903.9, once its densities are per day."""
    cases = censoring._Cases(*series(1, 1500, 0.3, days_to_death=30)[0])
    ages = np.array([cases.start.min(), cases.end.max()])
    log_likelihood, _ = censoring._Mixture("", censoring._weibull, True, ages).fit(cases)
    assert 14 - 2 * log_likelihood == pytest.approx(8903.9, abs=4)


def test_gamma_survival_goes_on_past_underflow():
    time = np.array([300.0, 3000.0])
    assert censoring._gamma(time, np.log([2.0])) == pytest.approx(np.log1p(2 * time) - 2 * time, rel=1e-7)


def test_with_nobody_censored_weights_are_lengths():
    cases, _ = series(3, 20, 0, mean_stay=1e12)
    start, event, *_ = cases
    assert fit_censoring(*cases).weights(np.arange(20), start, event) == pytest.approx(event - start + 1)
    assert len(fit_censoring(*(column[:0] for column in cases)).weights(*[np.arange(0)] * 3)) == 0


@pytest.mark.parametrize("size", [1, 3, 40])
@pytest.mark.parametrize("kind", ["all die that day", "all leave", "newborn", "one day"])
def test_awkward_cases_get_positive_weights_that_sum_to_their_days(size, kind):
    (start, event, end, _), _ = series(4, size, 0.5)
    ages = {
        "all die that day": (start, event, event),
        "all leave": (start, event, end),
        "newborn": (0 * start, event - start, end - start),
        "one day": (start, start, start),
    }[kind]
    cases = (*ages, np.zeros(size, bool))
    case, day = every_day(cases)
    weights = fit_censoring(*cases).weights(case, day, day)
    assert weights.min() > 0
    assert np.bincount(case, weights) == pytest.approx(np.bincount(case))


def test_the_order_of_cases_changes_nothing():
    cases, _ = series(5, 300, 0.3)
    start, event, *_ = cases
    order = np.random.default_rng(1).permutation(300)
    shuffled = fit_censoring(*(column[order] for column in cases)).weights(np.arange(300), start[order], event[order])
    assert np.array_equal(shuffled, fit_censoring(*cases).weights(np.arange(300), start, event)[order])
