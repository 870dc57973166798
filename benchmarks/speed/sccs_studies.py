"""The databases and studies that the case series is timed on."""

from pathlib import Path
from typing import Any

from benchmarks.harness import database, shared_tool

SHAPES = {
    "claims": (),
    "claims_few_drugs": ("--persons", 400_000, "--drugs", 300, "--cases", "50000,9000", "--seed", 5),
    "claims_many_drugs": ("--persons", 1_000_000, "--drugs", 3000, "--cases", "15000,600", "--seed", 9),
    "claims_extreme": ("--cases", "16062,24", "--seed", 3),
    "claims_small": ("--persons", 5000, "--drugs", 60, "--cases", "1000,20", "--seed", 7),
    "claims_10x_cases": ("--cases", "379090,28930"),
    "claims_10000_drugs": ("--drugs", 10_000, "--seed", 2),
    "claims_50_outcomes": ("--cases", ",".join(["3000"] * 50), "--seed", 4),
}
"""The arguments of make_claims.py for each."""


def claims(shape: str = "claims") -> Path:
    return database(shape, shared_tool("make_claims.py", *SHAPES[shape]))


def study(cdm: object, outcomes: int = 1, **keys: object) -> dict[str, Any]:
    """With diagnostics, signals, the report and 200 replicates, as by default."""
    named = {f"outcome_{number}": {"concepts": [2_000_000 + 100 * number]} for number in range(outcomes)}
    models = ["separate" if outcomes == 1 else "hierarchical"]
    return {"design": "sccs", "cdm": cdm, "outcomes": named, "drug_window": ["start", "end"], "models": models} | keys
