from importlib.resources import files

import numpy as np
import pyarrow.parquet as pq
import pytest

from rxvigil.pipelines.hdps.extract import initiators
from rxvigil.pipelines.runner.job import load_job
from support.cli import run_study

ARMS = """
design: hdps
treatment: {concepts: [celecoxib]}
comparator: {concepts: [ibuprofen, diclofenac]}
outcome: {codes: [531*, 532*, 578.0]}
"""
FULL = """
predefined: {hypertension: {codes: [401*]}}
selection: {min_patients: 30, k: 40, intensity: true}
strategies: [expert, semi_automated]
aggregation: {scenarios: {codes: {}, grouped: {diagnoses: icd3, drugs: atc4}}}
negative_controls: {a: {codes: 703.0}, b: {codes: 380.4}, c: {codes: 373.2}, d: {codes: 706.2}, e: {codes: 470}}
resample: {replicates: 3, shares: 0.5, reference: 0.5, databases: two}
"""


def both(folder):
    return f"{ARMS}cdm: {{one: {folder}/one, two: {folder}/two}}\n{FULL}"


def pick(run, table, **keys):
    return [row for row in run.table(table) if keys.items() <= row.items()]


@pytest.fixture(scope="module")
def run(simulated, tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("full"), both(simulated), "--threads", 2)


def test_adjustment_for_grouped_codes_removes_most_of_the_bias(run):
    crude, *adjusted = pick(run, "estimates", database="pooled", scenario="grouped")
    bias = [abs(np.log(row["rr"] / 0.5)) for row in adjusted if row["strategy"] == "semi_automated"]
    assert max(bias) < np.log(crude["rr"] / 0.5) / 2


def test_the_pooled_estimate_is_close_to_the_mean_of_the_databases_by_precision(run):
    *alone, pooled = pick(run, "estimates", scenario="codes", strategy="expert", adjustment="deciles")
    precision = np.array([row["log_se"] for row in alone]) ** -2
    assert np.log(pooled["rr"]) == pytest.approx(
        np.average(np.log([row["rr"] for row in alone]), weights=precision), abs=0.005
    )
    assert pooled["log_se"] == pytest.approx(precision.sum() ** -0.5, rel=0.01)


def test_negative_controls_calibrate_a_confounded_estimate(run):
    keys = {"database": "pooled", "scenario": "codes", "strategy": "expert", "adjustment": "deciles"}
    (estimate,), (null,) = pick(run, "estimates", **keys), pick(run, "calibration", **keys)
    assert estimate["calibrated_lower"] < estimate["calibrated_rr"] < estimate["lower"]
    assert np.log(estimate["rr"] / estimate["calibrated_rr"]) == pytest.approx(null["mean"], abs=0.02)
    assert pick(run, "diagnostics", diagnostic="systematic_error", **keys)[0]["figure"] == null["systematic_error"]


def test_a_control_gets_the_estimate_that_it_would_get_as_the_outcome(run, simulated, tmp_path):
    study = both(simulated).replace("531*, 532*, 578.0", "703.0").partition("negative_controls")[0]
    as_outcome = run_study(tmp_path, study).table("estimates")
    assert [row["rr"] for row in pick(run, "negative_controls", outcome="a")] == [row["rr"] for row in as_outcome]


def test_the_path_at_each_k_is_the_study_with_that_k(run, simulated, tmp_path):
    shorter = run_study(tmp_path, both(simulated).replace("k: 40", "k: 10").partition("negative_controls")[0])
    expected = [row["rr"] for row in pick(shorter, "estimates", strategy="semi_automated")]
    assert [row["rr"] for row in pick(run, "selection_path", k=10)] == pytest.approx(expected)


def test_balance_is_judged_on_the_selected_codes_too(run):
    keys = {"scenario": "grouped", "adjustment": "weighting", "diagnostic": "balance"}
    assert [row["verdict"] for row in pick(run, "diagnostics", database="one", **keys)] == ["fail", "pass"]
    *alone, pooled = (row["figure"] for row in pick(run, "diagnostics", strategy="expert", **keys))
    assert pooled == max(alone)


