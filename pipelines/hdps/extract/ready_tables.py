"""A cohort from the user's own patient and dimension tables."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm import reader
from rxvigil.pipelines.cdm.cells import parsed, present
from rxvigil.pipelines.cdm.connection import identifier
from rxvigil.pipelines.cdm.files import TableFiles, read_table
from rxvigil.pipelines.cdm.quality import Quality
from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.errors import WARNING, DataError
from rxvigil.pipelines.hdps.extract.extracted import column_name
from rxvigil.pipelines.hdps.extract.spelling import one_spelling
from rxvigil.pipelines.hdps.study import DimensionTable, PatientTable
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "ready_tables")
MAX_CATEGORIES = 200
MAX_NUMBERS_AMONG_WORDS = 5
"""Such as 0, 1, 2 and 3+. With more, a word is likelier to stand for a missing number."""
_ANSWERS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(("0", "false", "f", "no", "n"), False)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_FORMATTED_NUMBER = re.compile(r"[-+−($€£ ]*\d[\d.,'’\s]*[%$€£) ]*")


def read_patients(db: DuckDBPyConnection, table: PatientTable, quality: Quality) -> pa.Table:
    """Make the table `cohort`, and give the rows of patients.parquet."""
    reader.SQL.query(db, "macros")
    files = read_table(db, table.path, "given", table.columns)
    cells = ", ".join(f"{_filled(column)} AS cell_{n}" for n, column in enumerate(table.columns))
    db.execute(f"""
        CREATE TABLE cohort AS
        SELECT (row_number() OVER (ORDER BY try_cast(person_id AS BIGINT), person_id) - 1)::INTEGER AS patient, *
        FROM (SELECT *, cell_0 AS given_id, {_id("cell_0")} AS person_id FROM (SELECT DISTINCT {cells} FROM given))
        WHERE concat(*COLUMNS('cell_')) != ''""")
    rows = SQL.rows(db, "patients")
    if not len(rows):
        raise DataError(f"{table.path} has no patients.")
    if rows["person_id"].null_count:
        raise DataError(f"{_place(files, table.id, None)}: the id is missing. Give one, or remove the row.")
    if repeated := SQL.query(db, "repeated_id").fetchone():
        raise DataError(f"{files.place(table.id, repeated[0])}: another row has this id. Give each patient one row.")
    quality["patients", "rows that are empty or repeat another, dropped"] += len(db.table("given")) - len(rows)

    column = {name: _Column(files, name, rows[f"cell_{n}"]) for n, name in enumerate(table.columns)}
    patients = {
        "person_id": rows["person_id"],
        "id_hash": rows["id_hash"],
        "treated": column[table.treatment].flags(),
        "event": column[table.outcome].flags(),
        "days": np.ones(len(rows), np.int32),
        "left_early": np.zeros(len(rows), bool),
        column_name("period", MAIN): np.ones(len(rows), bool),
    }
    patients |= {
        column_name("demographics", name): column[name].covariate(name in table.categorical)
        for name in table.demographics
    }
    patients |= {
        column_name("predefined", name): column[name].covariate(name in table.categorical) for name in table.predefined
    }
    patients |= {column_name("control", name): column[name].flags() for name in table.negative_controls}
    for name in (*table.demographics, *table.predefined):
        quality["patients", f"rows with no {name}, kept as missing"] += column[name].cells.null_count
    return pa.table(patients)


def add_dimension(db: DuckDBPyConnection, place: int, name: str, table: DimensionTable, quality: Quality) -> list[str]:
    """Add the table's rows to `baseline_codes`, and give any warnings."""
    read_table(db, table.path, "given", [table.id, table.code])
    person, code = _id(identifier(table.id)), present(identifier(table.code))
    db.execute(f"CREATE OR REPLACE VIEW listed AS SELECT {person} AS person_id, {code} AS code FROM given")
    SQL.create(db, "placed")
    strangers, uncoded, rows = SQL.query(db, "dropped").fetchall()[0]
    if rows and strangers == rows:
        raise DataError(f"No {table.id} in {table.path} is in the patient table. Write the ids alike in both.")
    quality[name, "rows of no patient, dropped"] += strangers
    quality[name, "rows with no code, dropped"] += uncoded
    SQL.query(db, "add_baseline_codes", dimension=place)
    doubt = f"{WARNING}Most rows of {name} have an id that is not in the patient table. Write the ids alike in both."
    return [doubt] * (strangers > rows / 2)


