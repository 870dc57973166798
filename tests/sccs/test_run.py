"""Whole studies, through the command line."""

import math
import shutil

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

from rxvigil.pipelines.sccs.model import scheduling
from support.case_series import Days, newton
from support.cdm import write_cdm
from support.cli import invoke, run_study

OUTCOMES = "outcomes: {gi: {concepts: [192671]}, brain: {concepts: [439847]}}"
FIXED = "prior: {variance: 0.3, pathology_variance: 0.2, drug_variance: 0.1}\nbootstrap: {replicates: 0}"


def study(cdm, *lines):
    return "\n".join(["design: sccs", f"cdm: {cdm}", *lines])


def published(run):
    return {path.name: path.read_bytes() for path in (run.output / "results").glob("*.csv")}


def select(rows, **keys):
    return [row for row in rows if all(row[key] == value for key, value in keys.items())]


def plain_days(run, outcome, databases=("main",)):
    """A row for every day at risk, from the constant eras; and the drugs in the order of its columns."""
    rows = []
    for name in databases:
        with duckdb.connect() as db:
            db.execute(f"SET file_search_path = '{run.output}/private/extract/databases/{name}'")
            rows += db.execute(
                """WITH events AS (FROM 'events.parquet' WHERE outcome = $outcome)
                SELECT $name || period, end_date - start_date + 1,
                    (SELECT count(*) FROM events
                     WHERE period = era.period AND date BETWEEN era.start_date AND era.end_date),
                    (SELECT coalesce(list(term), []) FROM 'risk_windows/drugs/*.parquet'
                     WHERE period = era.period AND era.start_date BETWEEN start_date AND end_date)
                FROM 'constant_eras/*.parquet' AS era SEMI JOIN events USING (period) ORDER BY period, start_date""",
                {"outcome": outcome, "name": name},
            ).fetchall()
    periods, lengths, events, taken = zip(*rows, strict=True)
    drugs, lengths = sorted(set().union(*taken)), np.array(lengths)
    stratum = np.cumsum(np.append(False, np.array(periods[1:]) != np.array(periods[:-1])))
    on_first_day = np.zeros(lengths.sum())
    on_first_day[np.cumsum(lengths) - lengths] = events
    x = np.array([np.isin(drugs, some) for some in taken], float)
    return Days(np.repeat(stratum, lengths), np.repeat(x, lengths, axis=0), on_first_day), drugs


def test_estimates_are_those_of_the_constant_eras_alone_and_pooled(claims, tmp_path):
    cdm = f"{{north: {claims}/north, south: {claims}/south}}"
    run = run_study(tmp_path, study(cdm, OUTCOMES, FIXED))
    for database, parts in {"south": ["south"], "pooled": ["north", "south"]}.items():
        days, drugs = plain_days(run, "brain", parts)
        rows = select(run.table("estimates"), database=database, model="separate", outcome="brain")
        assert [row["term"] for row in rows] == [str(drug) for drug in drugs]
        for prefix, variance in {"": 0.3, "wide_": 1}.items():
            start = np.log([row[f"{prefix}rr"] for row in rows])
            beta, covariance, _ = newton(days.derivatives, np.eye(len(drugs)) / variance, start)
            assert start == pytest.approx(beta, abs=1e-5)
            upper = np.exp(beta + 1.959964 * np.sqrt(np.diag(covariance)))
            assert [row[f"{prefix}upper"] for row in rows] == pytest.approx(upper, rel=1e-4)
    assert {row["databases"] for row in run.table("heterogeneity")} == {2}


def test_a_pooled_or_aggregated_count_never_gives_away_a_masked_one(claims, tmp_path):
    run = run_study(tmp_path, study(f"{{north: {claims}/north, south: {claims}/south}}", OUTCOMES, FIXED))
    cells = {(row["database"], row["outcome"], row["term"]): row["exposed_events"] for row in run.csv("estimates")}
    masked = [key for key, cell in cells.items() if cell == "<5" and key[0] != "pooled" and key[1] != "all"]
    assert masked
    for database, outcome, term in masked:
        assert {cells["pooled", outcome, term], cells[database, "all", term], cells["pooled", "all", term]} <= {
            "",
            "<5",
        }


