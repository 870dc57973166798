"""How near one pass of the likelihood comes to the rate at which one core can read memory."""

from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np

from benchmarks.harness import run_study, show
from benchmarks.speed.sccs_studies import claims, study
from rxvigil.pipelines.sccs.model.analysis import Analysis, model_of
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.model.columns import Source
from rxvigil.pipelines.sccs.model.time_effects import TimeSettings
from rxvigil.sccs_core.case_series.likelihood import Loss

STREAMED = ("change", "length", "column", "opens", "closes", "events", "repeats")


def one_pass(shape: str, folder: Path) -> tuple[float, float]:
    """The bytes that a pass of sixteen lanes reads from memory, and its seconds."""
    run_study(study(claims(shape)), folder, command="extract")
    source = Source(Extract(folder / "out" / "private" / "extract"), TimeSettings(None, None, None), False)
    likelihood = model_of(source, Analysis("main", "separate", "outcome_0", ("outcome_0",))).likelihood
    loss, beta = Loss(likelihood, likelihood.everyone(16)), np.zeros((likelihood.size, 16))
    read = sum(getattr(likelihood.series[0].timeline, name).nbytes for name in STREAMED) + loss.weights.nbytes
    return read, min(repeat(lambda: loss(beta), number=1, repeat=10))


def main() -> None:
    memory = np.ones(2**27, np.int32)
    bandwidth = memory.nbytes / min(repeat(memory.max, number=1, repeat=5))
    with TemporaryDirectory() as scratch:
        passes = {shape: one_pass(shape, Path(scratch)) for shape in ("claims", "claims_10x_cases")}
    rows = [
        (shape, read / 1e6, seconds * 1e3, read / seconds / 1e9, f"{read / seconds / bandwidth:.0%}")
        for shape, (read, seconds) in passes.items()
    ]
    title = f"One pass of 16 lanes on one core, which can read {bandwidth / 1e9:.0f} GB/s"
    show(title, ["Database", "MB read", "ms", "GB/s", "Of the bandwidth"], rows)
