"""Times the hd-PS design: beside R's packages, one resampled replicate, and whole runs up to a million initiators."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

from benchmarks.harness import database, measure, r_has, result, run_study, shared_tool, show, stored_as_csv
from benchmarks.hdps_study import initiators_study
from rxvigil.pipelines.hdps.model.analysis import compare
from rxvigil.pipelines.hdps.model.cohorts import load_populations
from rxvigil.pipelines.hdps.stages.resample import Condition, replicate
from rxvigil.pipelines.hdps.tables.estimates import effect_of
from rxvigil.pipelines.runner.job import load_job
from rxvigil.sccs_core.propensity.cohort import Cohort

PEERS = ("hdps", "autoCovariateSelection")
SMALL, LARGE = 30_000, 1_400_000
"""Persons; the second gives just over a million initiators."""


def initiators(persons: int) -> Path:
    return database(f"initiators_{persons}", shared_tool("make_initiators.py", "--persons", persons))


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def export(cohort: Cohort, folder: Path) -> None:
    """The same patients and counts, for the peers."""
    patients = {f"demographic{n}": column for n, column in enumerate(cohort.demographics.toarray().T)}
    patients |= {"treated": cohort.treated.astype(int), "event": cohort.event.astype(int)}
    counts = cohort.counts.tocoo()
    long = {
        "patient": counts.row + 1,
        "code": counts.col,
        "dimension": cohort.dimension[counts.col],
        "count": counts.data,
    }
    pyarrow.csv.write_csv(pa.table(patients), folder / "patients.csv")
    pyarrow.csv.write_csv(pa.table(long), folder / "counts.csv")


def in_memory(folder: Path) -> None:
    keys = initiators_study(initiators(SMALL), strategies=["automated"], adjustments=["deciles"])
    run_study(keys, folder, command="extract")
    study = load_job(folder / "study.yaml").study
    populations = load_populations(study, folder / "out" / "private" / "extract")
    (cohort,) = (population.cohort for population in populations.values())

    def estimate() -> float:
        return effect_of([compare(study, cohort)], ("automated", "deciles")).rr

    with threadpool_limits(1):
        ours = median_seconds(estimate)
        replicates = [
            (
                scheme,
                f"{share:.0%}",
                median_seconds(partial(replicate, study, populations, (Condition("main", "main", scheme, share), 0))),
            )
            for scheme, share in product(("size", "incidence", "exposure"), (0.5, 0.2))
        ]
    rows = [("rxvigil", "", "", ours, "", estimate())]
    if r_has(*PEERS):
        export(cohort, folder)
        for peer in PEERS:
            printed = measure("Rscript", Path(__file__).with_name("hdps_peers.R"), peer, folder).stdout
            selecting, fitting, ratio = np.array(printed.split()[-3:], float)
            rows.append((peer, selecting, fitting, selecting + fitting, f"{(selecting + fitting) / ours:.0f}", ratio))
    title = f"hd-PS on {len(cohort.treated):,} patients in memory (target: 20 times the faster peer)"
    show(title, ["Tool", "Selection s", "Regressions s", "Total s", "Times slower", "Risk ratio"], rows)
    show("One resampled replicate on one core (target: 0.2 s)", ["Scheme", "Kept", "Seconds"], replicates)


def whole_runs(folder: Path) -> Iterator[tuple[object, ...]]:
    for persons in (SMALL, LARGE):
        parquet = initiators(persons)
        for form, cdm in (("Parquet", parquet), ("CSV", stored_as_csv(parquet))):
            run = run_study(initiators_study(cdm), folder)
            patients = sum(arm["patients"] for arm in result(folder, "cohort"))
            yield f"{patients:,}", form, run.seconds, run.peak_gb


def main() -> None:
    with TemporaryDirectory() as scratch:
        in_memory(Path(scratch))
        title = "rxvigil run, with every default strategy and adjustment (target: a million initiators in 4 GB)"
        show(title, ["Initiators", "Source", "Seconds", "Peak GB"], whole_runs(Path(scratch)))
