"""Who is in the database, and when they can be seen."""

from rxvigil.pipelines.cdm.connection import any_rows, identifier, rename
from rxvigil.pipelines.cdm.quality import Quality
from rxvigil.pipelines.cdm.reader import Reader
from rxvigil.pipelines.cdm.settings import Cover
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "observation")


def periods(reader: Reader, into: str, people: str | None, cover: Cover | None) -> None:
    db, tables = reader.db, reader.tables
    _require_rows(reader, "person", "observation_period")
    tables.view("cdm_person", "person", ["person_id"], people)
    tables.view("cdm_death", "death", ["person_id", "death_date"], people)
    reader.read("observation_period", people=people)
    SQL.create(db, "cdm_known_periods")
    SQL.create(db, "cdm_merged_periods")
    SQL.create(db, "cdm_periods")
    reader.count("observation_period", SQL.query(db, "period_findings"))
    reader.count("death", SQL.query(db, "undated_deaths"))
    if cover is None:
        rename(db, "cdm_periods", into)
        return
    _choose_plans(reader, cover)
    reader.read("payer_plan_period", ["plan", "payer"], people)
    SQL.create(db, "cdm_covered_periods")
    reader.count("observation_period", SQL.query(db, "cover_findings"))
    rename(db, "cdm_covered_periods", into)


def _choose_plans(reader: Reader, cover: Cover) -> None:
    _require_rows(reader, "payer_plan_period")
    reader.tables.view("cdm_plans", "payer_plan_period", ["plan", "payer"], distinct=True)
    plans, payers = ([value.lower() for value in values] for values in (cover.plans, cover.payers))
    SQL.create(reader.db, "cdm_chosen_plans", plans=plans, payers=payers)
    if not any_rows(reader.db, "cdm_chosen_plans"):
        raise DataError(
            f"No row of payer_plan_period in {reader.tables.label} has the plans and payers asked for."
            " `rxvigil check` lists those that it has."
        )
    for (value,) in SQL.query(reader.db, "unmatched_plans", plans=plans, payers=payers).fetchall():
        reader.note(f"The cover '{value}' matches no row of payer_plan_period.")


def keep_observed(reader: Reader, table: str, periods: str) -> None:
    rename(reader.db, table, "cdm_to_observe")
    dropped = SQL.query(reader.db, "drop_unobserved", periods=identifier(periods)).fetchall()[0][0]
    rename(reader.db, "cdm_to_observe", table)
    reader.quality += Quality({(table, "rows that start outside observation, dropped"): dropped})


def persons(reader: Reader, into: str, people: str | None) -> None:
    _require_rows(reader, "person")
    reader.tables.view("cdm_person", "person", ["person_id", "gender", "year", "month", "day", "race"], people)
    SQL.create(reader.db, "cdm_persons")
    reader.count("person", SQL.query(reader.db, "person_findings"))
    reader.db.execute("ALTER TABLE cdm_persons DROP COLUMN copies")
    rename(reader.db, "cdm_persons", into)


def population_size(reader: Reader) -> int:
    _require_rows(reader, "person")
    reader.tables.view("cdm_person", "person", ["person_id"])
    return int(SQL.query(reader.db, "population_size").fetchall()[0][0])


def hospital_stays(reader: Reader, into: str, people: str | None) -> None:
    _require_rows(reader, "visit_occurrence")
    reader.read("visit_occurrence", people=people, among={"concept_id": "SELECT unnest([9201, 8717, 262])"})
    SQL.create(reader.db, "cdm_stays")
    rename(reader.db, "cdm_stays", into)


def _require_rows(reader: Reader, *tables: str) -> None:
    for table in tables:
        stored = reader.tables.require(table)
        if not reader.tables.has_rows(table):
            raise DataError(f"{stored.label} has no rows, and this study needs them.")
