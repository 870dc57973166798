"""Who is in the database, and when they can be seen."""

from datetime import date

from rxvigil.pipelines.cdm.connection import any_rows, identifier, rename
from rxvigil.pipelines.cdm.quality import Quality
from rxvigil.pipelines.cdm.reader import Reader
from rxvigil.pipelines.cdm.settings import Cover
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "observation")
RECORDED_DATES = {"observation_period": ["start_date", "end_date"], "death": ["death_date"]} | {
    table: ["start_date"]
    for table in ("condition_occurrence", "procedure_occurrence", "drug_exposure", "drug_era", "visit_occurrence")
}


def periods(reader: Reader, into: str, people: str | None, cover: Cover | None) -> None:
    db, tables = reader.db, reader.tables
    _require_rows(reader, "person", "observation_period")
    tables.view("cdm_person", "person", ["person_id"], people)
    tables.view("cdm_death", "death", ["person_id", "death_date"], people)
    reader.read("observation_period", people=people)
    SQL.create(db, "cdm_known_periods")
    if any_rows(db, "cdm_known_periods WHERE is_open_end(end_date)"):
        (closed,) = SQL.query(db, "close_open_ends", last=_last_recorded(reader)).fetchall()[0]
        if closed:
            reader.quality["observation_period", "periods with an open end such as 2099-12-31, cut"] += closed
            reader.note("Observation with an open end, such as 2099-12-31, is cut at the last date in the data.")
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


def _last_recorded(reader: Reader) -> date:
    """The last day on which anything starts, or a period really ends."""
    found: list[date | None] = []
    for table, columns in RECORDED_DATES.items():
        if all(reader.tables.name_of(table, column) for column in columns):
            reader.tables.view("cdm_stored", table, columns, distinct=True)
            found += SQL.query(reader.db, "last_dates").fetchall()[0]
    return max(filter(None, found), default=date.max)


def end_of_data(reader: Reader) -> date:
    reader.tables.view("cdm_stored", "observation_period", ["end_date"])
    last = _last_recorded(reader) if any_rows(reader.db, "cdm_stored WHERE is_open_end(end_date)") else date.max
    reader.tables.view("cdm_stored", "observation_period", ["end_date"])
    end: date = SQL.query(reader.db, "end_of_data", last=last).fetchall()[0][0]
    return end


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


def unobserved(cover: Cover | None) -> str:
    return "rows that start outside observation" + " or the chosen cover" * (cover is not None)


def keep_observed(reader: Reader, table: str, periods: str, label: str, cover: Cover | None) -> None:
    rename(reader.db, table, "cdm_to_observe")
    dropped = SQL.query(reader.db, "drop_unobserved", periods=identifier(periods)).fetchall()[0][0]
    rename(reader.db, "cdm_to_observe", table)
    reader.quality += Quality({(label, f"{unobserved(cover)}, dropped"): dropped})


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
