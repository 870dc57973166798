"""What the `check` command shows of each database."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from rxvigil.pipelines.cdm.cdm import Cdm, open_cdm
from rxvigil.pipelines.cdm.code_set import Domain
from rxvigil.pipelines.cdm.matching import NamedSets
from rxvigil.pipelines.cdm.observation import unobserved
from rxvigil.pipelines.cdm.quality import quality_table
from rxvigil.pipelines.cdm.settings import Cover, Database
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "check")
Row = tuple[Any, ...]
WHOLE_SET = "all"
_TABLES_OF = {
    "condition": ["condition_occurrence"],
    "drug": ["drug_era", "drug_exposure"],
    "procedure": ["procedure_occurrence"],
}
_SIGNS_OF_VERSION = [
    ("procedure_occurrence", "end_date", "procedure_end_date", "5.4"),
    ("condition_occurrence", "source_concept_id", "condition_source_concept_id", "5"),
    ("drug_era", "type_id", "drug_type_concept_id", "4"),
    ("concept", "class", "concept_class", "4"),
    ("concept", "class", "concept_class_id", "5"),
    ("visit_occurrence", "concept_id", "place_of_service_concept_id", "4"),
    ("visit_occurrence", "concept_id", "visit_concept_id", "5"),
]


def check_tables(
    databases: Mapping[str, Database],
    resources: Resources,
    scratch: Path,
    *,
    records: NamedSets,
    exposures: NamedSets,
    domains: Collection[Domain] = ("condition", "drug", "procedure"),
    cover: Cover | None = None,
    outcomes: Collection[str] = (),
) -> list[Table]:
    """`records` default to conditions and `exposures` to drugs. The tables of `domains` are screened whole.

    The study cannot run unless one of the `outcomes` matches; by default they are all of `records`.
    """
    overview: list[Row] = []
    matches: list[Row] = []
    plans: list[Row] = []
    notes: list[Row] = []
    quality = {}
    for name, database in databases.items():
        with open_cdm(database, resources, scratch) as cdm:
            matches += [(name, *row) for row in _matches(cdm, records, "condition")]
            matches += [(name, *row) for row in _matches(cdm, exposures, "drug")]
            cdm.quality.clear()
            _screen(cdm, domains, cover)
            overview.append((name, _version(cdm), *SQL.query(cdm.db, "observed").fetchall()[0]))
            plans += [(name, *row) for row in _plans(cdm)]
            notes += [(name, note) for note in cdm.notes]
            quality[name] = [cdm.quality]
    tables = [
        _table("databases", overview, ["cdm_version"], ["persons", "person_years"]),
        _code_sets(matches),
        _table("plan_cover", plans, ["payer", "plan"], ["periods", "persons"]),
        quality_table(quality),
        notes_table(notes),
    ]
    outcomes = outcomes or records
    if outcomes and not any(row[4] for row in matches if row[1] in outcomes):
        tables.append(problem_table("No outcome matches a record."))
    return [table for table in tables if table.rows.num_rows]


def notes_table(notes: list[Row]) -> Table:
    """From pairs of a database and a note."""
    return _table("notes", notes, ["note"], [])


def problem_table(problem: str) -> Table:
    """Why the study cannot run."""
    return Table("problems", pa.table({"problem": [problem]}))


def _table(name: str, rows: list[Row], texts: list[str], counts: list[str]) -> Table:
    schema = pa.schema(dict.fromkeys(["database", *texts], pa.string()) | dict.fromkeys(counts, pa.int64()))
    named = [dict(zip(schema.names, row, strict=True)) for row in rows]
    return Table(name, pa.Table.from_pylist(named, schema), counts)


def _code_sets(matches: list[Row]) -> Table:
    """A match hidden to protect another could be read in a second set, so sets that overlap give up their totals."""
    members: dict[Row, list[int]] = defaultdict(list)
    holders: dict[Row, set[str]] = defaultdict(set)
    for number, (database, name, *_, match) in enumerate(matches):
        members[database, name].append(number)
        holders[database, match].add(name)
    sums, least = [], [0] * len(matches)
    for (database, _), (total, *parts) in members.items():
        if any(len(holders[database, matches[part][-1]]) > 1 for part in parts):
            least[total] = min(filter(None, (matches[part][5] for part in parts)), default=0)
        else:
            sums.append([(number, "records") for number in (*reversed(parts), total)])
    table = _table("code_sets", [row[:-1] for row in matches], ["name", "asked_for", "matches"], ["records", "persons"])
    derived = {"records": ["_least"], "persons": ["records"]}
    return Table(
        table.name, table.rows.append_column("_least", pa.array(least, pa.int64())), table.counts, derived, sums
    )


def _matches(cdm: Cdm, sets: NamedSets, default_domain: Domain) -> Iterator[Row]:
    """Each set's total, and then each concept or source code that its items match, with what identifies it last."""
    if not sets:
        return
    items = cdm.matcher.resolve(sets, default_domain)
    cdm.matcher.match(items, None, prefer_eras=default_domain == "drug")
    totals = {name: counts for name, *counts in SQL.query(cdm.db, "set_totals").fetchall()}
    found = SQL.query(cdm.db, "item_matches").fetchall()
    names = cdm.concept_names(concept_id for _, _, concept_id, _, _ in found if concept_id)
    by_set: dict[str, list[Row]] = {name: [(name, WHOLE_SET, "", *totals.get(name, (0, 0)), None)] for name in sets}
    for number, code, concept_id, *counts in found:
        item = items[number]
        match = " ".join(str(part) for part in (code or concept_id, names.get(concept_id)) if part)
        by_set[item.name].append((item.name, item.label, match, *counts, concept_id or code or item.label))
    for rows in by_set.values():
        yield from rows


def _screen(cdm: Cdm, domains: Collection[Domain], cover: Cover | None) -> None:
    cdm.persons("cdm_everyone")
    cdm.periods("cdm_observed", cover=cover)
    for table in (table for domain in domains for table in _TABLES_OF[domain] if cdm.tables.has_rows(table)):
        cdm.reader.judge(table, ["concept_id", "source_value"])
        cdm.reader.count(table, SQL.query(cdm.db, "table_findings", unobserved=unobserved(cover)))


def _plans(cdm: Cdm) -> list[Row]:
    cdm.tables.view("cdm_plans", "payer_plan_period", ["person_id", "payer", "plan"])
    return SQL.query(cdm.db, "plans").fetchall()


def _version(cdm: Cdm) -> str:
    cdm.tables.view("cdm_stored", "cdm_source", ["version"])
    if stated := SQL.query(cdm.db, "stated_version").fetchall()[0][0]:
        return str(stated)
    for table, column, name, version in _SIGNS_OF_VERSION:
        if cdm.tables.has_rows(table) and cdm.tables.name_of(table, column) == name:
            return f"{version}, by its columns"
    return "4 or 5"
