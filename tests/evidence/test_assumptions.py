"""The fixed values are those of OHDSI's SelfControlledCaseSeries 6.1.4."""

import numpy as np
import pytest

from rxvigil.sccs_core.evidence.assumptions import minimum_detectable_ratio, time_stability

EXPECTED = np.array([100.0, 104, 98, 110, 120, 95, 90, 101, 99, 130, 80, 100])


@pytest.mark.parametrize(
    ("observed", "ratio", "p"),
    [
        ([130, 80, 125, 85, 150, 70, 115, 78, 128, 100, 104, 75], 1.292980, 1.327549e-08),
        ([112, 90, 110, 99, 139, 80, 104, 88, 113, 115, 92, 86], 1.134295, 0.361866),
        ([101, 103, 97, 112, 118, 96, 90, 100, 99, 131, 79, 102], 1, 1),
        ([300, 30, 310, 35, 350, 30, 280, 30, 300, 45, 240, 30], 3.049216, 0),
    ],
)
def test_stability_agrees_with_ohdsi(observed, ratio, p):
    assert time_stability(np.array(observed), EXPECTED) == pytest.approx((ratio, p), rel=1e-4)


def test_a_steady_rate_passes_and_a_seasonal_one_fails():
    rng, expected = np.random.default_rng(1), np.full(60, 80.0)
    season = np.exp(0.4 * np.cos(np.arange(60) * np.pi / 6))
    for _ in range(20):
        assert time_stability(rng.poisson(expected), expected).p > 0.05
        assert time_stability(rng.poisson(expected * season), expected).p < 0.05


def test_one_observed_month_cannot_be_unstable():
    ratio, p = time_stability(np.array([0, 50]), np.array([0.0, 5.0]))
    assert np.isnan(ratio) and p == 1


def test_the_minimum_detectable_ratio_agrees_with_ohdsi():
    events, share = np.array([10, 100, 2000, 3, 30, 5, 50]), np.array([0.1, 0.05, 0.3, 0.01, 0.9, 0.6, 0.9])
    peer = [7.5227, 2.71, 1.1442, 93.17, 37.6495, 209.7301, 8.2504]
    assert minimum_detectable_ratio(events, share) == pytest.approx(peer, rel=1e-4)


@pytest.mark.filterwarnings("error")
def test_nothing_is_detectable_without_events_or_contrast():
    assert np.isposinf(minimum_detectable_ratio(np.array([0, 9, 9, 9, 1]), np.array([0.5, 0, 1, np.nan, 0.5]))).all()
