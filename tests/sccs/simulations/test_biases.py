"""A few seeds of the experiments of `make validate`, with margins that leave room for chance."""

import pytest

from benchmarks.validity.sccs_adjustments import CAUSES, MODELS, TRUE_RATIO, estimates, mean_ratio
from benchmarks.validity.sccs_diagnostics import BROKEN, SOUND, verdicts
from benchmarks.validity.sccs_intervals import started_on_the_day
from benchmarks.validity.sccs_trials import where


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_of_bias_moves_the_plain_model_and_not_the_adjusted_one(cause):
    plain, adjusted = estimates(CAUSES[cause], seeds=2)
    for model in MODELS:
        before, after = (mean_ratio(where(rows, model=model)) for rows in (plain, adjusted))
        assert after == pytest.approx(TRUE_RATIO, rel=0.1)
        assert before != pytest.approx(after, rel=0.07)


def test_every_diagnostic_passes_on_clean_data():
    assert set(verdicts(SOUND, seeds=1)) == {(name, "pass") for name in BROKEN}


@pytest.mark.parametrize("diagnostic", BROKEN)
def test_a_diagnostic_fails_on_data_that_break_its_assumption(diagnostic):
    assert verdicts(BROKEN[diagnostic], seeds=1)[diagnostic, "fail"] == 1


def test_a_seasonal_rate_is_stable_once_season_is_adjusted_for():
    assert verdicts(BROKEN["time_stability"], seeds=1, keys={"season": "spline"})["time_stability", "pass"] == 1


def test_a_drug_started_on_the_day_of_the_event_looks_harmful_only_if_that_day_counts():
    (by_default,), (with_day_0,) = started_on_the_day(seeds=1).values()
    assert by_default["lower"] < 1
    assert with_day_0["lower"] > 2
