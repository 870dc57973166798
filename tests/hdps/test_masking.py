"""Only 3 of the treated have the outcome, the code RARE, or the region `isle`."""

import pytest

from support.cli import run_study

STUDY = """
design: hdps
tables:
  patients: {path: patients.csv, id: id, treatment: drug, outcome: bled, predefined: [region]}
  dimensions: {diagnoses: {path: codes.csv, id: id, code: code}}
selection: {min_patients: 5}
aggregation: {trace: [RARE]}
resample: {replicates: 2, schemes: size, shares: 0.5}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masking")
    rare = [0, 5, 6, *range(100, 130, 2)]
    regions = {n: "isle" if n in rare else ("north", "south", "south")[n % 3] for n in range(200)}
    patients = [f"{n},{int(n < 100)},{int(n < 3 or (n >= 100 and n % 3 == 0))},{regions[n]}" for n in range(200)]
    codes = [f"{n},RARE" for n in rare] + [f"{n},USUAL" for n in range(0, 200, 2)]
    (folder / "patients.csv").write_text("\n".join(["id,drug,bled,region", *patients]))
    (folder / "codes.csv").write_text("\n".join(["id,code", *codes]))
    return run_study(folder, STUDY)


def test_the_other_arm_is_hidden_too_since_the_total_can_be_worked_out(run):
    assert [(row["patients"], row["events"]) for row in run.csv("cohort")] == [("100", "<5"), ("100", "")]


def test_crude_figures_are_blank_and_a_models_are_not(run):
    rows = {(row["strategy"], row["adjustment"]): row for row in run.table("estimates")}
    assert {value for value in rows["none", "crude"].values() if not isinstance(value, str)} == {None}
    assert rows["automated", "deciles"]["rr"] > 0
    assert rows["automated", "matching"]["risk_difference"] is None
    assert {row["geometric_mean_rr"] for row in run.table("resampling") if row["adjustment"] == "crude"} == {None}


def test_an_estimate_adjusted_for_nothing_is_blank_like_the_crude_one(run):
    assert {row["rr"] for row in run.table("selection_path") if row["k"] == 0} != {None}
    study = (
        STUDY.replace(", predefined: [region]", "")
        .replace("patients.csv", "../patients.csv")
        .replace("codes.csv", "../codes.csv")
    )
    bare = run_study(run.output.parent / "bare", study)
    rows = [row for row in bare.table("estimates") if row["strategy"] == "expert" and row["adjustment"] != "matching"]
    assert [row["rr"] for row in rows] == [None, None]


def test_resampling_and_the_report_keep_a_crude_ratio_hidden(run):
    study = STUDY.replace(", predefined: [region]", "").replace("min_patients: 5", "min_patients: 500")
    bare = run_study(run.output.parent / "nothing", study.replace("path: ", "path: ../"))
    assert {row[name] for row in bare.table("resampling") for name in ("reference", "geometric_mean_rr")} == {None}
    page = (bare.output / "results/report.html").read_text()
    assert "the ratio is hidden" in page
    assert "Not estimated" not in page


def test_a_models_figures_are_coarse_and_have_no_standard_error(run):
    assert {row["log_se"] for row in run.table("estimates")} == {None}
    assert {row["figure"] for row in run.table("diagnostics") if row["diagnostic"] == "power"} == {None}
    rows = [row for name in ("estimates", "selection_path") for row in run.table(name) if row["adjustment"] != "crude"]
    figures = [row[name] for row in rows for name in ("rr", "lower", "upper")]
    assert figures == [float(f"{figure:.2g}") for figure in figures]


def test_bross_inputs_that_would_give_a_count_back_are_blank_but_the_rank_stays(run):
    rare, usual = sorted(run.csv("covariates"), key=lambda row: row["code"])
    assert (rare["patients"], rare["treatment_patients"], bool(rare["rank"])) == ("18", "<5", True)
    assert {
        rare[name] for name in ("comparator_patients", "treatment_prevalence", "comparator_prevalence", "score")
    } == {""}
    assert {name for name, cell in usual.items() if not cell} == {"events", "outcome_rr", "score"}
    assert {row["treatment_ratio"] for row in run.table("trace")} == {None}


def test_a_rare_category_cannot_be_had_from_the_others(run):
    for row in run.table("table1"):
        if row["level"] != "south":
            assert (row["treatment_patients"], row["treatment_mean"], row["treatment_sd"], row["smd"]) == (None,) * 4
    assert run.table("table1")[2]["treatment_patients"] > 50
    for row in run.table("balance"):
        assert (row["smd_before"] is None) == (row["level"] in ("isle", "north") or row["covariate"] == "RARE")


def test_no_published_count_is_small(run):
    for path in (run.output / "results").glob("*.parquet"):
        for row in run.table(path.stem):
            assert not any(value in range(1, 5) for name, value in row.items() if name.endswith(("patients", "events")))
