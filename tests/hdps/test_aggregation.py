import pytest

from support.cdm import write_cdm
from support.cli import run_study

CCS = """\
'ICD-9-CM CODE','CCS LVL 1','CCS LVL 1 LABEL','CCS LVL 2','CCS LVL 2 LABEL','CCS LVL 3','CCS LVL 3 LABEL','CCS LVL 4','CCS LVL 4 LABEL'
'53011','9',"Gut",'9.4',"Upper gut",'9.4.1',"Gullet; sore [1.]",'9.4.1.1',"Reflux"
'53081','9',"Gut",'9.4',"Upper gut",'9.4.1',"Gullet; sore [1.]",' '," "
'042  ','1',"Germs",'1.3',"Viruses",' '," ",' '," "
"""  # noqa: E501
STUDY = """
design: hdps
cdm: cdm
min_cell_count: 0
treatment: {concepts: [1]}
comparator: {concepts: [2]}
outcome: {codes: [X1]}
selection: {min_patients: 1}
strategies: [expert]
adjustments: [weighting]
aggregation:
  ccs_file: ccs.csv
"""


@pytest.fixture
def folder(tmp_path):
    """Person 1 has two oesophageal codes on one day, and person 2 has them on two days."""
    (tmp_path / "ccs.csv").write_text(CCS)
    write_cdm(
        tmp_path / "cdm",
        observation_period=[{"person": n, "start": 0, "end": 400} for n in range(1, 7)],
        drug_exposure=[{"person": n, "start": 200, "concept": 1 + n % 2} for n in range(1, 7)]
        + [{"person": n, "start": 100, "concept": 10 + n} for n in (1, 2, 3)],
        condition_occurrence="""
            person | start | code   | concept
            1      | 100   | 530.11 | 0
            1      | 100   | 530.81 | 0
            2      | 100   | 530.11 | 0
            2      | 101   | 530.81 | 0
            3      | 100   | 042    | 0
            4      | 100   | V70.0  | 0
            1      | 201   | X1     | 0
            4      | 201   | X1     | 0
        """,
        concept="""
            concept | name     | vocabulary_id | concept_class_id | concept_code
            11      | aspirin  | RxNorm        | Ingredient       | a
            12      | warfarin | RxNorm        | Ingredient       | b
            13      | novel    | RxNorm        | Ingredient       | c
            21      | Blood    | ATC           | ATC 1st          | B
            22      | Nerves   | ATC           | ATC 1st          | N
        """,
        concept_ancestor=[{"ancestor": a, "descendant": d} for a, d in ((21, 11), (22, 11), (21, 12))],
    )
    return tmp_path


def counted(run, scenario, dimension):
    return {
        (row["code"], row["min_count"]): row["patients"]
        for row in run.table("covariates")
        if (row["scenario"], row["dimension"]) == (scenario, dimension)
    }


def test_scenarios_group_codes_and_count_a_group_once_a_day(folder):
    (folder / "map.csv").write_text("ICD;Group\n530.11;Gut\nv70.0;gut\n")
    scenarios = "{cut: {diagnoses: icd3}, fine: {diagnoses: ccs4}, wide: {diagnoses: ccs1, drugs: atc1}"
    run = run_study(folder, f"{STUDY}  scenarios: {scenarios}, own: {{diagnoses: {{map: map.csv}}}}}}")
    diagnoses = {name: counted(run, name, "outpatient_diagnoses") for name in ("cut", "fine", "wide", "own")}
    assert diagnoses == {
        "cut": {("530", 1): 2, ("530", 2): 1, ("042", 1): 1, ("V70", 1): 1},
        "fine": {("9.4.1.1", 1): 2, ("9.4.1", 1): 2, ("1.3", 1): 1, ("V700", 1): 1},
        "wide": {("9", 1): 2, ("9", 2): 1, ("1", 1): 1, ("V700", 1): 1},
        "own": {("Gut", 1): 3, ("53081", 1): 2, ("042", 1): 1},
    }
    assert counted(run, "wide", "drugs") == {("B", 1): 2, ("N", 1): 1, ("13", 1): 1}
    (atc,) = (row for row in run.table("aggregation") if row["grouping"] == "atc1")
    assert (atc["unmapped_share"], atc["codes_in_several"], atc["most_groups"]) == pytest.approx((1 / 3, 1, 2))


def test_a_code_is_traced_up_every_level(folder):
    run = run_study(folder, STUDY + "  trace: [530.11, Warfarin, 999]")
    assert [(row["grouping"], row["label"], row["patients"]) for row in run.table("trace")] == [
        ("none", "53011", 2),
        ("icd4", "5301", 2),
        ("icd3", "530", 2),
        ("ccs4", "Reflux", 2),
        ("ccs3", "Gullet; sore [1.]", 2),
        ("ccs2", "Upper gut", 2),
        ("ccs1", "Gut", 2),
        ("none", "warfarin", 1),
        ("atc1", "Blood", 2),
    ]
    assert run.table("trace")[0]["outcome_rr"] == 2
    assert "nobody has 999" in run.stdout


def test_a_map_that_fits_no_code_stops_the_run_and_a_changed_map_is_read_again(folder):
    study = STUDY + "  drugs: {map: map.csv}"
    (folder / "map.csv").write_text("drug,class\nWarfarin,thinner\n11,thinner\n")
    assert counted(run_study(folder, study), "main", "drugs") == {("thinner", 1): 2, ("13", 1): 1}
    (folder / "map.csv").write_text("drug,class\nunknown,thinner\n")
    assert "map.csv of the scenario main has none" in run_study(folder, study, expect=3).stderr
