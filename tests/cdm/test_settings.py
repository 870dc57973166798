import os
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from rxvigil.pipelines.cdm.code_set import CodeSets
from rxvigil.pipelines.cdm.settings import Database, Databases, fingerprint
from support.cdm import write_cdm

URL = "postgresql://me@127.0.0.1:5432/claims"


def databases(given):
    return TypeAdapter(Databases).validate_python(given, context={"folder": Path("/studies")})


def test_one_database_is_main_and_paths_are_beside_the_study():
    assert databases("../x")["main"].source == "/x"
    assert databases({"source": "x", "date_format": "%d/%m/%Y"})["main"].date_format == "%d/%m/%Y"
    several = databases({"a": "x", "b": {"source": URL, "vocabulary": "athena"}})
    assert (several["a"].source, several["b"].source, several["b"].vocabulary) == ("/studies/x", URL, "/studies/athena")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pooled": "x"}, "call this one something else"),
        ({"a": "x", "b": "./x/"}, "a and b have the same source"),
        ({"a/b": "x"}, "a database's name"),
        ({}, "name a folder"),
        ("mysql://127.0.0.1/claims", "a source is a folder"),
        ({"source": "x", "date_format": "DD/MM/YYYY"}, "%d/%m/%Y"),
        ({"source": "x", "dateformat": "%d/%m/%Y"}, "the nearest is 'date_format'"),
    ],
)
def test_wrong_databases(given, message):
    with pytest.raises(ValidationError, match=message):
        databases(given)


@pytest.mark.parametrize(
    "url",
    [
        URL.replace("me@", "me:s3cret@"),
        URL.replace("me@", "me:s3cret/#@"),
        URL.replace("me@", "me@127.0.0.1:s3cret@"),
        *(f"{URL}?{key}=s3cret" for key in ("password", "pwd", "PassWd", "sslpassword", "p%77d")),
    ],
)
def test_a_password_in_a_url_is_refused_without_repeating_it(url):
    with pytest.raises(ValidationError, match="PGPASSWORD") as error:
        Database(source=url)
    assert "s3cret" not in str(error.value)


def test_code_sets_take_one_or_a_list_and_keep_codes_as_typed():
    read = TypeAdapter(CodeSets).validate_python
    assert read({"concepts": ["192671", "warfarin"], "codes": "042"}) == read(
        [{"concepts": [192671, "warfarin"], "codes": ["042"]}]
    )
    assert read({"concepts": "192671"})[0].concepts == (192671,)
    for wrong in ([], {}, {"codes": "5*1"}, {"codes": "*"}, {"cohort": 1, "codes": "531"}):
        with pytest.raises(ValidationError):
            read(wrong)


def test_a_fingerprint_follows_the_tables_alone(tmp_path):
    database = Database(source=str(write_cdm(tmp_path, "parquet", person="person | year\n1 | 1950")))
    before, status = fingerprint(database), (tmp_path / "person.parquet").stat()
    (tmp_path / "notes.txt").write_text("no table")
    assert fingerprint(database) == before
    write_cdm(tmp_path, "parquet", person="person | year\n1 | 1951")
    os.utime(tmp_path / "person.parquet", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(database) != before


def test_a_server_has_a_fingerprint_only_with_a_data_version():
    assert fingerprint(Database(source=URL)) is None
    assert fingerprint(Database(source=URL, data_version="May")) != fingerprint(
        Database(source=URL, data_version="June")
    )
