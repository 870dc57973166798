import numpy as np
import pytest
from scipy import stats

from rxvigil.sccs_core.evidence.calibration import fit_null

LOG_RR = np.array([0.42, -0.11, 0.35, 0.08, 0.71, 0.19, -0.32, 0.55, 0.27, 0.02, 0.93, 0.24])
SE = np.array([0.10, 0.15, 0.08, 0.30, 0.25, 0.12, 0.40, 0.20, 0.05, 0.09, 0.60, 0.18])
NEW = np.array([0.9, -0.3]), np.array([0.1, 0.2])


def test_the_null_is_that_of_r_empirical_calibration():
    null = fit_null(LOG_RR, SE)
    assert (null.mean, null.sd, null.systematic_error) == pytest.approx((0.247614, 0.136144, 0.251321), abs=2e-4)


def test_many_controls_give_the_intervals_and_p_values_of_r_empirical_calibration():
    calibrated = fit_null(np.tile(LOG_RR, 400), np.tile(SE, 400)).calibrate(*NEW)
    assert calibrated.log_rr == pytest.approx([0.652386, -0.547614], abs=1e-3)
    assert calibrated.lower == pytest.approx([0.321302, -1.021808], abs=1e-3)
    assert calibrated.upper == pytest.approx([0.983470, -0.073419], abs=1e-3)
    assert calibrated.p == pytest.approx([0.000112453, 0.0236096], rel=0.06)


@pytest.mark.parametrize("controls", [3, 5, 12])
def test_exact_controls_give_students_prediction_interval(controls):
    values = LOG_RR[:controls]
    student = stats.t(controls - 1, values.mean(), values.std(ddof=1) * np.sqrt(1 + 1 / controls))
    calibrated = fit_null(values, np.full(controls, 1e-6)).calibrate(np.array([0.9]), np.array([0.0]))
    assert calibrated.lower == pytest.approx(0.9 - student.ppf(0.975), abs=2e-3)
    assert calibrated.p == pytest.approx(2 * student.sf(0.9), rel=2e-3)


@pytest.mark.parametrize("controls", [5, 10, 30])
@pytest.mark.parametrize("sd", [0.05, 0.3])
def test_intervals_regain_their_coverage_with_few_controls(controls, sd):
    rng = np.random.default_rng(controls)
    covered, plug_in, raw = [], [], []
    for _ in range(80):
        se = rng.uniform(0.05, 0.3, controls + 200)
        error = rng.normal(0.4, np.hypot(sd, se))
        null = fit_null(error[:controls], se[:controls])
        error, se = error[controls:], se[controls:]
        calibrated = null.calibrate(error + 0.7, se)
        covered.append((calibrated.lower < 0.7) & (calibrated.upper > 0.7))
        plug_in.append(np.abs(error - null.mean) < 1.96 * np.hypot(null.sd, se))
        raw.append(np.abs(error) < 1.96 * se)
    assert 0.93 < np.mean(covered) < 0.998
    assert np.mean(raw) < 0.6
    if (controls, sd) == (5, 0.3):
        assert np.mean(plug_in) < 0.88


def test_the_p_value_is_five_percent_at_the_ends_of_the_interval():
    null, se = fit_null(LOG_RR[:5], SE[:5]), np.geomspace(0.001, 50, 30)
    around_zero = null.calibrate(np.zeros(30), se)
    for end in (around_zero.lower, around_zero.upper):
        assert null.calibrate(-end, se).p == pytest.approx(0.05, abs=2e-4)


def test_unusable_controls_are_left_out_and_their_order_does_not_matter():
    null = fit_null(np.append(LOG_RR[::-1], [np.nan, -np.inf, 1]), np.append(SE[::-1], [1, 1, np.inf]))
    assert null.controls == 12
    assert np.array_equal(null.calibrate(*NEW), fit_null(LOG_RR, SE).calibrate(*NEW))
    assert np.isnan(null.calibrate(np.array([np.inf, 0]), np.array([1, np.inf]))).all()
    assert fit_null(np.array([0.1, np.nan]), np.ones(2)) is None


def test_controls_that_agree_have_no_spread():
    null = fit_null(np.full(6, -0.2), np.full(6, 0.1))
    assert (null.sd, null.systematic_error) == pytest.approx((0, 0.2))