def test_threads_row_order_and_the_grain_of_tasks_change_nothing(claims, tmp_path, monkeypatch):
    (shuffled := tmp_path / "shuffled").mkdir()
    for path in (claims / "north").glob("*.parquet"):
        table = pq.ParquetFile(path).read()
        pq.write_table(table.take(np.random.default_rng(0).permutation(len(table))), shuffled / path.name)
    lines = (
        OUTCOMES,
        "bootstrap: {replicates: 40}",
        "season: spline",
        "exposures: {on_warfarin: {concepts: [warfarin]}}",
    )
    first = published(run_study(tmp_path / "one", study(claims / "north", *lines), "--threads", 1))
    assert published(run_study(tmp_path / "two", study(shuffled, *lines), "--threads", 2)) == first
    monkeypatch.setattr(scheduling, "MANY_ANALYSES", 0)
    assert published(run_study(tmp_path / "coarse", study(shuffled, *lines), "--threads", 2)) == first


@pytest.mark.parametrize(
    ("edit", "rerun"),
    [
        ("bootstrap: {replicates: 17}", ["bootstrap", "signals"]),
        ("signals: {threshold: 2}", ["signals"]),
        ("cross_validation: {folds: 4}", ["cv", "fit", "bootstrap", "signals"]),
        ("contrasts: [dabigatran, warfarin]", ["fit", "bootstrap", "signals"]),
        ("season: spline", ["cv", "fit", "bootstrap", "diagnostics", "signals"]),
        ("negative_controls: {drugs: {concepts: [loratadine]}}", ["signals"]),
        ("cohort: {indication: null}", []),
    ],
)
def test_an_edit_reruns_only_what_it_affects(claims, tmp_path, edit, rerun):
    text = study(claims / "north", "outcomes: {gi: {concepts: [192671]}}")
    run_study(tmp_path, text)
    log = run_study(tmp_path, f"{text}\n{edit}").stderr
    assert [line.split()[1].rstrip(":") for line in log.splitlines() if ": starting" in line] == rerun


def test_refreshed_files_with_the_same_cases_refit_nothing(claims, tmp_path):
    cdm = shutil.copytree(claims / "north", tmp_path / "cdm")
    run_study(tmp_path, study(cdm, OUTCOMES, FIXED), "--threads", 1)
    (cdm / "drug_era.parquet").touch()
    log = run_study(tmp_path, study(cdm, OUTCOMES, FIXED), "--threads", 2).stderr
    assert [line.split()[1] for line in log.splitlines() if ": starting" in line] == ["extract:"]


def test_a_rerun_lists_the_signals_that_are_new_or_gone(claims, tmp_path):
    text = study(claims / "north", OUTCOMES, FIXED)
    found = {row["label"] for row in run_study(tmp_path, text).table("signals") if row["signal"]}
    changes = run_study(tmp_path, f"{text}\nsignals: {{threshold: 15}}").table("signal_changes")
    assert "dabigatran" in found
    assert {(row["label"], row["change"]) for row in changes} == {(label, "gone") for label in found}


def test_searches_record_every_point_and_the_grid_agrees(claims, tmp_path):
    lines = OUTCOMES, "models: [hierarchical]", "bootstrap: {replicates: 0}", "diagnostics: false"
    best = {}
    for search in ("auto", "grid"):
        settings = f"cross_validation: {{search: {search}, repeats: 2, grid_points: 5, range: [0.001, 10]}}"
        run = run_study(tmp_path / search, study(claims / "north", *lines, settings))
        tried, chosen = (
            run.table("cross_validation"),
            {row["name"]: row["value"] for row in run.table("hyperparameters")},
        )
        best[search] = max(tried, key=lambda row: row["log_likelihood"])
        assert select(tried, chosen=True) == [best[search]]
        assert chosen["drug_variance"] == best[search]["drug_variance"]
        assert chosen["outcome_sd"] == pytest.approx(math.sqrt(chosen["drug_variance"] / 2))
    assert len(tried) == 25
    assert best["auto"]["log_likelihood"] > best["grid"]["log_likelihood"] - 0.1


def test_a_contrast_is_the_ratio_of_its_terms_with_every_kind_of_interval(claims, tmp_path):
    lines = "contrasts: [[Dabigatran, on_warfarin]]", "exposures: {on_warfarin: {concepts: [warfarin]}}"
    run = run_study(tmp_path, study(claims / "north", OUTCOMES, *lines))
    assert len(run.table("contrasts")) == 5
    for row in run.table("contrasts"):
        own = {one["label"]: one for one in select(run.table("estimates"), model=row["model"], outcome=row["outcome"])}
        assert row["rr"] == pytest.approx(own["dabigatran"]["rr"] / own["on_warfarin"]["rr"])
        assert row["boot_lower"] < row["rr"] < row["boot_upper"]
    common = select(run.table("estimates"), model="separate", outcome="gi", term="on_warfarin")[0]
    assert (common["boot_lower"], common["boot_upper"]) == pytest.approx((common["lower"], common["upper"]), rel=0.2)
    assert select(run.table("pathology"), term="on_warfarin")[0]["outcomes"] == 2


