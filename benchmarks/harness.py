"""Runs the commands that users call, and the peers, and measures them."""

import importlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq
import yaml
from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("RXVIGIL_SHARED", ROOT.parent / "shared"))
CACHE = Path(os.environ.get("RXVIGIL_BENCH_CACHE", ROOT / "runs" / "benchmarks"))
RXVIGIL = Path(sys.executable).with_name("rxvigil")

# A child's peak memory starts from its parent's, so a small process of its own launches each command.
STOPWATCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    stdout: str


def measure(*command: object, accept: Sequence[int] = (0,)) -> Measured:
    """The wall time and peak resident memory of one process."""
    done = subprocess.run([sys.executable, "-S", "-c", STOPWATCH, *map(str, command)], capture_output=True, text=True)
    if done.returncode not in accept:
        raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stderr[-2000:]}")
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return Measured(seconds, kilobytes * 1024 / 1e9, done.stdout)


def run_study(study: Mapping[str, Any], folder: Path, *options: object, command: str = "run") -> Measured:
    """Run a study from nothing, into `folder`/out. An analysis that cannot be estimated is no failure here."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(study, default=str)), sort_keys=False))
    return measure(RXVIGIL, command, folder / "study.yaml", "--output", folder / "out", *options, accept=(0, 4))


def result(folder: Path, table: str) -> list[dict[str, Any]]:
    """The rows of a table that `run_study` wrote."""
    return pq.read_table(folder / "out" / "results" / f"{table}.parquet").to_pylist()


def stage_seconds(folder: Path) -> dict[str, float]:
    stages = json.loads((folder / "out" / "manifest.json").read_text())["stages"]
    return {name: stage["seconds"] for name, stage in stages.items()}


def database(name: str, make: Callable[[Path], object]) -> Path:
    """A database kept between benchmark runs."""
    folder = CACHE / name
    if not folder.exists():
        partial = CACHE / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        make(partial)
        partial.rename(folder)
    return folder


def shared_tool(tool: str, *arguments: object) -> Callable[[Path], object]:
    """A maker for `database` that calls one of the shared generators, such as make_claims.py."""
    return lambda folder: measure(sys.executable, SHARED / "tools" / tool, folder, *arguments)


def stored_as_csv(parquet: Path) -> Path:
    def convert(folder: Path) -> None:
        folder.mkdir()
        duckdb.execute("SET enable_progress_bar = false")
        for file in parquet.glob("*.parquet"):
            duckdb.read_parquet(str(file)).write_csv(str(folder / f"{file.stem}.csv"))

    return database(f"{parquet.name}_csv", convert)


def stored_as_duckdb(parquet: Path) -> Path:
    def convert(folder: Path) -> None:
        folder.mkdir()
        with duckdb.connect(folder / "cdm.duckdb") as db:
            for file in parquet.glob("*.parquet"):
                db.read_parquet(str(file)).create(file.stem)

    return database(f"{parquet.name}_duckdb", convert) / "cdm.duckdb"


def r_has(*packages: str) -> bool:
    """Whether the Rscript on the PATH has these peers; says so where it has not."""
    loading = "; ".join(f"library({package})" for package in packages)
    if shutil.which("Rscript") and subprocess.run(["Rscript", "-e", loading], capture_output=True).returncode == 0:
        return True
    print(f"No Rscript with {', '.join(packages)} on the PATH, so the peer is not timed.")
    return False


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, title=title, title_justify="left", box=None)
    for row in rows:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=160, markup=False).print(table, "")


def run_package(package: str) -> None:
    """Call `main()` of each module in a package that has one, or of those named on the command line."""
    names = sys.argv[1:] or [module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__)]
    for name in names:
        if name != "__main__" and hasattr(module := importlib.import_module(f"{package}.{name}"), "main"):
            module.main()