def _filled(column: str) -> str:
    """SQL for a cell, or null if it is missing, which SAS and Stata write as . or as .a to .z."""
    cell = identifier(column)
    return rf"if(regexp_full_match({cell}, '\.[A-Za-z_]?'), NULL, {present(cell)})"


def _place(files: TableFiles, column: str, text: str | None) -> str:
    """A missing cell is sought as it is spelled."""
    if text is None:
        (text,) = files.db.execute(
            f"SELECT min({identifier(column)}) FROM given WHERE {_filled(column)} IS NULL"
        ).fetchall()[0]
    return files.place(column, text)


def _id(cell: str) -> str:
    """SQL for an id as text, with one spelling for each integer."""
    return f"coalesce(({parsed(cell, 'id', [])})::VARCHAR, {cell})"


class _Column:
    """A column of text, read by way of its distinct spellings."""

    def __init__(self, files: TableFiles, name: str, cells: pa.ChunkedArray) -> None:
        self._files, self._name, self.cells = files, name, cells
        self._spellings: list[str] = sorted(cells.drop_null().unique().to_pylist())

    def flags(self) -> pa.ChunkedArray:
        answers = {text: _ANSWERS.get(re.sub(r"[.,]0+$", "", text).lower()) for text in self._spellings}
        unread = [text for text, answer in answers.items() if answer is None]
        if unread or self.cells.null_count:
            raise self._error(unread[0] if unread else None, "should be 1 or 0 (or yes or no, true or false)")
        return self._recoded(list(answers.values()), pa.bool_())

    def covariate(self, categorical: bool) -> pa.ChunkedArray:
        """Numbers if every cell is one, and otherwise categories."""
        texts = self._with_decimal_points()
        words = [text for text in texts if not _NUMBER.fullmatch(text)]
        if categorical:
            texts = [re.sub(r"^(\d+)\.0+$", r"\1", text) for text in texts]
        elif not words:
            return self._recoded([float(text) for text in texts], pa.float64())
        elif all(map(_FORMATTED_NUMBER.fullmatch, words)) or len(texts) - len(words) > max(
            MAX_NUMBERS_AMONG_WORDS, len(words)
        ):
            remedy = "Write it as in 1234.5, empty it, or name the column under `categorical`"
            raise self._error(words[0], f"is no plain number, in a column of numbers. {remedy}")
        categories = one_spelling(texts)
        if len(set(categories.values())) > MAX_CATEGORIES:
            raise self._error((words or self._spellings)[0], f"is one of over {MAX_CATEGORIES} categories. Group them")
        return self._recoded([categories[text] for text in texts], pa.string())

    def _with_decimal_points(self) -> list[str]:
        """Commas are decimal only if one of them cannot be a separator of thousands."""
        numeric = all(re.fullmatch(r"[-+]?\d+(,\d+)?", text) for text in self._spellings)
        if numeric and any(
            "," in text and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text) for text in self._spellings
        ):
            return [text.replace(",", ".") for text in self._spellings]
        return self._spellings

    def _recoded(self, values: list[object], kind: pa.DataType) -> pa.ChunkedArray:
        return pa.array(values, kind).take(pc.index_in(self.cells, pa.array(self._spellings, self.cells.type)))

    def _error(self, text: str | None, problem: str) -> DataError:
        return DataError(f"{_place(self._files, self._name, text)}: the cell {problem}.")
