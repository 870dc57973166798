from datetime import date

import duckdb
import numpy as np

from rxvigil.pipelines.simulate.writer import Kind, Vocabulary, day, labels, write_persons, write_table


def rows(folder, table):
    return duckdb.read_parquet(str(folder / f"{table}.parquet")).fetchall()


def test_a_table_gets_row_ids_dates_constants_labels_and_nulls(tmp_path):
    write_table(
        tmp_path,
        "drug_exposure",
        drug_exposure_start_date=np.array([day("1969-12-31"), day("2009-07-05")]),
        drug_exposure_end_date=np.ma.array([0, 0], mask=[False, True]),
        days_supply=30,
        drug_source_value=labels(["042", "042", "7"], np.array([2, 1])),
    )
    assert rows(tmp_path, "drug_exposure") == [
        (1, date(1969, 12, 31), date(1970, 1, 1), 30, "7"),
        (2, date(2009, 7, 5), None, 30, "042"),
    ]


def test_birth_dates_are_split_on_both_sides_of_1970(tmp_path):
    write_persons(tmp_path, np.array([day("1948-02-29"), day("1990-12-31")]), np.array([True, False]))
    assert rows(tmp_path, "person") == [(1, 8532, 1948, 2, 29, 0), (2, 8507, 1990, 12, 31, 0)]


def test_an_ingredient_descends_from_every_level_of_its_class(tmp_path):
    vocabulary = Vocabulary()
    warfarin = vocabulary.add("warfarin", Kind.INGREDIENT, parents=[vocabulary.atc("B01AA03")])
    vocabulary.atc("B01AE07")
    vocabulary.write(tmp_path)
    code = {row[0]: row[5] for row in rows(tmp_path, "concept")}
    above = {code[row[0]]: row[2] for row in rows(tmp_path, "concept_ancestor") if row[1] == warfarin}
    assert above == {str(warfarin): 0, "B01AA03": 1, "B01AA": 2, "B01A": 3, "B01": 4, "B": 5}
    assert len(code) == 8
