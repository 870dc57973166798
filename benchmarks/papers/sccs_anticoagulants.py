"""The second experiment of Shaddox et al.: aggregating hides that warfarin and dabigatran trade places by outcome."""

from dataclasses import replace

from benchmarks.harness import show
from benchmarks.papers.sccs_protocol import run_protocol
from benchmarks.validity.sccs_trials import Row, packaged, trials
from rxvigil.pipelines.results.text import ratio_with_interval
from rxvigil.pipelines.simulate.scenario import CLEAN, GASTROINTESTINAL, INTRACRANIAL

OUTCOMES = {"gi_bleed": replace(GASTROINTESTINAL, cases=37_909), "intracranial": replace(INTRACRANIAL, cases=2893)}
SCENARIO = replace(CLEAN, outcomes=tuple(OUTCOMES.values()), persons=400_000, drugs=1500)
PAPER_SECONDS = {"separate": 124 + 9, "aggregated": 111, "hierarchical": 2163, "grid": 4735}


def true_ratio(row: Row) -> float | str:
    if row["outcome"] not in OUTCOMES:
        return ""
    ratios = OUTCOMES[row["outcome"]].ratios
    return ratios[row["label"]] / ratios.get(row.get("reference_label"), 1)


def main() -> None:
    for trial in trials(SCENARIO, 1):
        runs = run_protocol(trial, packaged("paper_anticoagulants"), PAPER_SECONDS)
        lines = [
            [
                " against ".join(filter(None, (row["label"], row.get("reference_label")))),
                row["outcome"],
                name,
                true_ratio(row),
                ratio_with_interval(row["rr"], row["lower"], row["upper"]),
                f"{row['boot_lower']:.2f} to {row['boot_upper']:.2f}",
            ]
            for name, results in runs.items()
            for row in results.table("estimates") + results.table("contrasts")
        ]
        header = ["Term", "Outcome", "Model", "True", "Ratio", "Bootstrap"]
        show("37,909 and 2,893 cases", header, sorted(lines, key=lambda line: line[:2]))
