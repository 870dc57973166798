"""A few seeds of the experiments of `make validate`, with margins that leave room for chance."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.validity.sccs_borrowing import (
    MEANINGFUL,
    MEANINGLESS,
    ODD_SITE,
    pooled,
    rare_drugs,
    share_heterogeneous,
)
from benchmarks.validity.sccs_calibration import by_control_drugs, by_control_outcomes
from benchmarks.validity.sccs_demo import demos, findings
from benchmarks.validity.sccs_signals import TRAPS, UNBIASED, false_discovery_rate, set_apart, signal_lists
from benchmarks.validity.sccs_trials import column, coverage, rmse, where


def test_few_signals_are_false_on_data_with_no_bias():
    rate, signals = false_discovery_rate(signal_lists(UNBIASED["one drug in ten harmful"], seeds=6), stated=0.1)
    assert signals > 8
    assert rate < 0.18


def test_drugs_that_the_event_prompts_are_set_apart_and_harmful_ones_are_not():
    lists = signal_lists(replace(TRAPS, fatal_events=True), seeds=3)
    assert set_apart(lists, "treatment") == 1
    assert set_apart(lists, "early_symptom") >= 0.9
    assert set_apart(lists, "harmful") < 0.1


@pytest.mark.parametrize("experiment", [by_control_drugs, by_control_outcomes])
def test_calibration_regains_coverage_under_a_common_bias(experiment):
    rows = experiment(seeds=4)
    assert coverage(rows, "wide_") < 0.7
    assert coverage(rows, "calibrated_") > 0.8


@pytest.mark.parametrize(("scenario", "most"), [(MEANINGFUL, 0.9), (MEANINGLESS, 1.05)])
def test_classes_help_rare_drugs_and_cost_little_where_they_mean_nothing(scenario, most):
    alone, classed = rare_drugs(scenario, seeds=1, models=["separate"])
    assert rmse(classed) < most * rmse(alone)


def test_pooling_sharpens_estimates_and_singles_out_the_drug_that_differs_between_databases():
    estimates, heterogeneity = pooled(ODD_SITE, seeds=2)
    one, all_three = (where(estimates, database=name) for name in ("first", "pooled"))
    widths = [np.log(column(rows, "wide_upper") / column(rows, "wide_lower")).mean() for rows in (one, all_three)]
    assert widths[1] / widths[0] == pytest.approx(3**-0.5, rel=0.1)
    assert coverage([row for row in all_three if row["label"] != "warfarin"], "wide_") > 0.85
    assert share_heterogeneous(where(heterogeneity, label="warfarin")) == 1
    assert share_heterogeneous([row for row in heterogeneity if row["label"] != "warfarin"]) < 0.15


def test_the_demo_shows_its_traps_its_harmful_drugs_its_fatal_outcome_and_its_classes():
    (found,) = map(findings, demos(seeds=1))
    assert found["traps set apart"] == 1
    assert found["harmful pairs set apart"] < 0.1
    assert found["harmful pairs among the signals"] >= 8
    assert found["other pairs among the signals"] <= 1
    assert (found["fatal outcome flagged"], found["other outcome flagged"]) == (1, 0)
    assert found["dabigatran worse for the gut and better for the brain"]
    assert found["class variance"] > 0.01