def test_groups_by_list_and_from_the_vocabulary_match_the_default_group(claims, tmp_path):
    def ratios(name, *lines):
        rows = run_study(tmp_path / name, study(claims / "north", FIXED, *lines)).table("estimates")
        return sorted((row["model"], row["term"], round(row["log_rr"], 4)) for row in rows), {
            row["group"] for row in rows
        }

    default, _ = ratios("default", OUTCOMES)
    assert ratios("listed", OUTCOMES, "outcome_groups: {bleeds: [gi, brain]}") == (default, {None, "bleeds"})
    assert ratios("children", "outcome_groups: {bleeds: {children_of: Hemorrhage}}") == (default, {None, "bleeds"})


def test_a_map_of_classes_pulls_its_members_together(claims, tmp_path):
    (tmp_path / "classes.csv").write_text("Drug;Class\nWARFARIN;thinners\ndabigatran;thinners\n")
    prior = "prior: {variance: 0.000001, class_variance: 1}"
    run = run_study(
        tmp_path, study(claims / "north", "outcomes: {gi: {concepts: [192671]}}", "drug_classes: classes.csv", prior)
    )
    ratio = {row["label"]: row["rr"] for row in run.table("estimates")}
    assert ratio["warfarin"] == pytest.approx(ratio["dabigatran"], rel=1e-3)
    assert ratio["warfarin"] > 1.5


def test_every_time_effect_runs_under_every_model_and_is_reported(claims, tmp_path):
    effects = {
        "splines": ["age: spline", "season: spline", "calendar: spline", "event_dependent_observation: true"],
        "groups": [
            "age: {groups_years: [60, 70]}",
            "season: {groups_months: [4, 10]}",
            "calendar: {groups_dates: 2011-01-01}",
        ],
    }
    for name, lines in effects.items():
        run = run_study(
            tmp_path / name, study(claims / "north", OUTCOMES, "exposures: {w: {concepts: [warfarin]}}", *lines)
        )
        assert {row["status"] for row in select(run.table("estimates"), term="w")} == {"ok"}
        curves = select(run.table("time_effects"), outcome="gi")
        assert {(row["model"], row["effect"]) for row in curves} == {
            (model, effect) for model in ("separate", "hierarchical") for effect in ("age", "season", "calendar")
        }
        assert all(0.6 < row["rr"] < 1.6 for row in select(curves, effect="season"))


def one_case(folder):
    return write_cdm(
        folder / "cdm",
        observation_period="person | start | end\n1 | 0 | 23889",
        drug_era="person | concept | start | end\n1 | 11 | 0 | 10115",
        condition_occurrence="person | concept | start\n1 | 7 | 10\n1 | 7 | 500\n1 | 7 | 5000",
    )


def test_an_infinite_ratio_is_an_answer(tmp_path):
    lines = "outcomes: {bleed: {concepts: [7]}}", "exposures: {on: {concepts: [11]}}"
    run = run_study(tmp_path, study(one_case(tmp_path), *lines))
    (row,) = run.table("estimates")
    assert (row["status"], row["rr"], row["upper"], row["boot_lower"]) == ("infinite", math.inf, math.inf, math.inf)
    assert row["lower"] == pytest.approx(1.518, abs=1e-3)
    assert run.csv("estimates")[0]["exposed_events"] == "<5"
    assert "∞ (1.52 to ∞)" in run.stdout


def test_an_empty_outcome_or_exposure_exits_4_and_the_rest_is_written(tmp_path):
    lines = "outcomes: {bleed: {concepts: [7]}, rash: {concepts: [8]}}", "exposures: {unused: {concepts: [12]}}"
    run = run_study(tmp_path, study(one_case(tmp_path), *lines), expect=4)
    found = {
        (row["outcome"], row["term"]): row["status"] for row in select(run.table("estimates"), model="hierarchical")
    }
    assert found == {
        ("bleed", "11"): "mostly_prior",
        ("bleed", "unused"): "not_identifiable",
        ("rash", "unused"): "no_cases",
    }
    assert "rash has no cases" in run.stderr