def test_resampling_is_summarised_against_the_reference_and_no_aggregation(run):
    keys = {"strategy": "semi_automated", "adjustment": "deciles", "database": "two"}
    whole = [row["geometric_mean_rr"] for row in pick(run, "resampling", scheme="full", **keys)]
    assert whole == pytest.approx([row["rr"] for row in pick(run, "estimates", **keys)])
    codes, grouped = pick(run, "resampling", scheme="size", **keys)
    assert grouped["log_distance"] == pytest.approx(abs(np.log(grouped["geometric_mean_rr"] / 0.5)))
    assert grouped["distance_change"] == pytest.approx(grouped["log_distance"] / codes["log_distance"] - 1)
    assert (codes["estimated"], codes["distance_change"]) == (3, 0)


def test_threads_batches_and_the_order_of_rows_change_nothing(run, simulated, tmp_path, monkeypatch):
    for source in simulated.glob("*/*.parquet"):
        rows = pq.ParquetFile(source).read()
        (tmp_path / source.parent.name).mkdir(exist_ok=True)
        pq.write_table(
            rows.take(np.random.default_rng(0).permutation(len(rows))), tmp_path / source.relative_to(simulated)
        )
    monkeypatch.setattr(initiators, "PATIENTS_AT_ONCE", 2500)
    again = run_study(tmp_path, both(tmp_path), "--threads", 1)
    for path in (run.output / "results").glob("*.csv"):
        assert path.read_bytes() == (again.output / "results" / path.name).read_bytes(), path.name


def test_an_empty_period_is_named_and_stops_nothing_else(simulated, tmp_path):
    periods = (
        "periods: {never: [1990-01-01, 1990-12-31], day: [2004-01-01, 2004-01-01], all: [2000-01-01, 2010-01-01]}\n"
    )
    run = run_study(
        tmp_path, both(simulated).replace("replicates: 3", "replicates: 1") + periods + "trim: 0.01", expect=4
    )
    assert {row["status"] for row in pick(run, "estimates", period="never")} == {"empty_arm"}
    assert {row["status"] for row in pick(run, "estimates", period="all")} == {"ok"}
    assert "Not estimated: one, never: an arm has nobody in it." in run.stdout + run.stderr


def test_kaplan_meier_leads_when_many_leave(run, simulated, tmp_path):
    study = f"{ARMS}cdm: {simulated}/two\nfollow_up_days: 400\nstrategies: expert"
    assert "go by the Kaplan–Meier ratio" in run_study(tmp_path, study).stdout
    assert "Kaplan" not in run.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("531*, 532*, 578.0", "999", "Nobody in the cohort has the outcome"),
        ("concepts: [celecoxib]", "concepts: [7]", "Nobody is in the treatment arm"),
        ("hdps", "hdps\ncohort: {age: [100, 120]}", "at the step 'Aged 100 to 120'"),
    ],
)
def test_a_study_with_nothing_to_compare_says_why(simulated, tmp_path, old, new, message):
    assert message in run_study(tmp_path, f"{ARMS.replace(old, new)}cdm: {simulated}/two", expect=3).stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("resample: {replicates: 1000000}", "resample.replicates"),
        ("resample: {periods: after}", "'after' is not among"),
        ("selection: {k: 1000000}", "selection.k"),
        ("cohort: {age: [65, 18]}", "the end comes before the start"),
        ("aggregation: {diagnoses: ccs1}", "need `ccs_file`"),
        ("aggregation: {diagnoses: atc4}", "aggregation.diagnoses"),
        ("aggregation: {dimensions: {labs: icd3}}", "'labs' is no dimension"),
        ("tables: {patients: {path: p, id: a, treatment: b, outcome: c}}", "`cdm` applies to a CDM"),
    ],
)
def test_a_wrong_study_is_refused(tmp_path, keys, message):
    assert message in run_study(tmp_path, f"{ARMS}cdm: nowhere\n{keys}", expect=2).stderr


@pytest.mark.parametrize("name", ["celecoxib", "celecoxib_simulated", "demo_hdps", "starter_hdps"])
def test_the_packaged_studies_are_valid(name, monkeypatch):
    for variable in ("MARKETSCAN", "OPTUM", "CCS_FILE", "RICH_CDM", "SPARSE_CDM"):
        monkeypatch.setenv(variable, variable.lower())
    job = load_job(files("rxvigil.configs") / f"{name}.yaml")
    assert job.study.follow_up_days == 60
