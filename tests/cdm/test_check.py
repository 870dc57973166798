from rxvigil.pipelines.cdm.check import check_tables
from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.settings import Database
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.masking import mask
from support.cdm import write_cdm


def test_check_shows_the_version_the_matches_the_plans_and_the_quality(tmp_path, vocabulary):
    conditions = """
        person | concept | start | code
        1      | 101     | 1     | 531.0
        1      | 101     | 1     | 531.0
        1      | 102     | 2     | 531.4
        1      | 0       | 400   | 042
        1      | 7       |       |
    """
    folder = write_cdm(
        tmp_path / "cdm",
        observation_period="person | start | end\n1 | 0 | 364",
        condition_occurrence=conditions,
        drug_era="person | concept | start | end\n1 | 1 | 0 | 9",
        payer_plan_period="person | start | end | payer | plan\n1 | 0 | 9 | Medicare | PART D",
        cdm_source="version\nv5.3.1",
        **vocabulary,
    )
    tables = check_tables(
        {"main": Database(source=str(folder))},
        Resources(),
        tmp_path / "scratch",
        records={"bleed": [CodeSet(concepts=100, codes="5314*")], "nothing": [CodeSet(codes="999")]},
        exposures={"drug": [CodeSet(concepts="warfarin")]},
    )
    assert {table.name: [tuple(row.values())[1:6] for row in table.rows.to_pylist()] for table in tables} == {
        "databases": [("5.3.1", 1, 1)],
        "code_sets": [
            ("bleed", "all", "", 2, 1),
            ("bleed", "concept 100 (Bleeding)", "101 Gastric bleeding", 1, 1),
            ("bleed", "concept 100 (Bleeding)", "102 Bleeding ulcer", 1, 1),
            ("bleed", "code 5314*", "531.4 Bleeding ulcer", 1, 1),
            ("nothing", "all", "", 0, 0),
            ("nothing", "code 999", "", 0, 0),
            ("drug", "all", "", 1, 1),
            ("drug", "concept 1 (warfarin)", "1 warfarin", 1, 1),
        ],
        "plan_cover": [("Medicare", "PART D", 1, 1)],
        "data_quality": [
            ("condition_occurrence", "rows that repeat another's person, code and dates, counted once", 1),
            ("condition_occurrence", "rows that start outside observation", 1),
            ("condition_occurrence", "rows with a missing date, dropped", 1),
            ("condition_occurrence", "rows with concept 0", 1),
        ],
        "notes": [
            ("nothing: code 999 matches no record in condition_occurrence.",),
            ("Warning: nothing matches no record at all. Correct its codes, or remove it.",),
        ],
    }


def test_a_small_count_cannot_be_had_from_sets_that_overlap(tmp_path):
    conditions = [{"person": n, "concept": 0, "start": 1, "code": "A1" if n < 2 else "B1"} for n in range(22)]
    periods = [{"person": n, "start": 0, "end": 9} for n in range(22)]
    folder = write_cdm(tmp_path / "cdm", observation_period=periods, condition_occurrence=conditions)
    sets = {"both": [CodeSet(codes=["A1", "B1"])], "common": [CodeSet(codes="B1")]}
    tables = check_tables(
        {"main": Database(source=str(folder))}, Resources(), tmp_path / "s", records=sets, exposures={}
    )
    shown = mask(next(table for table in tables if table.name == "code_sets"), 5).to_pydict()
    assert shown["records"] == shown["persons"] == [None, None, 20, 20, 20]
