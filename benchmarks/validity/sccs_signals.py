"""Is the signal list's false discovery rate as stated, and are the right drugs set apart?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.validity.sccs_trials import BARE, Row, Target, column, report, trials, where
from rxvigil.pipelines.simulate.scenario import CLEAN, DEMO, Outcome, Scenario, outcome_groups

THRESHOLD = 1.25
STUDY = BARE | {"models": "separate", "prior": {"variance": 0.1}, "diagnostics": True, "signals": True}
"""The list rests on the wide estimates and the probes, so it needs no search."""

_UNBIASED = replace(CLEAN, outcomes=outcome_groups(2, 2500, per_parent=1), persons=20_000, negative_controls=())
UNBIASED = {
    "one drug in ten harmful": replace(_UNBIASED, harmful_share=0.1),
    "the same, with 500 cases": replace(_UNBIASED, harmful_share=0.1, outcomes=outcome_groups(6, 500, per_parent=1)),
    "every drug a little off": replace(_UNBIASED, pathology_sd=0.25),
    "no drug has an effect": _UNBIASED,
}

TRAPS = replace(
    DEMO,
    outcomes=(
        Outcome("Large", 4000, {}, ("pantoprazole", "octreotide"), ("famotidine", "ondansetron"), fatality=0.25),
        Outcome("Middling", 1000, {}, ("levetiracetam", "morphine"), ("sumatriptan", "meclizine"), fatality=0.25),
        Outcome("Small", 250, {}, ("furosemide", "prednisone"), ("albuterol", "azithromycin"), fatality=0.25),
    ),
    persons=40_000,
    negative_controls=(),
    harmful_share=0.15,
    fatal_events=False,
)
ENOUGH_CASES = ("Large", "Middling")


def signal_lists(scenario: Scenario, seeds: int) -> list[list[Row]]:
    return [trial.run(STUDY).scored("signals") for trial in trials(scenario, seeds)]


def false_discovery_rate(lists: Sequence[Sequence[Row]], stated: float) -> tuple[float, float]:
    """The mean over lists of the share of signals that are false, which is 0 with no signal; and their mean number."""
    shares, sizes = [], []
    for rows in lists:
        true = column(rows, "true_log_rr")[column(rows, "fdr_assuming_no_bias") <= stated]
        shares.append(np.sum(true <= np.log(THRESHOLD)) / max(len(true), 1))
        sizes.append(len(true))
    return float(np.mean(shares)), float(np.mean(sizes))


def set_apart(lists: Sequence[Sequence[Row]], role: str, outcomes: Sequence[str] = ENOUGH_CASES) -> float:
    pairs = [row for rows in lists for row in where(rows, role=role) if row["outcome"] in outcomes]
    return len(where(pairs, list="set_apart")) / len(pairs)


def _discovery_figures(seeds: int) -> Iterator[tuple]:
    for name, scenario in UNBIASED.items():
        lists = signal_lists(scenario, seeds)
        for stated in (0.05, 0.1):
            rate, size = false_discovery_rate(lists, stated)
            yield f"{name}, at {stated:.0%} ({size:.1f} signals a list)", rate, Target(high=1.5 * stated)


def _trap_figures(seeds: int) -> Iterator[tuple]:
    for name, fatal in (("no deaths", False), ("a quarter fatal", True)):
        lists = signal_lists(replace(TRAPS, fatal_events=fatal), seeds)
        for role in ("treatment", "early_symptom"):
            for outcome in TRAPS.outcomes:
                target = [Target(0.9)] * (outcome.name in ENOUGH_CASES)
                yield f"{name}: {role}, {outcome.cases} cases", set_apart(lists, role, [outcome.name]), *target
        for role in ("harmful", "harmless"):
            yield f"{name}: {role}", set_apart(lists, role), Target(high=0.1)
        before = column([row for rows in lists for row in where(rows, outcome="Large", role="harmful")], "before_rr")
        yield f"{name}: harmful drugs' mean ratio on days −30 to −1", np.exp(np.log(before).mean())
    lists = signal_lists(replace(TRAPS, symptom_lead_days=1), seeds // 4)
    yield "early_symptom, if never started on the day", set_apart(lists, "early_symptom")


def main() -> None:
    report("Realised false discovery rate on data with no bias, 40 seeds", _discovery_figures(40))
    report("The share of pairs set apart, 20 seeds", _trap_figures(20))
