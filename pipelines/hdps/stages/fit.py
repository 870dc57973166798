"""The `fit` stage: selection, scores and estimates for every database, period and scenario."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.errors import WARNING
from rxvigil.pipelines.hdps.model.analysis import Analysis, analyse, analyse_control, trace_path
from rxvigil.pipelines.hdps.model.cohorts import Key, Population, bytes_to_analyse, load_populations
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.hdps.tables import balance
from rxvigil.pipelines.hdps.tables.calibration import calibrate
from rxvigil.pipelines.hdps.tables.covariates import covariates_table, trace_table
from rxvigil.pipelines.hdps.tables.diagnostics import diagnostics_table
from rxvigil.pipelines.hdps.tables.estimates import Estimator, identity
from rxvigil.pipelines.hdps.tables.masking import effects_table
from rxvigil.pipelines.hdps.tables.rows import Row, block
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace

FAILURES = {
    "empty_arm": "an arm has nobody in it",
    "no_events": "nobody who is compared has the outcome",
    "no_overlap": "the arms' scores do not overlap",
    "not_converged": "the score did not converge",
}
MOST_NAMED = 5


def fit(study: HdpsStudy, workspace: Workspace) -> None:
    populations = load_populations(study, workspace.folder_of("extract"))
    keys = [key for key, population in populations.items() if population.cohort.has_both_arms]
    run = partial(workspace.map, bytes_each=bytes_to_analyse(study, populations))
    analyses = dict(zip(keys, run("Analyses", partial(analyse, study, populations), keys), strict=True))
    estimator = Estimator(study, populations)
    estimates, nulls, tables = estimator.estimates(analyses), [], []

    if tasks := [(key, control) for key in keys for control in populations[key].controls]:
        tallies = run("Negative controls", partial(analyse_control, study, populations), tasks, resumable=True)
        controls = estimator.controls(dict(zip(tasks, tallies, strict=True)))
        nulls = calibrate(estimates, controls)
        tables += [effects_table("negative_controls", controls), Table("calibration", pa.Table.from_pylist(nulls))]
    if study.selection.path and study.leading_strategy != "expert":
        paths = run("Estimates as k grows", partial(trace_path, study, populations), keys)
        tables.append(estimator.path(analyses, dict(zip(keys, paths, strict=True))))
    if study.aggregation.trace:
        tables.append(trace_table(populations))
    for table in (
        effects_table("estimates", estimates),
        covariates_table(populations, analyses, study.selection.k),
        *balance.balance_tables(analyses),
        balance.scores_table(populations, analyses),
        balance.overlap_table(populations, analyses),
        balance.adjustments_table(analyses),
        diagnostics_table(populations, analyses, estimates, nulls),
        *tables,
    ):
        workspace.save(table)
    _write_scores(workspace.folder / "patient_scores.parquet", populations, analyses)
    for key, analysis in analyses.items():
        for note in _notes(study, analysis):
            workspace.note(_prefix(key) + note)
    for names, reason in _failures(estimates).items():
        workspace.unestimated(f"{_prefix(names)}{reason}.")


def _write_scores(path: Path, populations: Mapping[Key, Population], analyses: Mapping[Key, Analysis]) -> None:
    blocks = (
        block(
            key._asdict(),
            person_id=populations[key].patients["person_id"].cast(pa.string()),
            **{strategy: score.values for strategy, score in analysis.scores.items()},
        )
        for key, analysis in analyses.items()
    )
    pq.write_table(pa.concat_tables(blocks), path, use_dictionary=list(Key._fields))


def _notes(study: HdpsStudy, analysis: Analysis) -> Iterator[str]:
    found = [name for each, score in analysis.scores.items() for name in analysis.named(each, score.separating)]
    if names := list(dict.fromkeys(found)):
        listed = "; ".join(names[:MOST_NAMED]) + ("; and others" if names[MOST_NAMED:] else "")
        yield (
            f"Some patients' arm follows from their covariates ({listed}), so they score 0 or 1."
            " The table `scores` counts them."
        )
    if study.leading_strategy != "expert" and study.selection.k and not len(analysis.ranking.order):
        yield (
            f"{WARNING}No code could be selected, so the estimates are not adjusted for any."
            " Lower selection.min_patients, or aggregate the codes."
        )


def _failures(estimates: Sequence[Row]) -> dict[tuple[str, ...], str]:
    """The reasons, by analysis. A cohort with no crude estimate has no other, and is named once."""
    failed: dict[tuple[str, ...], str] = {}
    for row in estimates:
        cohort = identity(row)[:2]
        if row["status"] in FAILURES and cohort not in failed:
            failed[cohort if row["adjustment"] == "crude" else identity(row)] = FAILURES[row["status"]]
    return failed


def _prefix(names: Sequence[str]) -> str:
    return f"{place}: " if (place := ", ".join(name for name in names if name != MAIN)) else ""
