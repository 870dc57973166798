"""Files as data teams export them."""

import gzip
from datetime import date

import duckdb
import pytest

from rxvigil.pipelines.cdm.cdm import open_cdm
from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.settings import Database
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.resources import Resources
from support.cdm import opened, rows_of, write_cdm

HEADER = "person_id,drug_concept_id,drug_era_start_date,drug_era_end_date\n"
FIRST, SECOND = "1,7,2010-01-05,2010-01-20\n", "2,2000000,2010-01-25,2010-01-30\n"
CLEAN = HEADER + FIRST + SECOND
ERAS = [(1, 7, 4, 19), (2, 2000000, 24, 29)]


def write(folder, files):
    write_cdm(folder, observation_period="person | start | end\n1 | 0 | 99\n2 | 0 | 99")
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def eras(source, **keys):
    with opened(source, **keys) as cdm:
        cdm.drug_eras("eras")
        return rows_of(cdm, "eras")


def starts(folder, *dates, **keys):
    rows = "".join(f'1,{number + 1},"{start}",9999-12-31\n' for number, start in enumerate(dates))
    with opened(write(folder, {"drug_era.csv": HEADER + rows}), **keys) as cdm:
        cdm.drug_eras("eras")
        return [start for (start,) in cdm.db.execute("SELECT start_date FROM eras ORDER BY drug").fetchall()]


VARIANTS = {
    "upper case": {"DRUG_ERA.CSV": CLEAN.upper()},
    "numbered parts": {"drug_era_1.csv": HEADER + FIRST, "drug_era_2.csv": HEADER + SECOND, "drug_era_3.csv": ""},
    "a folder": {"drug_era/a.csv": HEADER + FIRST, "drug_era/b[1].csv": HEADER + SECOND, "drug_era/_SUCCESS": "x"},
    "gzip": {"drug_era.csv.gz": gzip.compress(CLEAN.encode())},
    "byte-order mark": {"drug_era.csv": "\ufeff" + CLEAN},
    "CRLF": {"drug_era.csv": CLEAN.replace("\n", "\r\n")},
    "mixed line ends": {"drug_era.csv": CLEAN.replace("\n", "\r\n", 2)},
    "tabs": {"drug_era.tsv": CLEAN.replace(",", "\t")},
    "pipes": {"drug_era.txt": CLEAN.replace(",", "|")},
    "semicolons and padding": {"drug_era.csv": CLEAN.replace(",", " ; ")},
    "joined end to end": {"drug_era.csv": HEADER + FIRST + HEADER + SECOND},
    "a title": {"drug_era.csv": "Eras, 2010\n\n" + CLEAN},
    "empty rows": {"drug_era.csv": HEADER + "\n" + FIRST + ",,,\n  \n" + SECOND + "\n"},
    "numbers from pandas and R": {"drug_era.csv": CLEAN.replace("1,7,", "1.0,7.0,").replace("2000000", "2e+06")},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(tmp_path, variant):
    assert eras(write(tmp_path, VARIANTS[variant])) == ERAS


def test_the_files_that_are_read_or_passed_over_are_noted(tmp_path):
    with opened(write(tmp_path, VARIANTS["numbered parts"] | {"drug_era_old.csv": CLEAN})) as cdm:
        cdm.drug_eras("eras")
        assert cdm.notes == [
            "Not read as part of drug_era, because of its name: drug_era_old.csv.",
            "drug_era is read from 3 files.",
        ]


def test_date_spellings(tmp_path):
    spellings = ["2009-07-05", "20090705", "05JUL2009", "5-Jul-2009", "2009/7/5", "2009-07-05T23:30:00-08:00"]
    spellings += ["2009-07-05 00:00:00.000", "05JUL2009:00:00:00", "July 5, 2009"]
    assert starts(tmp_path, *spellings, "1963-12-31T00:00:00Z", "2150-01-01") == [
        *[date(2009, 7, 5)] * len(spellings),
        date(1963, 12, 31),
        date(2150, 1, 1),
    ]


def test_the_column_settles_the_order_of_day_and_month_or_the_study_must(tmp_path):
    assert starts(tmp_path, "07/05/2009", "7/25/2009 12:00 AM")[0] == date(2009, 7, 5)
    assert starts(tmp_path, "07.05.2009", "25.07.2009")[0] == date(2009, 5, 7)
    assert starts(tmp_path, "07/05/2009", date_format="%d/%m/%Y") == [date(2009, 5, 7)]
    assert starts(tmp_path, "01/01/2009") == [date(2009, 1, 1)]
    assert starts(tmp_path, "05-JUL-09", date_format="%d-%b-%y") == [date(2009, 7, 5)]
    with pytest.raises(DataError, match=r"line 2, could have the day or the month first.*date_format"):
        starts(tmp_path, "07/05/2009")
    with pytest.raises(DataError, match="is not a date"):
        starts(tmp_path, "25/07/2009", "07/25/2009")


@pytest.mark.parametrize("cell", ["2009-02-30", "07/05/09", "40001", "200975", "soon"])
def test_a_cell_that_is_no_date_stops_with_its_place_but_not_its_text(tmp_path, cell):
    with pytest.raises(DataError, match=r"drug_era.csv, column drug_era_start_date, line 3, is not a date") as error:
        starts(tmp_path, "2009-07-05", cell)
    assert cell not in str(error.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"1,7.5,2010-01-05,2010-01-20\n", "column drug_concept_id, line 5, is not a whole number"),
        (b"Smith,7,2010-01-05,2010-01-20\n", "column person_id, line 5, is not a whole number"),
        (b"1,7,2010-01-05\n", "line 5, does not have as many cells"),
        (b"1,7,2010-01-05,2010-01-20,9\n", "line 5, does not have as many cells"),
        (b'1,"7,2010-01-05,2010-01-20\n', "line 5, has a quote"),
        (b"1,7\xe9,2010-01-05,2010-01-20\n", "line 5, is not UTF-8"),
    ],
)
def test_a_bad_row_stops_with_its_line(tmp_path, row, message):
    with pytest.raises(DataError, match=f"drug_era.csv, {message}") as error:
        eras(write(tmp_path, {"drug_era.csv": (CLEAN + "\n").encode() + row}))
    assert not any(text in str(error.value) for text in ("2010-01-05", "Smith"))


