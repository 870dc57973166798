"""The third experiment of Shaddox et al.: where one outcome dwarfs another, the hierarchy is close to aggregating."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import show
from benchmarks.papers.sccs_protocol import run_protocol
from benchmarks.validity.sccs_trials import Results, column, packaged, trials, where
from rxvigil.pipelines.simulate.scenario import CLEAN, Outcome

STUDY = packaged("paper_extreme_prevalence")
_COMMON, _RARE = (given["concepts"][0] for given in STUDY["outcomes"].values())
SCENARIO = replace(
    CLEAN,
    outcomes=(Outcome(_COMMON, 16_062), Outcome(_RARE, 24)),
    persons=160_000,
    drugs=1500,
    negative_controls=(),
    pathology_sd=0.019**0.5,
    pair_sd=(0.00017 / 2) ** 0.5,
)
"""The true variances are those that the paper estimated."""
PAPER_SECONDS = {"separate": 200 + 4, "aggregated": 200, "hierarchical": 10_500, "grid": 209_500}
SEEDS = 5


def distances(hierarchy: Results, aggregated: Results, separate: Results) -> list[object]:
    """Root mean squares of log ratios, over the drugs that the cases of both outcomes took."""
    estimates = hierarchy.scored()
    terms = {row["term"] for row in where(estimates, outcome="ulcer")}
    terms &= {row["term"] for row in where(estimates, outcome="vomiting_blood")}

    def logs(rows: list, outcome: str, name: str = "log_rr") -> np.ndarray:
        return column([row for row in where(rows, outcome=outcome) if row["term"] in terms], name)

    rare, common = logs(estimates, "ulcer"), logs(estimates, "vomiting_blood")
    true, together = logs(estimates, "ulcer", "true_log_rr"), logs(aggregated.table("estimates"), "all")
    alone = logs(separate.table("estimates"), "ulcer")
    gaps = together, common - together, rare - together, rare - true, together - true, alone - true
    variances = hierarchy.variances("hierarchical")
    return [
        len(terms),
        variances["pathology_variance"],
        variances["drug_variance"],
        *(f"{np.sqrt(np.mean(gap**2)):.3f}" for gap in gaps),
    ]


def main() -> None:
    lines = []
    for seed, trial in enumerate(trials(SCENARIO, SEEDS), 1):
        if seed == 1:
            runs = run_protocol(trial, STUDY, PAPER_SECONDS)
        else:
            runs = {model: trial.run(STUDY, models=model) for model in PAPER_SECONDS if model != "grid"}
        for name, search in (("hierarchical", "auto"), ("grid", "grid")):
            if name in runs:
                lines.append([seed, search, *distances(runs[name], runs["aggregated"], runs["separate"])])
    header = ["Seed", "Search", "Drugs", "1/tau_p", "1/tau_d", "Aggregated", "Common − aggregated", "Rare − aggregated"]
    errors = ["Rare's error: hierarchical", "aggregated", "separate"]
    show("16,062 and 24 cases: root mean squares of log ratios", header + errors, lines)
