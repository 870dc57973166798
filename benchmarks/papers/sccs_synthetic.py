"""The first experiment of Shaddox et al.: aggregating outcomes biases the rare ones, and the hierarchy does not."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import show
from benchmarks.papers.sccs_protocol import on_grid, run_protocol
from benchmarks.validity.sccs_trials import (
    Results,
    Row,
    column,
    coverage,
    errors,
    packaged,
    report,
    rmse,
    simulated,
    where,
    with_truth,
)
from rxvigil.pipelines.simulate import paper

STUDY = packaged("paper_synthetic")
SEEDS, GRID_SEEDS = 200, 40
MODELS = ("aggregated", "separate", "hierarchical")
PAPERS_LARGEST_CHANGE = 0.015


def by_outcome(results: Results) -> list[Row]:
    """The estimates, with each aggregated one standing for every outcome."""
    rows = [
        row | {"outcome": outcome}
        for row in results.table("estimates")
        for outcome in STUDY["outcomes"]
        if row["outcome"] in (outcome, "all")
    ]
    return with_truth(rows, results.cdm, STUDY)


def accuracy(estimates: list[Row], role: str) -> Iterator[list[object]]:
    for outcome in STUDY["outcomes"]:
        for model in MODELS:
            rows = where(estimates, outcome=outcome, model=model, role=role)
            figures = errors(rows).mean(), rmse(rows), coverage(rows), coverage(rows, "boot_")
            yield [outcome, rows[0]["true_log_rr"], model, *(f"{figure:.3f}" for figure in figures)]


def searches_compared(automatic: Results, grid: Results) -> Row:
    tried = [where(results.table("cross_validation"), model="hierarchical") for results in (automatic, grid)]
    fits = [where(results.scored(), model="hierarchical") for results in (automatic, grid)]
    return {
        "points": len(tried[0]),
        "gain": column(tried[0], "log_likelihood").max() - column(tried[1], "log_likelihood").max(),
        "change": np.abs(column(fits[0], "log_rr") - column(fits[1], "log_rr")).max(),
        "automatic": rmse(fits[0]),
        "grid": rmse(fits[1]),
    }


def main() -> None:
    estimates, compared = [], []
    for seed in range(1, SEEDS + 1):
        with simulated(paper.simulate, seed) as trial:
            results = trial.run(STUDY)
            estimates += by_outcome(results)
            if seed == 1:
                run_protocol(trial, STUDY, {"aggregated": 5, "hierarchical": 9, "grid": 32})
            if seed <= GRID_SEEDS:
                compared.append(searches_compared(results, trial.run(on_grid(STUDY), bootstrap={"replicates": 0})))
    header = ["Condition", "True log ratio", "Model", "Bias", "RMSE", "Coverage", "Bootstrap's coverage"]
    for role in ("harmful", "harmless"):
        show(f"The {role} drugs, {SEEDS} seeds", header, accuracy(estimates, role))
    change, gain = column(compared, "change"), column(compared, "gain")
    report(
        f"The automatic search against the grid, {GRID_SEEDS} seeds",
        [
            ("points that the automatic search tries, mean", column(compared, "points").mean()),
            ("its gain in predictive log-likelihood, median", np.median(gain)),
            ("its gain, least", gain.min()),
            ("largest change in a log ratio, median", np.median(change)),
            (f"share of seeds with none above {PAPERS_LARGEST_CHANGE}", np.mean(change <= PAPERS_LARGEST_CHANGE)),
            ("RMSE of all estimates, automatic", column(compared, "automatic").mean()),
            ("RMSE of all estimates, grid", column(compared, "grid").mean()),
        ],
    )
