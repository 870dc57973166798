"""The case series with each of its features, and the first paper's full protocols."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import run_study, show
from benchmarks.speed.sccs_studies import claims, study

FEATURES = {
    "One outcome": (1, {}),
    "Laplace prior": (1, {"prior": {"family": "laplace"}}),
    "Three splines": (1, dict.fromkeys(["age", "season", "calendar"], "spline")),
    "An exposure, with its profile": (1, {"exposures": {"on_drug": {"concepts": [1_000_000]}}}),
    "Event-dependent observation": (1, {"event_dependent_observation": True}),
    "Class hierarchy": (1, {"drug_classes": "classes.csv"}),
    "Hierarchy, two-variance search": (2, {}),
    "Both hierarchies, three-variance search": (2, {"drug_classes": "classes.csv"}),
    "All three models": (2, {"models": ["separate", "aggregated", "hierarchical"]}),
}


def features(folder: Path) -> Iterator[tuple[object, ...]]:
    (folder / "classes.csv").write_text("drug,class\n" + "".join(f"{1_000_000 + j},{j // 6}\n" for j in range(1500)))
    for name, (outcomes, keys) in FEATURES.items():
        small, large = (
            run_study(study(claims(shape), outcomes, **keys), folder) for shape in ("claims_small", "claims")
        )
        yield name, small.seconds, large.seconds, large.peak_gb


def protocols(folder: Path) -> Iterator[tuple[object, ...]]:
    grid = {"search": "grid", "grid_points": 10, "range": [1e-8, 10], "repeats": 2}
    studies = {
        "20 repeats of 10 folds, 200 replicates": study(claims(), 2, cross_validation={"repeats": 20}),
        "10 by 10 grid on 16,062 and 24 cases": study(claims("claims_extreme"), 2, cross_validation=grid),
    }
    for name, keys in studies.items():
        run = run_study(keys, folder)
        yield name, run.seconds, run.peak_gb


def main() -> None:
    with TemporaryDirectory() as scratch:
        show("Whole runs by feature", ["Study", "Small s", "Large s", "Large GB"], features(Path(scratch)))
        show(
            "The paper's protocols, all drugs (target: 30 s)",
            ["Protocol", "Seconds", "Peak GB"],
            protocols(Path(scratch)),
        )
