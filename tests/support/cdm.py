"""Tiny CDMs, written from tables that read as they would on paper.

    write_cdm(
        folder,
        observation_period='''
            person | start      | end
            1      | 2010-01-01 | 2010-12-31
        ''',
        drug_era=[{"person": 1, "concept": 11, "start": "2010-07-05", "end": "2010-07-20"}],
    )

A short column name stands for the CDM's own (see `full_name`); any other is kept. A whole number in a date column is
a day, counted from `DAY_ZERO`. The person table, if left out, has a woman born in 1950 for each observed person.
"""

import csv
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from rxvigil.pipelines.cdm.cdm import open_cdm
from rxvigil.pipelines.cdm.schema import TABLES, kinds_of
from rxvigil.pipelines.cdm.settings import Database
from rxvigil.pipelines.resources import Resources

DAY_ZERO = date(2010, 1, 1)
SHORT_NAMES = {
    "person": "person_id",
    "start": "start_date",
    "date": "start_date",
    "end": "end_date",
    "concept": "concept_id",
    "descendant": "concept_id",
    "ancestor": "ancestor_id",
    "code": "source_value",
    "source_concept": "source_concept_id",
    "type": "type_id",
    "visit": "visit_id",
    "supply": "days_supply",
}
CONCEPT_DEFAULTS = {"vocabulary_id": "RxNorm", "concept_class_id": "Ingredient"}


def day(number):
    return DAY_ZERO + timedelta(days=number)


def full_name(table, short):
    if (table, short) == ("death", "date"):
        return "death_date"
    columns = TABLES.get(table, {})
    column = columns.get(short) or columns.get(SHORT_NAMES.get(short))
    return column.names[0] if column else short


def parse(table, given):
    """A table's column names and rows of text."""
    if isinstance(given, str):
        header, *rows = [[cell.strip() for cell in line.split("|")] for line in given.strip().splitlines()]
    else:
        header = list(dict.fromkeys(key for row in given for key in row))
        rows = [["" if row.get(key) is None else str(row[key]) for key in header] for row in given]
    names = [full_name(table, short) for short in header] or list(kinds_of(table))
    return names, [[_dated(name, cell) for name, cell in zip(names, row, strict=True)] for row in rows]


def _dated(name, cell):
    return str(day(int(cell))) if name.endswith("_date") and cell.lstrip("-").isdigit() and len(cell) < 7 else cell


def complete(tables):
    parsed = {table: parse(table, given) for table, given in tables.items()}
    if "person" not in parsed and "observation_period" in parsed:
        names, rows = parsed["observation_period"]
        people = dict.fromkeys(row[names.index("person_id")] for row in rows)
        parsed["person"] = ["person_id", "gender_concept_id", "year_of_birth"], [[p, "8532", "1950"] for p in people]
    if "concept" in parsed:
        names, rows = parsed["concept"]
        lacking = {
            name: value for name, value in CONCEPT_DEFAULTS.items() if not {name, name.removesuffix("_id")} & set(names)
        }
        parsed["concept"] = [*names, *lacking], [[*row, *lacking.values()] for row in rows]
    return parsed


def write_cdm(path, form="csv", **tables):
    """Write a folder of `csv` or `parquet` files, or a `duckdb` file, and give its path."""
    path = Path(path)
    if form == "csv":
        path.mkdir(parents=True, exist_ok=True)
        for table, (names, rows) in complete(tables).items():
            with (path / f"{table}.csv").open("w", newline="", encoding="utf-8") as stream:
                csv.writer(stream).writerows([names, *rows])
        return path
    (path if form == "parquet" else path.parent).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as texts, duckdb.connect(path if form == "duckdb" else ":memory:") as db:
        write_cdm(texts, **tables)
        for table, (names, rows) in complete(tables).items():
            types = {name: _type(name, [row[place] for row in rows]) for place, name in enumerate(names)}
            read = db.sql(
                f"FROM read_csv('{texts}/{table}.csv', header = true, auto_detect = false, columns = {types})"
            )
            read.create(table) if form == "duckdb" else read.write_parquet(str(path / f"{table}.parquet"))
    return path


def _type(name, cells):
    if name.endswith("_date"):
        return "DATE"
    integers = all(cell.lstrip("-").isdigit() and str(int(cell)) == cell[:18] for cell in cells if cell)
    return "BIGINT" if integers and not name.endswith(("_value", "_code", "_name")) else "VARCHAR"


@contextmanager
def opened(source, **keys):
    """The CDM at a source, with any other keys of `Database`."""
    with (
        TemporaryDirectory() as scratch,
        open_cdm(Database(source=str(source), **keys), Resources(), Path(scratch)) as cdm,
    ):
        yield cdm


def rows_of(cdm, table):
    """A table's rows in order, with each date as a day counted from `DAY_ZERO`."""
    rows = cdm.db.execute(f"FROM {table} ORDER BY ALL").fetchall()
    return [tuple((cell - DAY_ZERO).days if isinstance(cell, date) else cell for cell in row) for row in rows]
