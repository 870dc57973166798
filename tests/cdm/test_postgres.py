"""Against a real server."""

import pytest

from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.settings import Cover
from rxvigil.pipelines.errors import DataError
from support.cdm import opened, rows_of, write_cdm
from support.postgres import running_server

TABLES = {
    "observation_period": "person | start | end\n9 | 0 | 500\n10 | 0 | 500\n11 | 0 | 500",
    "death": "person | date\n10 | 400",
    "payer_plan_period": "person | start | end | plan\n9 | 5 | 600 | D\n10 | 0 | 600 | D",
    "visit_occurrence": "person | visit | concept | start | end\n9 | 1 | 9201 | 10 | 12",
    "condition_occurrence": """
        person | concept | start | code  | visit
        9      | 102     | 10    | 531.4 | 1
        10     | 0       | 20    | O'42  |
        11     | 7       | 30    | 401   |
    """,
    "drug_exposure": """
        person | concept | start | supply | quantity
        9      | 12      | 0     | 30     | 60
        10     | 21      | 5     |        | 60
        11     | 11      | 9     | 10     | 60
    """,
    "cohort": "person | concept | start | end\n9 | 5 | 50 | 60",
}


@pytest.fixture(scope="module")
def server():
    with running_server() as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory, vocabulary):
    return write_cdm(tmp_path_factory.mktemp("cdm"), "parquet", **TABLES, **vocabulary)


@pytest.fixture
def keys(server, folder, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", server.password)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    return server.load(tmp_path.name.lower(), folder)


def alter(server, keys, *statements):
    server.run(keys["source"].rpartition("/")[2], *statements)


def study(**keys):
    with opened(**keys) as cdm:
        outcome = [CodeSet(concepts="BLEEDING", settings="inpatient"), CodeSet(codes="o'4*")]
        cdm.records("cases", {"bleed": outcome}, "condition")
        cdm.periods("periods", "cases", Cover(plans="d"))
        cdm.persons("persons", "cases")
        cdm.drug_eras("eras", "cases")
        cdm.exposure_eras("exposures", {"a": [CodeSet(concepts="aspirin")], "b": [CodeSet(cohort=5)]}, "cases")
        cdm.coded_records("codes", "condition", "cases")
        cdm.hospital_stays("stays", "cases")
        tables = ["cases", "periods", "persons", "eras", "exposures", "codes", "stays"]
        return [rows_of(cdm, table) for table in tables], cdm.quality, cdm.notes, cdm.population_size()


def test_the_answers_are_those_from_files(keys, folder):
    answers = study(**keys)
    assert all(answers[0])
    assert answers == study(source=folder)


def test_so_they_are_whatever_the_column_types(server, keys, folder):
    alter(
        server,
        keys,
        "ALTER TABLE claims.person ALTER person_id TYPE varchar(20)",
        "ALTER TABLE claims.drug_exposure ALTER person_id TYPE numeric(20, 2), ALTER drug_concept_id TYPE numeric(10)",
        "ALTER TABLE claims.drug_exposure ALTER drug_exposure_start_date TYPE timestamp",
        "ALTER TABLE claims.death ALTER death_date TYPE text",
        "ALTER TABLE claims.condition_occurrence ALTER condition_source_value TYPE char(10)",
        'ALTER TABLE claims.condition_occurrence RENAME person_id TO "PERSON_ID"',
        'ALTER TABLE claims.condition_occurrence RENAME TO "CONDITION_OCCURRENCE"',
        "UPDATE claims.payer_plan_period SET payer_plan_period_end_date = 'infinity'",
    )
    assert study(**keys) == study(source=folder)


def test_only_the_needed_columns_and_people_are_fetched(keys):
    with opened(**keys) as cdm:
        cdm.db.execute("CREATE TABLE people AS SELECT 10::BIGINT AS person_id")
        cdm.drug_eras("eras", "people")
        fetched = cdm.db.table("cdm_fetched_drug_exposure")
        assert set(fetched.columns) == {"person_id", "drug_concept_id", "drug_exposure_start_date", "days_supply"}
        assert fetched.select("person_id").fetchall() == [(10,)]
        cdm.db.execute("DELETE FROM people")
        cdm.drug_eras("eras", "people")
        assert rows_of(cdm, "eras") == []


def test_the_session_cannot_write_even_as_the_owner(server, keys):
    alter(
        server,
        keys,
        "CREATE SEQUENCE claims.counter",
        "CREATE VIEW claims.drug_era AS SELECT nextval('claims.counter') AS person_id",
    )
    owner = keys | {"source": keys["source"].replace("reader", "owner")}
    with opened(**owner) as cdm, pytest.raises(DataError, match="25006"):
        cdm.drug_eras("eras")


def test_a_run_sees_one_snapshot(server, keys):
    with opened(**keys) as cdm:
        alter(server, keys, "DELETE FROM claims.person")
        assert cdm.population_size() == 3


def test_the_password_may_be_in_pgpass(server, keys, monkeypatch, tmp_path):
    monkeypatch.delenv("PGPASSWORD")
    (tmp_path / "pgpass").write_text(f"127.0.0.1:{server.port}:*:reader:{server.password}\n")
    (tmp_path / "pgpass").chmod(0o600)
    with opened(**keys) as cdm:
        assert cdm.population_size() == 3


def test_a_wrong_password_is_not_repeated(keys, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    with pytest.raises(DataError, match=r"authentication failed.*PGPASSWORD") as error:
        study(**keys)
    assert "s3cret" not in str(error.value)


def test_failures_are_named_without_the_servers_words(server, keys):
    with pytest.raises(DataError, match="no schema nowhere"):
        study(**keys | {"schemas": {"cdm": "nowhere"}})
    alter(server, keys, "REVOKE SELECT ON claims.death FROM reader")
    with pytest.raises(DataError, match=r"claims.death .* may not read it"):
        study(**keys)
    alter(
        server,
        keys,
        "DROP TABLE claims.death",
        """CREATE VIEW claims.death AS
            SELECT person_id, condition_source_value::date AS death_date FROM claims.condition_occurrence""",
        "GRANT SELECT ON claims.death TO reader",
    )
    with pytest.raises(DataError, match=r"claims.death .* see the server's log") as error:
        study(**keys)
    assert "531.4" not in str(error.value)
