import numpy as np
import pytest

from support.cli import contents, run_study

STUDY = """
design: hdps
tables:
  patients: {path: patients.csv, id: id, treatment: drug, outcome: bled, demographics: [weight, sex]}
  dimensions:
    diagnoses: {path: codes.csv, id: id, code: icd}
selection: {min_patients: 5, path: false}
strategies: [automated]
"""


def clean():
    rng = np.random.default_rng(1)
    patients = [
        [n, rng.integers(2), rng.integers(2), rng.integers(500, 999) / 10, rng.choice(["F", "M"])]
        for n in range(1, 201)
    ]
    codes = [[rng.integers(1, 201), f"K2{rng.integers(4)}.1"] for _ in range(900)]
    return [["id", "drug", "bled", "weight", "sex"], *patients], [["id", "icd"], *codes]


def run(folder, patients, codes, separator=",", keys="", **options):
    folder.mkdir(exist_ok=True)
    for name, rows in (("patients", patients), ("codes", codes)):
        (folder / f"{name}.csv").write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return run_study(folder, STUDY + keys, **options)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return run(tmp_path_factory.mktemp("clean"), *clean())


def test_every_row_of_a_dimension_counts(reference):
    counts = np.bincount([person for person, code in clean()[1][1:] if code == "K20.1"])
    rows = [row for row in reference.table("covariates") if row["code"] == "K201"]
    assert len(rows) > 1
    assert [row["patients"] for row in rows] == [(counts >= row["min_count"]).sum() for row in rows]


def test_the_way_a_spreadsheet_saves_them_changes_nothing(tmp_path, reference):
    (header, *patients), (code_header, *codes) = clean()
    patients = [
        [n, ["No", "YES"][drug], f"{bled},0", str(weight).replace(".", ","), f"{sex.lower()}." if n % 2 else sex]
        for n, drug, bled, weight, sex in reversed(patients)
    ]
    patients = [[name.upper() for name in header], *patients, patients[0], [""] * 5]
    codes = [code_header, *([f"{n}.0", code.lower().replace(".", "")] for n, code in reversed(codes)), [999, "K20"]]
    found = run(tmp_path, patients, codes, ";")
    for table in ("estimates", "covariates", "table1"):
        assert found.csv(table) == reference.csv(table)
    assert ("diagnoses", "rows of no patient, dropped") in [
        (r["table"], r["finding"]) for r in found.table("data_quality")
    ]


def test_a_number_with_gaps_stays_a_number(tmp_path):
    patients, codes = clean()
    for row in patients[1:21]:
        row[3] = "NA"
    weight = [row for row in run(tmp_path, patients, codes).table("table1") if row["covariate"] == "weight"]
    assert [(row["level"], row["continuous"]) for row in weight[:2]] == [("", True), ("missing", False)]


def test_the_units_of_a_number_change_nothing(tmp_path, reference):
    patients, codes = clean()
    for row in patients[1:]:
        row[3] = 1e9 + round(10 * row[3])
    ratios = [[row["rr"] for row in each.table("estimates")] for each in (run(tmp_path, patients, codes), reference)]
    assert ratios[0] == pytest.approx(ratios[1])


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (0, "", "column id, line 8: the id is missing"),
        (0, "3", "another row has this id"),
        (1, "2", "column drug, line 8: the cell should be 1 or 0"),
        (1, "NaN", "column drug, line 8: the cell should be 1 or 0"),
        (0, "NA", "column id, line 8: the id is missing"),
        (2, "", "column bled, line 8: the cell should be 1 or 0"),
        (3, "seventy", "column weight, line 8: the cell is no plain number"),
        (3, '"1,200"', "column weight, line 8: the cell is no plain number"),
    ],
)
def test_a_cell_that_cannot_be_used_is_named_by_its_place(tmp_path, column, cell, message):
    patients, codes = clean()
    patients[7][column] = cell
    assert message in " ".join(run(tmp_path, patients, codes, expect=3).stderr.split())


def test_ids_that_join_to_no_patient_stop_the_run(tmp_path):
    assert "Write the ids alike" in run(tmp_path, clean()[0], [["id", "icd"], ["P1", "K20"]], expect=3).stderr


def test_an_empty_dimension_and_check_both_work(tmp_path):
    tables = clean()[0], [["id", "icd"]]
    assert "No code could be selected" in run(tmp_path, *tables).stderr
    assert "comparator" in run(tmp_path, *tables, command="check").stdout


def test_arms_that_a_covariate_wholly_separates_are_not_compared(tmp_path):
    patients, codes = clean()
    for row in patients[1:]:
        row[4] = "FM"[row[1]]
    found = run(tmp_path, patients, codes, expect=4)
    assert [row["status"] for row in found.table("estimates")] == ["ok", "no_overlap", "no_overlap", "no_overlap"]
    assert found.table("scores")[0]["separated_patients"] == 200
    assert "sex" in found.table("scores")[0]["separating"]


def levels(found, covariate):
    return {row["level"] for row in found.table("table1") if row["covariate"] == covariate}


def test_a_rare_category_is_named_only_when_nothing_is_masked(tmp_path):
    patients, codes = clean()
    patients[1][4] = "Dr Smith's clinic"
    found = run(tmp_path, patients, codes)
    assert levels(found, "sex") == {"F", "M", "rare category 1"}
    published = [*contents(found.output / "results").values(), (found.output / "manifest.json").read_bytes()]
    assert not any(b"Smith" in each for each in [*published, (found.stdout + found.stderr).encode()])
    assert "Dr Smith's clinic" in levels(run(tmp_path, patients, codes, keys="min_cell_count: 0"), "sex")


def test_numbers_are_categories_only_when_the_study_says_so(tmp_path):
    patients, codes = clean()
    for n, row in enumerate(patients[1:]):
        row[3] = ("1", "2", "3", "3.0", ".")[n % 5]
    assert levels(run(tmp_path, patients, codes), "weight") == {"", "missing"}
    found = run_study(tmp_path, STUDY.replace("sex]", "sex], categorical: weight"))
    assert levels(found, "weight") == {"1", "2", "3", "missing"}


def test_doubtful_dimensions_are_warned_of_under_quiet_on_every_run(tmp_path):
    patients, codes = clean()
    run(tmp_path, patients, [codes[0], *([person + 150, code] for person, code in codes[1:])])
    for command in ("run", "check"):
        assert "Warning: Most rows of diagnoses" in run_study(tmp_path, STUDY, "--quiet", command=command).stderr


def test_a_grouping_that_misses_most_codes_is_noted(tmp_path):
    (tmp_path / "map.csv").write_text("code,group\nK20.1,gullet\n")
    assert "no group for 75%" in run(tmp_path, *clean(), keys="aggregation: {diagnoses: {map: map.csv}}").stdout


def test_a_trace_follows_the_study(tmp_path):
    trace = run(tmp_path, *clean(), keys="aggregation: {trace: Z99}").output / "results/trace.csv"
    assert trace.exists()
    run_study(tmp_path, STUDY)
    assert not trace.exists()
    assert "does not support prefixes" in run_study(tmp_path, STUDY + "aggregation: {trace: K2*}", expect=2).stderr
