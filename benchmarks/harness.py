"""Runs the commands that users call, and the peers, and measures them."""

import importlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import yaml
from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("RXVIGIL_SHARED", ROOT.parent / "shared"))
CACHE = Path(os.environ.get("RXVIGIL_BENCH_CACHE", ROOT / "runs" / "benchmarks"))
RXVIGIL = Path(sys.executable).with_name("rxvigil")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    stdout: str


def measure(*command: object, accept: Sequence[int] = (0,)) -> Measured:
    """The wall time and peak resident memory of one process."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in accept:
            raise RuntimeError(f"{command} exited {process.returncode}:\n{err.read()[-2000:]}")
        return Measured(seconds, usage.ru_maxrss / 1e6, out.read())


def run_study(study: Mapping[str, Any], folder: Path, *options: object, command: str = "run") -> Measured:
    """Run a study from nothing, into `folder`/out. An analysis that cannot be estimated is no failure here."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(study, default=str)), sort_keys=False))
    return measure(RXVIGIL, command, folder / "study.yaml", "--output", folder / "out", *options, accept=(0, 4))


def result(folder: Path, table: str) -> list[dict[str, Any]]:
    """The rows of a table that `run_study` wrote."""
    return pq.read_table(folder / "out" / "results" / f"{table}.parquet").to_pylist()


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