def test_a_bad_cell_in_a_column_that_is_not_read_does_no_harm(tmp_path):
    text = CLEAN.replace("\n", ",?\n").replace("?", "drug_source_concept_id", 1)
    assert eras(write(tmp_path, {"drug_era.csv": text, "visit_occurrence.csv": "junk"})) == ERAS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"drug_era.csv": CLEAN.replace("drug_concept_id", "drug")}, "has no column drug_concept_id"),
        ({"drug_era.csv": FIRST}, "no header row.*`columns`"),
        ({"drug_era.csv.gz": gzip.compress((CLEAN + FIRST * 99999).encode())[:-200]}, "drug_era.csv.gz.* damaged"),
        ({"drug_era.csv": CLEAN.encode("utf-16")}, "not UTF-8"),
        ({"drug_era.parquet": b"PAR1 cut short"}, "drug_era.parquet is damaged"),
        ({"drug_era.parquet": b"PAR1", "drug_era.csv": CLEAN}, "Keep one format"),
        ({"drug_era.csv": ""}, "no drug_exposure table"),
    ],
)
def test_an_unusable_table_is_named(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        eras(write(tmp_path, files))


def test_a_parquet_file_damaged_inside_is_named(tmp_path):
    file = write_cdm(tmp_path, "parquet", drug_era=CLEAN.replace(",", "|")) / "drug_era.parquet"
    file.write_bytes(b"PAR1" + b"\xff" * 40 + file.read_bytes()[44:])
    with pytest.raises(DataError, match=r"drug_era.parquet is damaged"):
        eras(tmp_path)


def test_the_study_names_the_columns_of_files_with_no_header(tmp_path):
    write(tmp_path, {"drug_era.csv": FIRST + SECOND, "headers/drug_era.csv": HEADER})
    names = HEADER.strip().split(",")
    assert eras(tmp_path, columns={"drug_era": names}) == eras(tmp_path, columns=tmp_path / "headers") == ERAS
    with pytest.raises(DataError, match="has 4 cells, but `columns` names 5"):
        eras(tmp_path, columns={"drug_era": ["drug_era_id", *names]})


@pytest.mark.parametrize("empty", ["", HEADER], ids=["zero bytes", "header only"])
def test_an_empty_table_gives_way(tmp_path, empty):
    write(tmp_path, {"drug_era.csv": empty, "death.csv": "", "drug_exposure.csv": CLEAN.replace("_era", "_exposure")})
    assert eras(tmp_path) == ERAS


def test_an_athena_vocabulary_in_another_folder(tmp_path):
    names = ['"Light-for-dates" baby', 'Needle 5"', "Plain, with a comma"]
    rows = "".join(f"{number}\t{name}\tSNOMED\tFinding\n" for number, name in enumerate(names))
    write(tmp_path, {"athena/CONCEPT.csv": "concept_id\tconcept_name\tvocabulary_id\tconcept_class_id\n" + rows})
    with opened(tmp_path, vocabulary=str(tmp_path / "athena")) as cdm:
        assert cdm.concept_names(range(3)) == dict(enumerate(names))
        with pytest.raises(DataError, match="athena has no concept_ancestor table"):
            cdm.ingredients({"set": [CodeSet(concepts=1)]})


@pytest.mark.parametrize("form", ["csv", "parquet", "duckdb"])
@pytest.mark.parametrize(
    "ids", [[-5, 9, 10, 2**53, 2**53 + 1], ["007", "10", "7", "9", "A1"], ["1" * 25, "1" * 24 + "2"]]
)
def test_ids_are_kept_exactly_and_ordered_alike(tmp_path, form, ids):
    source = write_cdm(
        tmp_path / "cdm",
        form,
        observation_period=[{"person": one, "start": 0, "end": 9} for one in reversed(ids)],
        condition_occurrence=[{"person": ids[1], "start": 1, "concept": 1}],
    )
    with opened(source) as cdm:
        cdm.records("found", {"set": [CodeSet(concepts=1)]}, "condition")
        cdm.periods("everyone")
        cdm.periods("cases", "found")
        assert [row[0] for row in rows_of(cdm, "everyone")] == ids
        assert rows_of(cdm, "cases") == [(ids[1], 0, 9)]


def test_parquet_columns_of_other_types(tmp_path):
    duckdb.sql("""
        SELECT '1' AS "PERSON_ID", 7.0::DOUBLE AS drug_concept_id, 20100105 AS drug_era_start_date,
            TIMESTAMPTZ '2010-01-20 00:00:00+00' AS drug_era_end_date
    """).write_parquet(str(write(tmp_path, {}) / "drug_era.parquet"))
    assert eras(tmp_path) == ERAS[:1]


def test_a_duckdb_file_is_only_read_and_its_schemas_can_be_chosen(tmp_path):
    file = write_cdm(
        tmp_path / "it's.duckdb", "duckdb", person="person | year\n1 | 1950", drug_era=CLEAN.replace(",", "|")
    )
    with duckdb.connect(file) as db:
        db.execute("CREATE SCHEMA b; CREATE VIEW b.PERSON AS FROM main.person")
        db.execute("CREATE TABLE b.DRUG_ERA AS FROM drug_era WHERE person_id = 1")
    before = file.read_bytes()
    assert eras(file, schemas={"cdm": "B"}) == ERAS[:1]
    with pytest.raises(DataError, match="a CDM in each of b, main"):
        eras(file)
    with pytest.raises(DataError, match="no schema c"):
        eras(file, schemas={"cdm": "c"})
    assert file.read_bytes() == before


def test_a_source_that_is_no_cdm(tmp_path):
    with pytest.raises(DataError, match="There is no folder or file"):
        eras(tmp_path / "nowhere")
    with pytest.raises(DataError, match="name the folder"):
        eras(write(tmp_path, {}) / "person.csv")


def test_a_text_file_is_parsed_once_for_a_scratch_folder_until_it_changes(tmp_path):
    folder, scratch = write(tmp_path / "cdm", {"drug_era.csv": CLEAN}), tmp_path / "scratch"

    def read():
        with open_cdm(Database(source=str(folder)), Resources(), scratch) as cdm:
            cdm.drug_eras("eras")
            return rows_of(cdm, "eras"), {file: file.stat().st_mtime_ns for file in scratch.glob("*.parquet")}

    first = read()
    assert first[1]
    assert read() == first
    (folder / "drug_era.csv").write_text(HEADER + FIRST)
    assert read()[0] == ERAS[:1]
