"""Le's experiments: celecoxib in two databases, before and after a change in channelling, with codes aggregated and
cohorts resampled. The databases are simulated, at the size of the dissertation's resampled cohort."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import CACHE, ROOT, RXVIGIL, measure, result, show
from rxvigil.pipelines.simulate.initiators import TRUE_RATIO, simulate

STUDY = ROOT / "configs" / "celecoxib_simulated.yaml"
RECORDING = {"RICH_CDM": 1.0, "SPARSE_CDM": 0.5}
SEEDS = range(1, 21)
Row = dict[str, Any]


def run(command: str, seed: int, data: Path, folder: Path) -> None:
    """About 19,000 patients and 120 events in each database and period."""
    for number, (name, recording) in enumerate(RECORDING.items()):
        options = {"risk": 0.008, "channelling": (1.0, 1.8), "recording": recording}
        simulate(data / name, persons=44_000, seed=2 * seed + number, **options)
        os.environ[name] = str(data / name)
    measure(RXVIGIL, command, STUDY, "--output", folder / "out", accept=(0, 4))


def cross(title: str, rows: Iterable[Row], down: Sequence[str], across: Sequence[str], value: str = "rr") -> None:
    """A table of the geometric mean of `value`."""
    cells: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row[value]:
            cells[tuple(str(row[name]) for name in down)][" ".join(row[name] for name in across)].append(row[value])
    columns = list(next(iter(cells.values())))
    lines = [
        (*line, *(f"{geometric_mean(found[name]):.2f}" if found[name] else "" for name in columns))
        for line, found in cells.items()
    ]
    show(title, [*down, *columns], lines)


def main() -> None:
    estimates, kept = [], CACHE / "celecoxib"
    with TemporaryDirectory() as scratch:
        for seed in SEEDS[1:]:
            run("fit", seed, Path(scratch), Path(scratch))
            estimates += result(Path(scratch), "estimates")
    run("run", SEEDS[0], kept, kept)
    estimates += result(kept, "estimates")

    over = f"geometric mean of {len(SEEDS)} seeds; the true ratio is {TRUE_RATIO}"
    plain = (row for row in estimates if row["scenario"] == "codes")
    cross(f"Databases and periods ({over})", plain, ["database", "period"], ["strategy", "adjustment"])
    automated = (row for row in estimates if (row["strategy"], row["adjustment"]) == ("automated", "deciles"))
    cross(f"Aggregation, automated deciles ({over})", automated, ["database", "period"], ["scenario"])
    resampled = (row for row in result(kept, "resampling") if row["strategy"] == "automated")
    cross(
        "Resampling of one cohort, automated deciles", resampled, ["scheme", "share"], ["scenario"], "geometric_mean_rr"
    )
    columns = ["traced", "grouping", "code", "prevalence", "treatment_ratio", "outcome_rr"]
    traced = (row for row in result(kept, "trace") if (row["database"], row["period"]) == ("rich", "before"))
    show(
        "Codes traced up the levels",
        columns,
        ([row[name] for name in columns] for row in traced if "inpatient" not in row["dimension"]),
    )
    print(f"The first seed's results are in {kept / 'out' / 'results'}.")
