"""How the case series' time and memory grow with people, cases, drugs and outcomes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.harness import database, run_study, show, stage_seconds
from benchmarks.speed.sccs_studies import claims, study
from rxvigil.pipelines.simulate.claims import simulate
from rxvigil.pipelines.simulate.scenario import Scenario, outcome_groups

STAGES = ("extract", "cv", "fit", "bootstrap", "diagnostics", "signals")


def ten_times_the_people(folder: Path) -> None:
    """Nine copies of everyone without the outcomes, with ids among the originals' so that no block can be skipped."""
    folder.mkdir()
    for file in claims().glob("*.parquet"):
        rows = duckdb.read_parquet(str(file))
        if "person_id" in rows.columns:
            healthy = "WHERE copy = 0 OR condition_concept_id >= 3000000" if file.stem == "condition_occurrence" else ""
            copies = "SELECT *, unnest(range(10)) AS copy FROM original"
            rows = rows.query(
                "original",
                f"SELECT * EXCLUDE copy REPLACE (person_id * 10 + copy AS person_id) FROM ({copies}) {healthy}",
            )
        rows.write_parquet(str(folder / file.name))


def thousand_outcomes(folder: Path) -> None:
    simulate(folder, Scenario(outcome_groups(1000, cases=2000), persons=1_500_000, drugs=1500, harmful_share=0.01))


def runs(folder: Path) -> Iterator[tuple[object, ...]]:
    groups = {f"group_{number}": {"children_of": f"Disorder {number}"} for number in range(1, 101)}
    screen = {"design": "sccs", "cdm": database("thousand_outcomes", thousand_outcomes), "outcome_groups": groups}
    studies = {
        "1.5 million people, 37,909 cases": study(claims()),
        "Ten times the people": study(database("claims_10x_people", ten_times_the_people)),
        "Ten times the cases": study(claims("claims_10x_cases")),
        "10,000 drugs": study(claims("claims_10000_drugs")),
        "A hierarchy of 50 outcomes by 1,500 drugs": study(claims("claims_50_outcomes"), 50),
        "1,000 outcomes in 100 hierarchies": screen | {"models": ["hierarchical"], "bootstrap": {"replicates": 0}},
    }
    for name, keys in studies.items():
        run, stages = run_study(keys, folder, "--memory-limit", "4GB"), stage_seconds(folder)
        yield name, run.seconds, run.peak_gb, *(stages.get(stage, "") for stage in STAGES)


def main() -> None:
    with TemporaryDirectory() as scratch:
        title = "Growth, under --memory-limit 4GB (target: ten times the data in twelve times the time)"
        show(title, ["Study", "Seconds", "Peak GB", *STAGES], runs(Path(scratch)))
