import pytest

from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.errors import DataError, StudyError
from support.cdm import opened, rows_of, write_cdm

OBSERVED = "person | start | end\n1 | 0 | 999\n2 | 0 | 999"
CONDITIONS = """
    condition_occurrence_id | person | start | end | concept | code    | source_concept | visit | type
    1                       | 1      | 1     |     | 100     | 578.0   |                | 1     |
    1                       | 1      | 2     |     | 102     | 531.40  |                | 2     |
    1                       | 1      | 2     |     | 102     | 531.40  |                | 2     |
    2                       | 1      | 3     |     | 0       | 042     |                | 3     |
    3                       | 1      | 4     |     | 7       | v45.1   |                |       | 38000200
    4                       | 1      | 5     |     | 8       | GI bleed| 109            |       |
    5                       | 2      | 6     |     | 9       | 42      |                | 1     |
    6                       | 1      | 8     | 7   | 100     |         |                |       |
    7                       | 1      |       |     | 100     |         |                |       |
"""
VISITS = "person | visit | concept | start\n1 | 1 | 9201 | 1\n1 | 2 | 9203 | 2\n1 | 3 | 9202 | 3"


@pytest.fixture(scope="module", params=["csv", "parquet", "duckdb"])
def shared_cdm(request, tmp_path_factory, vocabulary):
    source = write_cdm(
        tmp_path_factory.mktemp("cdm") / "data",
        request.param,
        observation_period=OBSERVED,
        condition_occurrence=CONDITIONS,
        visit_occurrence=VISITS,
        procedure_occurrence="person | date | concept | code\n1 | 20 | 200 | 44.43",
        cohort="person | concept | start | end\n1 | 12 | 30 | 40\n1 | 13 | 50 | 60",
        **vocabulary,
    )
    with opened(source) as cdm:
        yield cdm


@pytest.fixture
def cdm(shared_cdm):
    shared_cdm.quality.clear()
    shared_cdm.notes.clear()
    return shared_cdm


def days(cdm, *parts, people=None):
    cdm.records("found", {"set": [CodeSet(**part) for part in parts]}, "condition", people)
    return sorted(start for _, _, start, _ in rows_of(cdm, "found"))


def test_every_way_of_selecting_in_one_call(cdm):
    cases = {
        "descendants": ({"concepts": 100}, [1, 2]),
        "name": ({"concepts": "GASTRIC bleeding"}, [2]),
        "concept 0": ({"concepts": 0}, []),
        "leading zero": ({"codes": "042"}, [3]),
        "dots and case": ({"codes": ["5780", "V451"]}, [1, 4]),
        "prefix": ({"codes": "531*"}, [2]),
        "no prefix": ({"codes": "531"}, []),
        "code of the source concept": ({"codes": "K92*"}, [5]),
        "source concept": ({"concepts": 109}, [5]),
        "own domain": ({"concepts": "endoscopy"}, [20]),
        "stated domain": ({"codes": "4443", "domain": "procedure"}, [20]),
        "cohort": ({"cohort": 12}, [30]),
        "inpatient": ({"codes": ["5*", "0*", "V*", "42"], "settings": "inpatient"}, [1, 4]),
        "not inpatient": ({"codes": ["5*", "0*", "V*", "42"], "settings": ["emergency", "outpatient"]}, [2, 3, 6]),
    }
    cdm.records("found", {name: [CodeSet(**keys)] for name, (keys, _) in cases.items()}, "condition")
    rows = rows_of(cdm, "found")
    assert {name: [row[2] for row in rows if row[0] == name] for name in cases} == {
        name: expected for name, (_, expected) in cases.items()
    }


def test_a_list_is_a_union(cdm):
    assert days(cdm, {"concepts": 100}, {"codes": "578*"}, {"concepts": 200}) == [1, 2, 20]


