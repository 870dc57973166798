"""Every command of both designs, from every kind of source, on small and large databases."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import RXVIGIL, measure, run_study, show, stored_as_csv, stored_as_duckdb
from benchmarks.hdps_study import initiators_study
from benchmarks.speed.hdps import SMALL, initiators
from benchmarks.speed.sccs_studies import claims, study
from tests.support.postgres import Server, running_server, server_binaries

COMMANDS = ("check", "extract", "run", "run again", "status", "concepts")


def timings(keys: Mapping[str, Any], folder: Path) -> Iterator[float]:
    for command in ("check", "extract", "run"):
        yield run_study(keys, folder, command=command).seconds
    for command in ("run", "status"):
        yield measure(RXVIGIL, command, folder / "study.yaml", "--output", folder / "out").seconds
    yield measure(RXVIGIL, "concepts", "drug", "--study", folder / "study.yaml").seconds


def by_source(folder: Path, server: Server | None) -> Iterator[tuple[object, ...]]:
    databases = {
        "sccs, 5,000 people": (study, claims("claims_small")),
        "sccs, 1.5 million": (study, claims()),
        "hdps, 30,000 people": (initiators_study, initiators(SMALL)),
        "hdps, 300,000": (initiators_study, initiators(300_000)),
    }
    for name, (study_on, parquet) in databases.items():
        sources: dict[str, object] = {
            "Parquet": parquet,
            "DuckDB": stored_as_duckdb(parquet),
            "CSV": stored_as_csv(parquet),
        }
        if server:
            sources["PostgreSQL"] = server.load(parquet.name, parquet) | {"data_version": "1"}
        for kind, cdm in sources.items():
            yield name, kind, *timings(study_on(cdm), folder)


def without_data(folder: Path) -> Iterator[tuple[str, float]]:
    for words in (
        ["--help"],
        ["schema"],
        ["init", folder / "new.yaml"],
        ["simulate", folder / "cdm"],
        ["demo", "--output", folder / "demo"],
    ):
        yield str(words[0]), measure(RXVIGIL, *words).seconds


def main() -> None:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        show(
            "Commands that read no data (target: --help in 0.15 s)", ["Command", "Seconds"], without_data(Path(scratch))
        )
        server = stack.enter_context(running_server()) if server_binaries() else None
        if server:
            os.environ["PGPASSWORD"] = server.password
        show("Seconds by source and command", ["Study", "Source", *COMMANDS], by_source(Path(scratch), server))
