"""What do estimates gain by borrowing from their drug's class, and from other databases?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.validity.sccs_trials import BARE, NOMINAL, Row, Target, column, coverage, report, rmse, trials, where
from rxvigil.pipelines.simulate import claims
from rxvigil.pipelines.simulate.scenario import CLEAN, Outcome, Scenario, outcome_groups

RARE = 15
"""A rare drug has fewer exposed events."""
_FORMULARY = replace(CLEAN, outcomes=outcome_groups(2, 3000), persons=20_000, drugs=300, negative_controls=())
MEANINGFUL = replace(_FORMULARY, class_sd=0.35, pathology_sd=0.1, pair_sd=0.05)
MEANINGLESS = replace(_FORMULARY, pathology_sd=0.36, pair_sd=0.05)

_RATIOS = {"warfarin": 2, "dabigatran": 1.5, "B01AC": 1.8, "M01AE": 2.5, "C07AB": 0.6}
SITE = replace(CLEAN, outcomes=(Outcome("Bleed", 1200, _RATIOS),), persons=12_000, drugs=30, negative_controls=())
ODD_SITE = replace(SITE, outcomes=(Outcome("Bleed", 1200, _RATIOS | {"warfarin": 1}),))


def rare_drugs(scenario: Scenario, seeds: int, models: Sequence[str]) -> tuple[list[Row], list[Row]]:
    """Their estimates without classes and with, all variances being cross-validated."""
    alone, classed = [], []
    for trial in trials(scenario, seeds):
        for found, classes in ((alone, None), (classed, "atc4")):
            rows = trial.run(BARE, models=models, drug_classes=classes, min_cell_count=1).scored()
            found += [row for row in rows if row["exposed_events"] < RARE]
    return alone, classed


class Pooled(NamedTuple):
    estimates: list[Row]
    heterogeneity: list[Row]


def pooled(third: Scenario, seeds: int) -> Pooled:
    """Studies of three databases, the first two of which are alike."""
    found = Pooled([], [])
    for number, trial in enumerate(trials(SITE, seeds), 1):
        claims.simulate(trial.room / "second", SITE, seed=1000 + number)
        claims.simulate(trial.room / "third", third, seed=2000 + number)
        results = trial.run(BARE, cdm={"first": "cdm", "second": "second", "third": "third"})
        found.estimates.extend(results.scored())
        found.heterogeneity.extend(results.table("heterogeneity"))
    return found


def share_heterogeneous(rows: Sequence[Row]) -> float:
    return float(np.mean(column(rows, "p") < 0.05))


def _class_figures(seeds: int) -> Iterator[tuple]:
    models = ["separate", "hierarchical"]
    for name, scenario, most in (
        ("classes share effects", MEANINGFUL, 0.9),
        ("classes mean nothing", MEANINGLESS, 1.05),
    ):
        both = rare_drugs(scenario, seeds, models)
        for model in models:
            alone, classed = (where(rows, model=model) for rows in both)
            change = f"error from {rmse(alone):.3f} to {rmse(classed):.3f}"
            yield f"{name}, {model}: {change}", rmse(classed) / rmse(alone), Target(high=most)
            yield f"{name}, {model}: coverage with classes", coverage(classed), NOMINAL


def _pooling_figures(seeds: int) -> Iterator[tuple]:
    alike = pooled(SITE, seeds)
    one, all_three = (where(alike.estimates, database=name) for name in ("first", "pooled"))
    yield "wide error, pooled against one database", rmse(all_three, "wide_") / rmse(one, "wide_"), Target(high=0.65)
    yield "coverage of the pooled intervals", coverage(all_three), NOMINAL
    yield "coverage of the pooled wide intervals", coverage(all_three, "wide_"), NOMINAL
    yield "heterogeneity p < 0.05, databases alike", share_heterogeneous(alike.heterogeneity), Target(high=0.075)
    odd = where(pooled(ODD_SITE, seeds).heterogeneity, label="warfarin")
    yield "heterogeneity p < 0.05, ratios of 2, 2 and 1", share_heterogeneous(odd), Target(0.8)


def main() -> None:
    report(f"Drugs with under {RARE} exposed events: error with classes against without, 10 seeds", _class_figures(10))
    report("Three databases of 1,200 cases, 20 seeds", _pooling_figures(20))
