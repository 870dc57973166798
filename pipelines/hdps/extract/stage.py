"""The `extract` stage: each database's patients, their baseline codes, and the groups of each scenario."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.cdm import Cdm, open_cdm
from rxvigil.pipelines.cdm.connection import connect
from rxvigil.pipelines.cdm.quality import Quality, quality_table
from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.errors import WARNING, DataError
from rxvigil.pipelines.hdps.extract import initiators, ready_tables
from rxvigil.pipelines.hdps.extract.aggregation import Aggregator, Code
from rxvigil.pipelines.hdps.extract.extracted import array, columns_of, folder_of
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.attrition import Step, attrition
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "codes")
ARM_COUNTS = ("patients", "events", "left_early")


@dataclass(frozen=True)
class Source:
    """A database's cohort. Its `db` holds `baseline_codes`."""

    db: DuckDBPyConnection
    patients: pa.Table
    flows: dict[str, list[Step]]
    quality: Quality
    notes: list[str]
    cdm: Cdm | None = None
    overlap: str = ""


@dataclass(frozen=True)
class Extracted:
    database: str
    flows: dict[str, list[Step]]
    arms: list[dict[str, object]]
    coverage: list[dict[str, object]]
    quality: Quality
    notes: list[str]
    overlap: str


def extract(study: HdpsStudy, workspace: Workspace) -> None:
    found = [
        extract_database(study, name, workspace.resources, workspace.scratch, folder_of(workspace.folder, name))
        for name in study.database_names
    ]
    for each in found:
        for note in each.notes:
            workspace.note(f"{each.database}: {note}" if len(found) > 1 else note)
    if problem := obstacle(found):
        raise DataError(f"{problem} `rxvigil check` shows what each definition matches.")
    for table in tables_of(found):
        workspace.save(table)


def extract_database(study: HdpsStudy, database: str, resources: Resources, scratch: Path, folder: Path) -> Extracted:
    folder.mkdir(parents=True)
    with _source(study, database, resources, scratch) as source:
        pq.write_table(source.patients, folder / "patients.parquet")
        SQL.create(source.db, "codes")
        SQL.query(source.db, "write_records", path=str(folder / "records.parquet"))
        codes = _codes(source, study)
        aggregator = Aggregator(study, codes, source.db, source.cdm)
        coverage, traces = aggregator.coverage(), aggregator.traces()
        pq.write_table(aggregator.groups(), folder / "groups.parquet")
        pq.write_table(traces, folder / "traces.parquet")
        notes = [*source.notes, *filter(None, [source.overlap]), *_poorly_grouped(coverage)]
        if empty := sorted(set(study.dimension_names) - {code.dimension for code in codes}):
            notes.append(f"{WARNING * (not source.cdm)}Nobody has a code at baseline in {', '.join(empty)}.")
        untraced = [code for code in study.aggregation.trace if code not in traces["traced"].to_pylist()]
        notes += [f"trace: nobody has {code} at baseline." for code in untraced]
        return Extracted(
            database, source.flows, list(_arms(source.patients)), coverage, source.quality, notes, source.overlap
        )


def count_cohort(study: HdpsStudy, database: str, resources: Resources, scratch: Path) -> Extracted:
    """The arms of a CDM, without reading their codes."""
    with _source(study.model_copy(update={"dimensions": ()}), database, resources, scratch) as source:
        return Extracted(database, source.flows, list(_arms(source.patients)), [], source.quality, [], source.overlap)


def _poorly_grouped(coverage: Sequence[Row]) -> dict[str, None]:
    return dict.fromkeys(
        f"The grouping {row['grouping']} has no group for {row['unmapped_share']:.0%} of the codes in"
        f" {row['dimension']}, which stay as they are. Check that it is for their coding system."
        for row in coverage
        if row["unmapped_share"] > 0.5
    )


@contextmanager
def _source(study: HdpsStudy, database: str, resources: Resources, scratch: Path) -> Iterator[Source]:
    if study.cdm:
        with open_cdm(study.cdm[database], resources, scratch) as cdm:
            flows = initiators.find_cohort(cdm, study)
            SQL.query(cdm.db, "baseline_codes")
            arms = initiators.arm_ingredients(cdm, study)
            initiators.add_baseline_codes(cdm, study, arms)
            patients = initiators.describe_patients(cdm, study)
            yield Source(cdm.db, patients, flows, cdm.quality, cdm.notes, cdm, initiators.overlap(cdm, arms))
    elif study.tables:
        with connect(resources, scratch) as db:
            quality = Quality()
            patients = ready_tables.read_patients(db, study.tables.patients, quality)
            SQL.query(db, "baseline_codes")
            notes = []
            for place, name in enumerate(study.dimension_names):
                notes += ready_tables.add_dimension(db, place, name, study.tables.dimensions[name], quality)
            yield Source(db, patients, {MAIN: [("In the patient table", [len(patients)])]}, quality, notes)


def _codes(source: Source, study: HdpsStudy) -> list[Code]:
    rows, dimensions = source.db.table("codes").fetchall(), study.dimension_names
    names = source.cdm.concept_names({concept for *_, concept in rows} - {0}) if source.cdm else {}
    return [Code(n, dimensions[place], code, concept, names.get(concept, code)) for n, place, code, concept in rows]


def _arms(patients: pa.Table) -> Iterator[dict[str, object]]:
    treated, event, left_early = (array(patients[name]) for name in ("treated", "event", "left_early"))
    for period, column in columns_of(patients, "period"):
        for arm, members in (("treatment", array(column) & treated), ("comparator", array(column) & ~treated)):
            counts = (int(flags[members].sum()) for flags in (members, event, left_early))
            yield {"period": period, "arm": arm, **dict(zip(ARM_COUNTS, counts, strict=True))}


def obstacle(found: Sequence[Extracted]) -> str | None:
    """Why nothing can be compared, if that is so."""
    pairs = [pair for each in found for pair in zip(each.arms[::2], each.arms[1::2], strict=True)]
    compared = [pair for pair in pairs if all(arm["patients"] for arm in pair)]
    if any(arm["events"] for pair in compared for arm in pair):
        return None
    lacking = [
        arm["arm"] for pair in pairs for arm, other in (pair, pair[::-1]) if other["patients"] and not arm["patients"]
    ]
    if compared:
        problem = "Nobody in the cohort has the outcome in follow-up"
    elif lacking:
        problem = f"Nobody is in the {lacking[0]} arm"
    else:
        step = next(step for step, (left,) in next(iter(found[0].flows.values())) if not left)
        problem = f"Nobody is left in the cohort at the step '{step}'"
    return f"{problem}. {'' if compared else found[0].overlap}".strip()


def tables_of(found: Sequence[Extracted]) -> list[Table]:
    flows: dict[tuple[str, ...], list[Step]] = {
        (each.database, period): steps for each in found for period, steps in each.flows.items()
    }
    arms = [{"database": each.database, **arm} for each in found for arm in each.arms]
    # Other tables give the total of the two arms.
    splits = [[(row, name), (row + 1, name)] for row in range(0, len(arms), 2) for name in ("patients", "events")]
    tables = [
        attrition(["database", "period"], ["patients"], flows),
        Table("cohort", pa.Table.from_pylist(arms), counts=ARM_COUNTS, splits=splits),
        quality_table({each.database: [each.quality] for each in found}),
    ]
    if coverage := [{"database": each.database, **row} for each in found for row in each.coverage]:
        tables.append(Table("aggregation", pa.Table.from_pylist(coverage)))
    return tables
