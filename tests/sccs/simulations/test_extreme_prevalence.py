from dataclasses import replace

import numpy as np

from benchmarks.validity.sccs_trials import BARE, column, trials, where
from rxvigil.pipelines.simulate.scenario import CLEAN, Outcome


def test_an_outcome_too_rare_to_speak_for_itself_follows_the_common_one():
    """Cross-validation can hardly tell a shared effect from the common outcome's own, and must not drop it."""
    outcomes = (Outcome("Common", 5000), Outcome("Rare", 24))
    scenario = replace(CLEAN, outcomes=outcomes, persons=15_000, negative_controls=(), pathology_sd=0.14)
    shares = []
    for trial in trials(scenario, seeds=3):
        rows = trial.run(BARE, models="hierarchical").table("estimates")
        shared = {row["term"] for row in where(rows, outcome="Rare")}
        rare, common = (
            column([row for row in where(rows, outcome=name) if row["term"] in shared], "log_rr")
            for name in ("Rare", "Common")
        )
        shares.append(rare @ common / (common @ common))
    assert np.median(shares) > 0.6, shares
