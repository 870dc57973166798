"""How much confounding hd-PS removes, and whether calibrated intervals regain their coverage."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness import SHARED, result, run_study, shared_tool, show
from benchmarks.hdps_study import initiators_study
from rxvigil.pipelines.simulate.initiators import NEGATIVE_CONTROLS, TRUE_RATIO, simulate

SEEDS = range(1, 51)
SCENARIOS = {
    "codes": {},
    "icd3": {"diagnoses": "icd3"},
    "atc4": {"drugs": "atc4"},
    "ccs1_atc4": {"diagnoses": "ccs1", "drugs": "atc4"},
    "ccs2_atc4": {"diagnoses": "ccs2", "drugs": "atc4"},
}
AUTOMATED = {"strategies": ["automated"], "selection": {"path": False}}


def accuracy(estimates: list[dict[str, Any]], prefix: str = "") -> tuple[float, float, float]:
    """The mean and the root mean square of the error in the log ratio, and the share of intervals that cover."""
    rr, lower, upper = (np.array([row[prefix + name] for row in estimates]) for name in ("rr", "lower", "upper"))
    error = np.log(rr / TRUE_RATIO)
    return error.mean(), np.sqrt((error**2).mean()), ((lower <= TRUE_RATIO) & (upper >= TRUE_RATIO)).mean()


def confounding(folder: Path) -> None:
    aggregation = {"ccs_file": SHARED / "data" / "ccs" / "ccs_multi_dx_tool_2015.csv", "scenarios": SCENARIOS}
    found = defaultdict(list)
    for seed in SEEDS:
        shared_tool("make_initiators.py", "--seed", seed)(folder / "cdm")
        run_study(initiators_study(folder / "cdm", aggregation=aggregation, **AUTOMATED), folder)
        for row in result(folder, "estimates"):
            if row["adjustment"] != "crude" or row["scenario"] == "codes":
                found[row["scenario"], row["adjustment"]].append(row)
    crude = accuracy(found["codes", "crude"])[0]
    rows = []
    for analysis, estimates in found.items():
        bias, error, coverage = accuracy(estimates)
        rows.append((*analysis, TRUE_RATIO * np.exp(bias), f"{1 - bias / crude:.0%}", error, f"{coverage:.0%}"))
    header = ["Scenario", "Adjustment", "Geometric mean", "Bias removed", "RMS log error", "Coverage"]
    show(f"Automated hd-PS over {len(SEEDS)} seeds of make_initiators.py (true ratio {TRUE_RATIO})", header, rows)


def calibration(folder: Path) -> None:
    keys = {"negative_controls": {name: {"codes": [code]} for code, name in NEGATIVE_CONTROLS.items()}, **AUTOMATED}
    keys |= {"aggregation": {"diagnoses": "icd3", "drugs": "atc4"}, "adjustments": ["deciles"]}
    rows = []
    for hidden_bias in (0.0, 1.3):
        estimates, failures = [], 0
        for seed in SEEDS:
            simulate(folder / "simulated", persons=20_000, seed=seed, hidden_bias=hidden_bias)
            run_study(initiators_study(folder / "simulated", **keys), folder)
            estimates.append(result(folder, "estimates")[-1])
            failures += any(
                row["diagnostic"] == "systematic_error" and row["verdict"] == "fail"
                for row in result(folder, "diagnostics")
            )
        for name, prefix in (("plain", ""), ("calibrated", "calibrated_")):
            bias, _, coverage = accuracy(estimates, prefix)
            rows.append(
                (hidden_bias, name, TRUE_RATIO * np.exp(bias), f"{coverage:.0%}", f"{failures / len(SEEDS):.0%}")
            )
    header = ["Hidden bias", "Interval", "Geometric mean", "Coverage", "Diagnostic fails"]
    show(f"Calibration by {len(NEGATIVE_CONTROLS)} negative controls, over {len(SEEDS)} seeds", header, rows)


def main() -> None:
    with TemporaryDirectory() as scratch:
        confounding(Path(scratch))
        calibration(Path(scratch))
