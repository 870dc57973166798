"""Does each cause of bias move the plain model, and does its remedy put the estimate back?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.harness import show
from benchmarks.validity.sccs_trials import BARE, Row, Target, by_name, coverage, errors, trials, where
from rxvigil.pipelines.simulate.scenario import CLEAN, Outcome, Scenario

TRUE_RATIO = 3
MODELS = ("separate", "aggregated", "hierarchical")
NEAR_TRUTH = Target(TRUE_RATIO / 1.06, TRUE_RATIO * 1.06)
STUDY = BARE | {
    "exposures": by_name(["warfarin"]),
    "drugs": {"concepts": ["ibuprofen"]},
    "prior": {"variance": 1, "pathology_variance": 1, "drug_variance": 0.1},
}
"""Warfarin, taken for months, is a named exposure. Ibuprofen, taken for weeks, is a shrunk drug."""
_RATIOS = {"warfarin": TRUE_RATIO, "ibuprofen": TRUE_RATIO}
BASE = replace(
    CLEAN,
    outcomes=(Outcome("Bleed", 2000, _RATIOS, fatality=0.5), Outcome("Stroke", 1000, _RATIOS, fatality=0.5)),
    persons=30_000,
    drugs=6,
    negative_controls=(),
)


class Cause(NamedTuple):
    scenario: Scenario
    remedy: Row
    drug: str = "warfarin"
    """The one that it biases most."""


CAUSES = {
    "age": Cause(replace(BASE, age_effect=0.5), {"age": "spline"}),
    "season": Cause(replace(BASE, season_effect=1), {"season": "spline"}, "ibuprofen"),
    "calendar time": Cause(replace(BASE, calendar_effect=1.2), {"calendar": "spline"}),
    "fatal events": Cause(replace(BASE, fatal_events=True), {"event_dependent_observation": True}),
    "hospital stays": Cause(replace(BASE, hospital_stays=True), {"exclude_hospital_days": True}),
    "gaps in cover": Cause(replace(BASE, cover_gaps=True), {"cover": {"plans": ["medical and pharmacy"]}}),
}
LIMITS = {
    "fatal events that often recur": CAUSES["fatal events"]._replace(
        scenario=replace(BASE, fatal_events=True, persons=4000)
    )
}


def estimates(cause: Cause, seeds: int) -> tuple[list[Row], list[Row]]:
    """Those of the plain model and of the adjusted one."""
    found = defaultdict(list)
    for trial in trials(cause.scenario, seeds):
        for name, keys in (("plain", {}), ("adjusted", cause.remedy)):
            rows = where(trial.run(STUDY, keys).table("estimates"), label=cause.drug)
            found[name] += [row | {"true_log_rr": np.log(TRUE_RATIO)} for row in rows]
    return found["plain"], found["adjusted"]


def mean_ratio(rows: Sequence[Row]) -> float:
    return float(TRUE_RATIO * np.exp(errors(rows).mean()))


def main() -> None:
    lines = []
    for name, cause in (CAUSES | LIMITS).items():
        plain, adjusted = estimates(cause, 15)
        plain, by_model = where(plain, model="separate"), [where(adjusted, model=model) for model in MODELS]
        ratios = [mean_ratio(rows) for rows in by_model]
        met = NEAR_TRUTH.holds(*ratios) and not NEAR_TRUTH.holds(mean_ratio(plain))
        verdict = "a known limit" if name in LIMITS else "met" if met else "MISSED"
        lines.append([name, mean_ratio(plain), coverage(plain), *ratios, coverage(by_model[0]), verdict])
    show(
        f"Mean ratio over 15 seeds, truly {TRUE_RATIO}. Target: {NEAR_TRUTH} when adjusted, and only then",
        ["Cause of bias", "Plain", "Its coverage", "Adjusted, separate", *MODELS[1:], "Its coverage", ""],
        lines,
    )