def test_repeats_count_once_and_unusable_rows_are_counted(cdm):
    assert days(cdm, {"concepts": 100, "codes": "042"}) == [1, 2, 3]
    assert {finding: count for (_, finding), count in cdm.quality.items()} == {
        "rows that repeat another's person, code and dates, counted once": 1,
        "rows that end before they start, dropped": 1,
        "rows with a missing date, dropped": 1,
        "rows with concept 0, kept for their source code": 1,
    }


def test_only_what_matches_nothing_in_the_whole_database_is_noted(cdm):
    cdm.db.execute("CREATE OR REPLACE TABLE people AS SELECT 2 AS person_id")
    assert days(cdm, {"concepts": [100, 555], "codes": ["42", "042", "999*"]}, people="people") == [6]
    assert cdm.notes == [
        "set: concept 555 matches no record in condition_occurrence.",
        "set: code 999* matches no record in condition_occurrence.",
    ]


def test_an_unknown_name_suggests_near_ones(cdm):
    with pytest.raises(StudyError, match="named 'warfrin'; the nearest are 'warfarin'"):
        days(cdm, {"concepts": "warfrin"})


def test_names_and_codes_stay_text_in_sql(cdm):
    cdm.records('a "table"', {"it's; $x": [CodeSet(codes=["042", "'); --", "%*", "_42"])]}, "condition")
    assert rows_of(cdm, '"a ""table"""') == [("it's; $x", 1, 3, 3)]


def test_coded_records_use_the_concept_where_the_source_value_is_no_code(cdm):
    cdm.coded_records("codes", "condition")
    assert sorted(set(rows_of(cdm, "codes"))) == [
        (1, 1, "5780", 100, "inpatient"),
        (1, 2, "53140", 102, "emergency"),
        (1, 3, "042", 0, "outpatient"),
        (1, 4, "V451", 7, "inpatient"),
        (1, 5, "8", 8, "outpatient"),
        (2, 6, "42", 9, "outpatient"),
    ]


def test_a_missing_table_gives_no_codes_but_stops_a_code_set(cdm):
    cdm.coded_records("codes", "drug")
    assert rows_of(cdm, "codes") == []
    assert cdm.notes == ["Warning: drug_exposure is missing or empty, so it gives no codes."]
    with pytest.raises(DataError, match=r"no drug_exposure table.*drug_era"):
        days(cdm, {"concepts": "warfarin"})


def test_what_the_data_cannot_answer_stops(tmp_path):
    conditions = "person | start | concept\n1 | 1 | 100"
    with opened(write_cdm(tmp_path, observation_period=OBSERVED, condition_occurrence=conditions)) as cdm:
        assert days(cdm, {"concepts": 100}) == [1]
        assert cdm.notes == ["There is no concept_ancestor table, so each concept stands for itself alone."]
        with pytest.raises(DataError, match="asks for care settings"):
            days(cdm, {"concepts": 100, "settings": "outpatient"})
        with pytest.raises(DataError, match="no column condition_source_value"):
            days(cdm, {"codes": "578"})
        with pytest.raises(DataError, match="no concept table"):
            days(cdm, {"concepts": "bleeding"})


def test_cdm_v4_names(tmp_path):
    folder = write_cdm(
        tmp_path,
        observation_period=OBSERVED,
        concept="concept | name | vocabulary | concept_class\n200 | Endoscopy | 4 | CPT-4",
        procedure_occurrence="person | date | concept | visit\n1 | 1 | 200 | 7\n1 | 2 | 200 | 8",
        visit_occurrence="person | visit | start | place_of_service_concept_id\n1 | 7 | 1 | 8717\n1 | 8 | 2 | 8756",
        cohort="cohort_id | cohort_concept_id | person | start\n12 | 5 | 1 | 30\n5 | 12 | 1 | 40",
    )
    with opened(folder) as cdm:
        assert days(cdm, {"concepts": "endoscopy", "settings": "inpatient"}, {"cohort": 12}) == [1, 40]
