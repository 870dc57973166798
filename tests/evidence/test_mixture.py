import numpy as np
import pytest
from scipy.special import expit

from rxvigil.sccs_core.evidence.mixture import false_discovery_rates, signal_probabilities
from rxvigil.sccs_core.evidence.wide import equivalent_counts, without_prior

CUT = np.log(1.25)
TRUTHS = {
    "all null": lambda rng, n: np.zeros(n),
    "a few harmful": lambda rng, n: (rng.random(n) < 0.05) * rng.uniform(0.4, 1.5, n),
    "a fifth doubled": lambda rng, n: (rng.random(n) < 0.2) * np.log(2),
    "normal": lambda rng, n: rng.normal(0, 0.2, n),
    "heavy tails": lambda rng, n: np.clip(0.1 * rng.standard_t(2, n), -3, 3),
    "protective": lambda rng, n: (rng.random(n) < 0.3) * -rng.exponential(0.7, n),
    "just harmless": lambda rng, n: rng.choice([0, np.log(1.2), np.log(3)], n, p=[0.68, 0.3, 0.02]),
}


def wide_fit(derivatives, n):
    """Mode and variance under Normal(0, 1), by damped Newton steps."""
    mode = np.zeros(n)
    for _ in range(25):
        slope, information = derivatives(mode)
        mode += np.clip((slope - mode) / (information + 1), -0.5, 0.5)
    return mode, 1 / (information + 1)


def normal_errors(rng, truth):
    variance = np.exp(rng.uniform(np.log(0.05), np.log(2), len(truth))) ** 2
    return rng.normal(truth, np.sqrt(variance)) / (1 + variance), variance / (1 + variance)


def poisson_fit(observed, expected):
    return wide_fit(lambda b: (observed - expected * np.exp(b), expected * np.exp(b)), len(observed))


def poisson_counts(rng, truth):
    expected = rng.lognormal(1, 2, len(truth))
    return poisson_fit(rng.poisson(expected * np.exp(truth)), expected)


def case_series(rng, truth):
    events, odds = np.ceil(rng.lognormal(3, 1.7, len(truth))).astype(int), rng.normal(-1.5, 1.2, len(truth))
    exposed = rng.binomial(events, expit(odds + truth))

    def derivatives(b):
        share = expit(odds + b)
        return exposed - events * share, events * share * (1 - share)

    return wide_fit(derivatives, len(truth))


def realised_rates(shape, errors, pairs, seeds):
    shares = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        truth = TRUTHS[shape](rng, pairs)
        stated = false_discovery_rates(signal_probabilities(*errors(rng, truth)))
        shares.append([np.sum(truth[stated <= q] <= CUT) / max(np.sum(stated <= q), 1) for q in (0.05, 0.1)])
    return np.mean(shares, axis=0)


@pytest.mark.parametrize("shape", TRUTHS)
@pytest.mark.parametrize("errors", [normal_errors, poisson_counts, case_series])
@pytest.mark.parametrize(("pairs", "seeds"), [(10, 60), (600, 25)])
def test_the_realised_false_discovery_rate_is_near_or_below_the_stated_one(shape, errors, pairs, seeds):
    assert (realised_rates(shape, errors, pairs, seeds) <= [0.075, 0.15]).all()


def test_it_finds_nearly_as_much_as_the_true_prior_would():
    rng = np.random.default_rng(1)
    truth, expected = TRUTHS["a fifth doubled"](rng, 5000), rng.lognormal(2, 1.5, 5000)
    observed = rng.poisson(expected * np.exp(truth))
    oracle = expit(np.log(0.2 / 0.8) + observed * np.log(2) - expected)
    learnt = signal_probabilities(*poisson_fit(observed, expected))
    found, possible = (np.sum(truth[false_discovery_rates(p) <= 0.05] > CUT) for p in (learnt, oracle))
    assert found > 0.85 * possible


def test_one_clear_harm_stands_out_and_one_lucky_event_does_not():
    observed, expected = np.array([90, 1, *[30] * 8]), np.array([30, 0.02, *[30] * 8])
    probability = signal_probabilities(*poisson_fit(observed, expected))
    assert probability[0] > 0.999 and probability[1] < 0.6 and probability[2:].max() < 0.05


@pytest.mark.filterwarnings("error")
def test_empty_missing_and_extreme_pairs():
    probability = signal_probabilities(np.array([0, 0, np.nan, 9, -9]), np.array([1, 1 + 1e-9, np.nan, 1e-7, 1e-7]))
    assert probability[0] == probability[1] < 0.3
    assert probability[2:] == pytest.approx([np.nan, 1, 0], nan_ok=True)
    assert len(false_discovery_rates(signal_probabilities(np.empty(0), np.empty(0)))) == 0


@pytest.mark.parametrize("threshold", [1, 2, 4])
def test_precise_estimates_fall_on_their_side_of_any_threshold(threshold):
    probability = signal_probabilities(np.log(threshold) + np.array([-0.1, 0.1]), np.full(2, 1e-4), threshold)
    assert probability == pytest.approx([0, 1], abs=1e-6)


def test_the_order_of_pairs_changes_nothing():
    rng = np.random.default_rng(2)
    mode, variance = poisson_counts(rng, TRUTHS["normal"](rng, 3000))
    order = rng.permutation(3000)
    assert np.array_equal(
        signal_probabilities(mode, variance)[order], signal_probabilities(mode[order], variance[order])
    )


def test_rates_are_running_means_and_ties_share_one():
    rates = false_discovery_rates(np.array([0.8, np.nan, 1, 0.8, 0.4]))
    assert rates == pytest.approx([0.4 / 3, np.nan, 0, 0.4 / 3, 0.25], nan_ok=True)


def test_taking_out_the_prior_gives_back_a_poisson_count():
    observed, expected = np.array([0, 1, 40]), np.array([0.5, 0.01, 10])
    wide = poisson_fit(observed, expected)
    assert np.array(equivalent_counts(*wide)) == pytest.approx(np.array([observed, expected]), abs=1e-9)
    log_rr, se = without_prior(*wide)
    assert np.isnan(log_rr[:2]).all()
    assert (log_rr[2], se[2]) == pytest.approx((np.log(4), 40**-0.5))
