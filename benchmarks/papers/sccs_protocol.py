"""Runs one of the paper's studies a model at a time, as the paper timed them."""

from collections.abc import Mapping

from benchmarks.harness import show
from benchmarks.validity.sccs_trials import Results, Row, Trial


def on_grid(study: Row) -> Row:
    return study | {"models": "hierarchical", "cross_validation": study["cross_validation"] | {"search": "grid"}}


def run_protocol(trial: Trial, study: Row, paper_seconds: Mapping[str, int]) -> dict[str, Results]:
    """Run the models that the paper timed, `grid` being the hierarchical one by grid search, and print the times."""
    runs = {name: trial.run(on_grid(study) if name == "grid" else study | {"models": name}) for name in paper_seconds}
    lines = [
        [
            name,
            results.cpu_seconds,
            f"{paper_seconds[name]:,}",
            len(results.table("cross_validation")),
            _chosen(results),
        ]
        for name, results in runs.items()
    ]
    header = ["Model", "CPU seconds", "The paper's seconds", "Points tried", "Variances chosen"]
    show("Extraction, search, fit and any bootstrap, on one thread", header, lines)
    return runs


def _chosen(results: Results) -> str:
    searched = (row for row in results.table("hyperparameters") if row["curve"])
    return ", ".join(f"{row['name']} {row['value']:.2g} ({row['curve']})" for row in searched)
