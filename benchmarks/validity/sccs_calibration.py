"""Do calibrated intervals regain their coverage when every drug shares a bias?"""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.validity.sccs_trials import BARE, NOMINAL, Row, by_name, coverage, report, trials
from rxvigil.pipelines.simulate.scenario import CLEAN, NEGATIVE_CONTROLS, Outcome, outcome_groups

_BIASED = replace(CLEAN, persons=15_000, bias=0.3, bias_sd=0.1)
SCREEN = replace(_BIASED, outcomes=outcome_groups(2, 2500, per_parent=1), drugs=50, harmful_share=0.2)
_TARGETS = tuple(Outcome(f"Harm {number}", 500, {"warfarin": 2}) for number in range(1, 9))
_CONTROLS = outcome_groups(12, 500)
ONE_EXPOSURE = replace(_BIASED, outcomes=_TARGETS + _CONTROLS, persons=8000, drugs=4, negative_controls=())


def by_control_drugs(seeds: int) -> list[Row]:
    """The calibrated estimates of the drugs that are not controls."""
    controls = {"drugs": {"concepts": NEGATIVE_CONTROLS}}
    return [
        row
        for trial in trials(SCREEN, seeds)
        for row in trial.run(BARE, models="separate", prior={"variance": 1}, negative_controls=controls).scored()
        if row["role"] != "negative_control"
    ]


def by_control_outcomes(seeds: int) -> list[Row]:
    """Those of one exposure on the outcomes that it causes."""
    study = {
        "outcomes": by_name(outcome.name for outcome in _TARGETS),
        "negative_controls": {"outcomes": by_name(outcome.name for outcome in _CONTROLS)},
        "exposures": by_name(["warfarin"]),
        "drugs": "none",
        "models": "separate",
    }
    return [row for trial in trials(ONE_EXPOSURE, seeds) for row in trial.run(BARE, study).scored()]


def _figures(seeds: int) -> Iterator[tuple]:
    for name, experiment in (("15 control drugs", by_control_drugs), ("12 control outcomes", by_control_outcomes)):
        rows = experiment(seeds)
        yield f"{name}: before calibration", coverage(rows, "wide_")
        yield f"{name}: after", coverage(rows, "calibrated_"), NOMINAL


def main() -> None:
    report("Coverage under a log bias of 0.3 ± 0.1, 40 seeds", _figures(40))
