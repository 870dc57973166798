"""Do the intervals hold the true effects, and does the search find the true variances?"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import SHARED, database, shared_tool
from benchmarks.validity.sccs_trials import (
    BARE,
    NOMINAL,
    Results,
    Row,
    Target,
    Trial,
    coverage,
    report,
    trials,
    where,
)
from rxvigil.pipelines.simulate.scenario import CLEAN, Outcome

CLAIMS_STUDY = {
    "outcomes": {"larger": {"concepts": [2000000]}, "smaller": {"concepts": [2000100]}},
    "drug_window": ["start", "end"],
    "episode_gap_days": 0,
    "diagnostics": False,
    "signals": False,
}
TRUE_VARIANCES = {"pathology_variance": 0.034, "drug_variance": 0.02}
SAME_DAY = replace(
    CLEAN,
    outcomes=(Outcome("Bleed", 4000, treatments=("pantoprazole",)),),
    persons=16_000,
    treated_share=0.05,
    treatment_delays=(1,),
)


def coverages(normal: Results, laplace: Results) -> Iterator[tuple]:
    estimates = normal.scored()
    for outcome in CLAIMS_STUDY["outcomes"]:
        separate = where(estimates, model="separate", outcome=outcome)
        for name, rows in (
            ("separate, normal", separate),
            ("separate, Laplace", where(laplace.scored(), outcome=outcome)),
            ("hierarchical", where(estimates, model="hierarchical", outcome=outcome)),
        ):
            yield f"{outcome} outcome, {name}: posterior intervals", coverage(rows), NOMINAL
            yield f"{outcome} outcome, {name}: bootstrap intervals", coverage(rows, "boot_")
    large = [row for row in estimates if row["true_log_rr"] > np.log(2)]
    separate = where(large, model="separate")
    yield f"{len(separate)} true ratios above 2: wide intervals", coverage(separate, "wide_"), Target(0.85)
    yield "the same: separate intervals", coverage(separate)
    yield "the same: hierarchical intervals", coverage(where(large, model="hierarchical"))
    for name, true in TRUE_VARIANCES.items():
        yield f"{name}, truly {true}", normal.variances("hierarchical")[name], Target(true / 3, true * 3)


def started_on_the_day(seeds: int) -> dict[str, list[Row]]:
    """The estimates for a harmless drug that is started on the day of one event in twenty, under each window."""
    windows: Row = {"default window": {}, "window [start, end]": {"drug_window": ["start", "end"]}}
    found: dict[str, list[Row]] = {name: [] for name in windows}
    for trial in trials(SAME_DAY, seeds):
        for name, keys in windows.items():
            found[name] += where(trial.run(BARE, keys, prior={"variance": 1}).scored(), role="treatment")
    return found


def _same_day_figures(seeds: int) -> Iterator[tuple]:
    for window, rows in started_on_the_day(seeds).items():
        default = window == "default window"
        yield f"{window}: median ratio", np.median([row["rr"] for row in rows]), *[Target(high=1)] * default
        raised = np.mean([row["lower"] > 1 for row in rows])
        yield f"{window}: share of intervals above 1", raised, *[Target(high=0.05)] * default


def main() -> None:
    report("A harmless drug started on the day of 5% of events, 20 seeds", _same_day_figures(20))
    if not (SHARED / "tools" / "make_claims.py").exists():
        print(f"No tools/make_claims.py under {SHARED}, so coverage on its database is not measured.")
        return
    with TemporaryDirectory() as room:
        trial = Trial(Path(room))
        trial.cdm.symlink_to(database("claims", shared_tool("make_claims.py")).resolve())
        normal = trial.run(CLAIMS_STUDY, models=["separate", "hierarchical"])
        laplace = trial.run(CLAIMS_STUDY, models="separate", prior={"family": "laplace"})
        report("Coverage and variances on 1.5 million people and 1,500 drugs", coverages(normal, laplace))
