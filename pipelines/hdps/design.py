"""The high-dimensional propensity score, as a design for the runner."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from rxvigil.pipelines.cdm.check import check_tables, notes_table, problem_table
from rxvigil.pipelines.cdm.folder import fingerprint_file, parts_of
from rxvigil.pipelines.cdm.settings import MAIN, fingerprint
from rxvigil.pipelines.hdps.extract.initiators import drug_sets, record_sets
from rxvigil.pipelines.hdps.extract.stage import count_cohort, extract, extract_database, obstacle, tables_of
from rxvigil.pipelines.hdps.report.compose import report
from rxvigil.pipelines.hdps.stages.fit import fit
from rxvigil.pipelines.hdps.stages.resample import resample
from rxvigil.pipelines.hdps.study import CDM_KEYS, CodeMap, HdpsStudy
from rxvigil.pipelines.hdps.summary import summarise
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.design import Design
from rxvigil.pipelines.runner.stage import Stage


def plan(study: HdpsStudy) -> Sequence[Stage]:
    cohort = study.settings(*CDM_KEYS, "tables", "aggregation")
    cohort["scenarios"] = [*study.scenarios]  # resampling may add one
    method = study.settings("seed", "selection", "strategies", "trim")
    # These are read again from the study, and an edit to them may leave the extract's files as they were.
    method["dimensions"] = [*study.dimension_names]
    method["scenarios"] = [[name, bool(each.groupings)] for name, each in study.scenarios.items()]
    shown: dict[str, JsonValue] = {"trace": [*study.aggregation.trace], "min_cell_count": study.least_named}
    stages = [
        Stage("extract", partial(extract, study), cohort, inputs=_inputs(study)),
        Stage("fit", partial(fit, study), method | shown | study.settings("adjustments"), needs=["extract"]),
    ]
    if study.resample:
        build = partial(resample, study, study.resample)
        stages.append(Stage("resample", build, method | study.settings("resample"), needs=["extract"]))
    return stages


def _inputs(study: HdpsStudy) -> dict[str, JsonValue]:
    paths = [
        each.map for scenario in study.scenarios.values() for each in scenario.groupings if isinstance(each, CodeMap)
    ]
    if study.aggregation.ccs_file:
        paths.append(study.aggregation.ccs_file)
    if study.tables:
        paths += [study.tables.patients.path, *(table.path for table in study.tables.dimensions.values())]
    files: dict[str, JsonValue] = {str(file): fingerprint_file(file) for path in paths for file in parts_of(path)}
    return files | {name: fingerprint(database) for name, database in (study.cdm or {}).items()}


def check(study: HdpsStudy, resources: Resources, scratch: Path) -> Sequence[Table]:
    if study.cdm:
        sets = record_sets(study)
        tables = check_tables(
            study.cdm,
            resources,
            scratch,
            records=sets,
            exposures=drug_sets(study),
            cover=study.cover,
            outcomes=["outcome"],
        )
        found = [count_cohort(study, name, resources, scratch) for name in study.cdm]
    else:
        found = [extract_database(study, MAIN, resources, scratch, scratch / "ready")]
        tables = tables_of(found)
        tables += [notes_table([(MAIN, note) for note in found[0].notes])] if found[0].notes else []
    return [*tables, problem_table(problem)] if (problem := obstacle(found)) else tables


DESIGN = Design(HdpsStudy, plan, check, summarise, report=report)
