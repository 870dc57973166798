"""Runs studies on simulated claims through the command line, and sets their results beside the truth."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq
import yaml
from click.testing import CliRunner

from benchmarks.harness import ROOT, show
from rxvigil.cli.main import rxvigil
from rxvigil.pipelines.runner.blas import use_one_blas_thread
from rxvigil.pipelines.simulate import claims
from rxvigil.pipelines.simulate.scenario import Scenario

Row = dict[str, Any]
BARE = {"bootstrap": {"replicates": 0}, "diagnostics": False, "signals": False}
"""Study keys that leave only the estimates."""


def packaged(name: str) -> Row:
    """The keys of a study in configs/."""
    return yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text(encoding="utf-8"))


def rows_of(path: Path) -> list[Row]:
    return pq.ParquetFile(path).read().to_pylist()


def where(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def column(rows: Iterable[Row], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def coverage(rows: Sequence[Row], kind: str = "") -> float:
    """The share of intervals, such as the `wide_` ones, that hold the true ratio. A missing interval holds nothing."""
    true = np.exp(column(rows, "true_log_rr"))
    return float(np.mean((column(rows, f"{kind}lower") <= true) & (true <= column(rows, f"{kind}upper"))))


def errors(rows: Sequence[Row], kind: str = "") -> np.ndarray:
    return np.log(column(rows, f"{kind}rr")) - column(rows, "true_log_rr")


def rmse(rows: Sequence[Row], kind: str = "") -> float:
    return float(np.sqrt(np.mean(errors(rows, kind) ** 2)))


def with_truth(rows: Iterable[Row], cdm: Path, study: Row) -> list[Row]:
    """The rows that have a true effect, each with its `true_log_rr`, and its `role` where the simulator gives one.

    Each of the study's outcomes and exposures must be one concept.
    """
    ids = {row["concept_name"]: row["concept_id"] for row in rows_of(cdm / "concept.parquet")}
    sets = study["outcomes"] | study.get("exposures", {})
    concept = {name: str(ids.get(given["concepts"][0], given["concepts"][0])) for name, given in sets.items()}
    truth = {
        (str(row["outcome_concept_id"]), str(row["drug_concept_id"])): row for row in rows_of(cdm / "truth.parquet")
    }
    return [
        row | {"true_log_rr": known["log_rr"], "role": known.get("role")}
        for row in rows
        if (known := truth.get((concept.get(row["outcome"]), concept.get(row["term"], row["term"]))))
    ]


def by_name(names: Iterable[str]) -> Row:
    """Code sets that are each called after their concept."""
    return {name: {"concepts": [name]} for name in names}


@dataclass(frozen=True)
class Results:
    folder: Path
    cdm: Path
    study: Row
    cpu_seconds: float

    def table(self, name: str) -> list[Row]:
        return rows_of(self.folder / "results" / f"{name}.parquet")

    def scored(self, name: str = "estimates") -> list[Row]:
        return with_truth(self.table(name), self.cdm, self.study)

    def variances(self, model: str) -> dict[str, float]:
        return {row["name"]: row["value"] for row in where(self.table("hyperparameters"), model=model)}


@dataclass(frozen=True)
class Trial:
    """A simulated database with a folder of its own, for any number of studies."""

    room: Path
    outcomes: Sequence[str] = ()

    @property
    def cdm(self) -> Path:
        return self.room / "cdm"

    def run(self, *parts: Mapping[str, Any], **keys: Any) -> Results:
        """`rxvigil run` in this process, which saves its start-up. By default the study has all the outcomes."""
        study: Row = {"design": "sccs", "cdm": "cdm", "outcomes": by_name(self.outcomes)}
        for part in (*parts, keys):
            study |= part
        folder = Path(mkdtemp(dir=self.room))
        path = folder.with_suffix(".yaml")
        path.write_text(yaml.safe_dump(json.loads(json.dumps(study, default=str)), sort_keys=False), encoding="utf-8")
        use_one_blas_thread()
        command = ["run", str(path), "--output", str(folder), "--threads", "1", "--quiet"]
        began = time.process_time()
        ran = CliRunner().invoke(rxvigil, command, catch_exceptions=False)
        if ran.exit_code:
            raise RuntimeError(f"rxvigil run exited {ran.exit_code}:\n{ran.stderr}")
        return Results(folder, self.cdm, study, time.process_time() - began)


@contextmanager
def simulated(simulate: Callable[..., None], seed: int, outcomes: Sequence[str] = ()) -> Iterator[Trial]:
    with TemporaryDirectory() as room:
        trial = Trial(Path(room), outcomes)
        simulate(trial.cdm, seed=seed)
        yield trial


def trials(scenario: Scenario, seeds: int) -> Iterator[Trial]:
    """The scenario at seeds 1, 2 and so on. Each database is deleted when the next is asked for."""
    outcomes = [outcome.name for outcome in scenario.outcomes]
    for seed in range(1, seeds + 1):
        with simulated(partial(claims.simulate, scenario=scenario), seed, outcomes) as trial:
            yield trial


class Target(NamedTuple):
    low: float = -np.inf
    high: float = np.inf

    def holds(self, *values: float) -> bool:
        return all(self.low <= value <= self.high for value in values)

    def __str__(self) -> str:
        if np.isinf(self.low) or np.isinf(self.high):
            return f"at most {self.high:.3g}" if np.isinf(self.low) else f"at least {self.low:.3g}"
        return f"{self.low:.3g} to {self.high:.3g}"


NOMINAL = Target(0.92, 0.98)
"""For the coverage of 95% intervals."""


def report(title: str, figures: Iterable[tuple[str, float] | tuple[str, float, Target]]) -> None:
    """Print each figure, beside its target if it has one."""
    rows = [
        [name, value, *([target[0], "met" if target[0].holds(value) else "MISSED"] if target else [])]
        for name, value, *target in figures
    ]
    show(title, ["Figure", "Value", "Target", ""], rows)