def test_a_study_with_no_cases_exits_3_and_leaves_earlier_results_whole(tmp_path):
    text = study(one_case(tmp_path), "outcomes: {bleed: {concepts: [7]}}")
    before = published(run_study(tmp_path, text))
    run = run_study(tmp_path, f"{text}\nnaive_days: 6000", expect=3)
    assert "bleed has no case: none is left after the step 'After the first 6000 days" in run.stderr
    assert published(run) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("drug_window: [start+1]", "such as [start+1, end]"),
        ("drug_window: [end, start]", "must close from its end"),
        ("drug_window: [start+9, start+1]", "ends before it starts"),
        ("age: [18, 65]", "limits go under `cohort`"),
        ("drug_classes: ATC5", "atc1 to atc4"),
        ("exposures: {on: {concepts: [11], windw: [start, end]}}", "nearest is 'window'"),
        ("drugs: none", "nothing to estimate"),
        ("age: {groups_years: [70, 60]}", "rising order"),
        ("season: splines", "'spline'"),
        ("outcome_groups: {g: [bleed, bled]}", "'bled'"),
        ("prior: {variance: 0}", "variance"),
        ("prior: {class_variance: 1}", "drug_classes"),
        ("cross_validation: {folds: 100000}", "100"),
        ("cross_validation: {grid_points: 1000}", "30"),
        ("bootstrap: {replicates: 1000000000}", "10000"),
        ("contrasts: [11, warfarin]", "'warfarin' is no exposure"),
    ],
)
def test_a_wrong_study_gives_one_message_and_exits_2(tmp_path, line, message):
    run = run_study(tmp_path, study(one_case(tmp_path), "outcomes: {bleed: {concepts: [7]}}", line), expect=2)
    assert message in run.stderr.replace(",000", "000")


def test_check_counts_what_the_definitions_match(claims, tmp_path):
    (tmp_path / "study.yaml").write_text(study(claims / "north", OUTCOMES, "exposures: {w: {concepts: [warfarin]}}"))
    shown = invoke("check", tmp_path / "study.yaml")
    assert shown.exit_code == 0
    assert "Intracranial hemorrhage" in shown.stdout
    assert "warfarin" in shown.stdout


def cases_that_end_with_their_event(folder):
    people = range(1, 41)
    return write_cdm(
        folder / "cdm",
        observation_period=[{"person": p, "start": 0, "end": 700 + p} for p in people],
        drug_era=[{"person": p, "concept": 11 + p % 2, "start": 690, "end": 699} for p in people],
        condition_occurrence=[{"person": p, "concept": 7, "start": 100 if p > 30 else 700 + p % 10} for p in people],
    )


def test_a_failed_check_marks_estimates_and_contrasts_and_study_periods_do_not_dilute_it(tmp_path):
    text = study(cases_that_end_with_their_event(tmp_path), "outcomes: {bleed: {concepts: [7]}}", "contrasts: [11, 12]")
    run = run_study(tmp_path, text)
    assert all("end_of_observation" in row["diagnostics"] for row in run.table("estimates") + run.table("contrasts"))
    assert run.stdout.count("failed: end_of_observation") >= 3
    cut = run_study(tmp_path, f"{text}\nstudy_periods: [2010-01-01, 2011-11-01]\ndrug_window: [start-200, end]")
    assert select(cut.table("diagnostics"), diagnostic="end_of_observation")[0]["verdict"] == "not_assessed"


def test_the_weeks_of_a_fixed_window_are_hidden_together(tmp_path):
    lines = "outcomes: {bleed: {concepts: [7]}}", "exposures: {w: {concepts: [12], window: [start+8, start+21]}}"
    run = run_study(tmp_path, study(cases_that_end_with_their_event(tmp_path), *lines, "min_cell_count: 7"))
    assert select(run.table("estimates"), term="w")[0]["exposed_events"] == 15
    assert [row["events"] for row in select(run.csv("onset"), term="w") if row["first_day"] in ("8", "15")] == [
        "<7",
        "",
    ]


def test_a_group_is_screened_when_its_outcomes_are_not_fitted(claims, tmp_path):
    run = run_study(tmp_path, study(claims / "north", OUTCOMES, FIXED, "models: aggregated"))
    assert {(row["outcome"], row["verdict"]) for row in run.table("signals") if row["signal"]} == {("all", "pass")}
    assert "None of the study's models uses prior.pathology_variance or prior.drug_variance" in run.stdout


def test_check_refuses_a_misspelt_contrast(claims, tmp_path):
    run = run_study(
        tmp_path, study(claims / "north", OUTCOMES, "contrasts: [warfrin, dabigatran]"), command="check", expect=2
    )
    assert "'warfarin'" in run.stderr
