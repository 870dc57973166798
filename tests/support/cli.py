"""Runs commands in this process, on a study given as text, and reads their results back."""

import csv
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from click.testing import CliRunner

from rxvigil.cli.main import rxvigil
from rxvigil.pipelines.runner.blas import use_one_blas_thread

TESTS = Path(__file__).parent.parent
PROGRAM = Path(sys.executable).with_name("rxvigil")


@dataclass(frozen=True)
class Run:
    exit_code: int
    stdout: str
    stderr: str
    output: Path

    def table(self, name):
        """The rows of results/NAME.parquet, typed; a hidden count is None."""
        return pq.ParquetFile(self.output / "results" / f"{name}.parquet").read().to_pylist()

    def csv(self, name):
        """The rows of results/NAME.csv, as text."""
        with (self.output / "results" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


def invoke(*arguments):
    """click's result for any command line. A bug's exception is raised."""
    use_one_blas_thread()
    return CliRunner().invoke(rxvigil, [str(argument) for argument in arguments], catch_exceptions=False)


def run_study(folder, text, *options, command="run", expect=0):
    """Write folder/study.yaml and run a command on it. `expect` is the exit code, or None for any."""
    folder.mkdir(parents=True, exist_ok=True)
    study = folder / "study.yaml"
    study.write_text(textwrap.dedent(text), encoding="utf-8")
    output = folder / "output"
    result = invoke(command, study, "--output", output, *options)
    assert expect in (None, result.exit_code), f"exit {result.exit_code}: {result.stderr}"
    return Run(result.exit_code, result.stdout, result.stderr, output)


def start(*command, env=None, **options):
    """Start a real process that can import the tests' helpers, with its output captured unless told otherwise."""
    environment = os.environ | {"PYTHONPATH": str(TESTS)} | (env or {})
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([str(part) for part in command], env=environment, **options)


def wait_until(condition, patience=120):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "what was waited for never happened"
        time.sleep(0.005)


def contents(folder, pattern="*"):
    """The bytes of every file under a folder, by relative name."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}
