"""Does the demo show what it is meant to at other seeds than its own?"""

from collections.abc import Iterator

import numpy as np

from benchmarks.validity.sccs_trials import Results, Target, column, packaged, report, trials, where
from rxvigil.pipelines.simulate.scenario import DEMO, Scenario


def demos(seeds: int, scenario: Scenario = DEMO) -> Iterator[Results]:
    for trial in trials(scenario, seeds):
        yield trial.run(packaged("demo_sccs"), cdm="cdm", bootstrap={"replicates": 0})


def findings(results: Results) -> dict[str, float]:
    pairs = results.scored("signals")
    traps = [row for row in pairs if row["role"] in ("treatment", "early_symptom")]
    harmful, signals = where(pairs, role="harmful"), where(pairs, signal=True)
    failed = where(results.table("diagnostics"), diagnostic="end_of_observation", verdict="fail")
    gut, brain = where(results.table("contrasts"), model="hierarchical")
    return {
        "traps set apart": np.mean([row["list"] == "set_apart" for row in traps]),
        "harmful pairs set apart": np.mean([row["list"] == "set_apart" for row in harmful]),
        "harmful pairs among the signals": len(where(signals, role="harmful")),
        "other pairs among the signals": len(signals) - len(where(signals, role="harmful")),
        "fatal outcome flagged": len(where(failed, outcome="intracranial")),
        "other outcome flagged": len(where(failed, outcome="gi_bleed")),
        "dabigatran worse for the gut and better for the brain": gut["lower"] > 1 > brain["upper"],
        "class variance": results.variances("hierarchical")["class_variance"],
    }


def main() -> None:
    found = [findings(results) for results in demos(20)]
    targets = {"traps set apart": [Target(0.9)], "harmful pairs set apart": [Target(high=0.1)]}
    figures = [(name, column(found, name).mean(), *targets.get(name, [])) for name in found[0]]
    least = "least class variance", column(found, "class variance").min(), Target(0.01)
    report("The demo, mean of 20 seeds", [*figures, least])
