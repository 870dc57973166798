"""The case series beside OHDSI's SelfControlledCaseSeries and Cyclops, on the same studies in one run."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, measure, r_has, result, run_study, show, stage_seconds
from benchmarks.speed.sccs_studies import claims, study

PEER_VARIANCES = {"pathology_variance": 0.05, "drug_variance": 0.02}
RUNS = 3


def beside_cyclops(folder: Path, peer: bool) -> Iterator[tuple[object, ...]]:
    """Our run is the median of three, since the peer's minutes average out the noise that our seconds do not."""
    for shape in ("claims", "claims_few_drugs", "claims_many_drugs"):
        cdm = claims(shape)
        for model, keys in {"separate": study(cdm), "hierarchical": study(cdm, 2, prior=PEER_VARIANCES)}.items():
            runs = [(run_study(keys, folder), stage_seconds(folder)) for _ in range(RUNS)]
            whole, stages = sorted(runs, key=lambda run: run[0].seconds)[RUNS // 2]
            fitting, theirs = stages["cv"] + stages["fit"] + stages["bootstrap"], ("",) * 4
            if peer:
                printed = measure("Rscript", SHARED / "tools" / "time_peer.R", cdm, model, 200).stdout
                seconds = {stage: float(time) for stage, time in re.findall(r"seconds (\w+) ([\d.]+)", printed)}
                total = sum(seconds.values())
                cyclops = total - seconds["extract"]
                theirs = (cyclops, total, round(cyclops / fitting), round(total / whole.seconds))
            yield shape, model, fitting, whole.seconds, whole.peak_gb, *theirs


def with_splines(folder: Path, peer: bool) -> Iterator[tuple[object, ...]]:
    splines = dict.fromkeys(["age", "season", "calendar"], "spline")
    exposure = {"on_drug": {"concepts": [1_000_004], "window": ["start", "end"]}}
    ours = run_study(study(claims(), drugs="none", exposures=exposure, bootstrap={"replicates": 0}, **splines), folder)
    (row,) = result(folder, "estimates")
    yield "rxvigil", ours.seconds, "", *(f"{row[name]:.4f}" for name in ("rr", "lower", "upper"))
    if peer:
        printed = measure("Rscript", Path(__file__).with_name("sccs_splines.R"), claims(), 1_000_004).stdout
        seconds, *ratios = map(float, printed.split()[-4:])
        yield "OHDSI", seconds, round(seconds / ours.seconds), *(f"{ratio:.4f}" for ratio in ratios)


def main() -> None:
    peer = r_has("SelfControlledCaseSeries", "Cyclops", "duckdb")
    with TemporaryDirectory() as scratch:
        header = [
            "Database",
            "Model",
            "Fitting s",
            "Whole s",
            "Peak GB",
            "Cyclops s",
            "OHDSI s",
            "Fitting ×",
            "Whole ×",
        ]
        title = "Beside OHDSI (targets: fitting 100× and 200×, whole 50× and 100×)"
        show(title, header, beside_cyclops(Path(scratch), peer))
        title = "One exposure, three splines and a profile interval (target: 10×)"
        show(title, ["Tool", "Seconds", "Times slower", "Ratio", "Lower", "Upper"], with_splines(Path(scratch), peer))
