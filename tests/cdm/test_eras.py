import pytest

from rxvigil.pipelines.cdm.code_set import CodeSet
from support.cdm import opened, rows_of, write_cdm

OBSERVED = "person | start | end\n1 | 0 | 999"
FILLS = """
    person | concept | start | end | supply | code
    1      | 21      | 0     |     | 10     | 0021
    1      | 22      | 20    |     | 10     | 0022
    1      | 12      | 200   |     | 10     | 0012
    1      | 30      | 300   |     |        |
    1      | 0       | 400   |     | 10     | 0099
    1      | 0       | 420   |     | 10     | 0098
"""
ERAS = "person | concept | start | end\n1 | 2 | 0 | 29\n1 | 2 | 200 | 209\n1 | 1 | 200 | 209"


def drug_eras(folder, only=None, **tables):
    with opened(write_cdm(folder, observation_period=OBSERVED, **tables)) as cdm:
        cdm.drug_eras("eras", only=only)
        return [row[1:] for row in rows_of(cdm, "eras")], {what: n for (_, what), n in cdm.quality.items()}, cdm.notes


def test_the_last_exposed_day(tmp_path):
    fills = """
        person | concept | start | end | supply
        1      | 1       | 0     |     | 30
        1      | 2       | 0     | 0   | 30
        1      | 3       | 0     | 9   | 30
        1      | 4       | 0     |     | 1
        1      | 5       | 0     |     |
        1      | 6       | 0     | 9   | -5
        1      | 7       | 9     | 0   | 30
        1      | 0       | 0     |     | 30
    """
    eras, counts, notes = drug_eras(tmp_path, drug_exposure=fills, drug_era=[])
    assert eras == [(1, 0, 29), (2, 0, 29), (3, 0, 9), (4, 0, 0), (5, 0, 0)]
    assert counts == {
        "rows with a negative supply, dropped": 1,
        "rows that end before they start, dropped": 1,
        "rows with concept 0, left out of the drug eras": 1,
    }
    assert "drug_era is missing or empty, so eras are built from drug_exposure." in notes


def test_a_fill_joins_an_era_at_most_30_days_after_its_latest_end(tmp_path):
    fills = """
        person | concept | start | end
        1      | 1       | 0     | 100
        1      | 1       | 5     | 6
        1      | 1       | 130   | 140
        1      | 1       | 171   | 180
    """
    assert drug_eras(tmp_path, drug_exposure=fills)[0] == [(1, 0, 140), (1, 171, 180)]


def test_products_roll_up_to_ingredients_and_a_vaccine_stands_for_itself(tmp_path, vocabulary):
    eras, _, _ = drug_eras(tmp_path, drug_exposure=FILLS, **vocabulary)
    assert eras == [(1, 200, 209), (2, 0, 29), (2, 200, 209), (30, 300, 300)]


def test_of_two_copies_of_v4_eras_the_30_day_one_is_used(tmp_path):
    given = """
        person | concept | start | end | type
        1      | 1       | 0     | 9   | 38000181
        1      | 1       | 20    | 29  | 38000181
        1      | 1       | 0     | 29  | 38000182
        1      | 1       | 0     | 29  | 38000182
    """
    eras, counts, _ = drug_eras(tmp_path / "both", drug_era=given)
    assert eras == [(1, 0, 29)]
    assert sorted(counts.values()) == [1, 2]
    eras, _, notes = drug_eras(tmp_path / "one", drug_era=given.rsplit("\n", 3)[0])
    assert eras == [(1, 0, 9), (1, 20, 29)]
    assert "no persistence window" in notes[0]


def test_an_era_across_a_gap_adds_no_observation(tmp_path):
    periods, eras = "person | start | end\n1 | 0 | 9\n1 | 20 | 29", "person | concept | start | end\n1 | 1 | 5 | 25"
    with opened(write_cdm(tmp_path, observation_period=periods, drug_era=eras)) as cdm:
        cdm.periods("periods")
        cdm.drug_eras("eras")
        assert rows_of(cdm, "periods") == [(1, 0, 9), (1, 20, 29)]
        assert rows_of(cdm, "eras") == [(1, 1, 5, 25)]


@pytest.mark.parametrize("given", [{"drug_era": ERAS}, {}], ids=["given eras", "built eras"])
def test_chosen_drugs(tmp_path, vocabulary, given):
    only = [CodeSet(concepts=["warfarin", "aspirin cream"])]
    assert drug_eras(tmp_path, only, drug_exposure=FILLS, **given, **vocabulary)[0] == [(1, 200, 209), (2, 20, 29)]


@pytest.mark.parametrize("given", [{"drug_era": ERAS}, {}], ids=["given eras", "built eras"])
def test_named_exposures(tmp_path, vocabulary, given):
    sets = {
        "aspirin": {"concepts": "aspirin"},
        "by code": {"codes": "009*"},
        "cohort": {"cohort": 5},
        "oral only": {"concepts": "aspirin tablet"},
        "procedure": {"concepts": "endoscopy"},
        "vaccine": {"concepts": 30},
    }
    tables = {
        "drug_exposure": FILLS,
        "cohort": "person | concept | start | end\n1 | 5 | 50 | 60\n1 | 5 | 70 | 80",
        "procedure_occurrence": "person | concept | date\n1 | 200 | 90",
    }
    with opened(write_cdm(tmp_path, observation_period=OBSERVED, **tables, **given, **vocabulary)) as cdm:
        cdm.exposure_eras("eras", {name: [CodeSet(**keys)] for name, keys in sets.items()})
        assert [(name, *span) for name, _, *span in rows_of(cdm, "eras")] == [
            ("aspirin", 0, 29),
            ("aspirin", 200, 209),
            ("by code", 400, 429),
            ("cohort", 50, 60),
            ("cohort", 70, 80),
            ("oral only", 0, 9),
            ("procedure", 90, 90),
            ("vaccine", 300, 300),
        ]


def test_given_eras_are_not_joined_and_stand_for_fills_where_there_are_none(tmp_path):
    doses = "person | concept | start | end\n1 | 1 | 0 | 0\n1 | 1 | 28 | 28"
    with opened(write_cdm(tmp_path, observation_period=OBSERVED, drug_era=doses)) as cdm:
        cdm.exposure_eras("eras", {"dose": [CodeSet(concepts=1)]})
        cdm.records("fills", {"dose": [CodeSet(concepts=1)]}, "drug")
        assert rows_of(cdm, "eras") == rows_of(cdm, "fills") == [("dose", 1, 0, 0), ("dose", 1, 28, 28)]
