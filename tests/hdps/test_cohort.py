"""Day 0 is 1 January 2010. Drug 1 is the treatment, 2 the comparator and 3 a washout drug; code X is the outcome."""

import random

import pyarrow.parquet as pq
import pytest

from support.cdm import DAY_ZERO, write_cdm
from support.cli import run_study

STUDY = """
design: hdps
cdm: cdm
min_cell_count: 0
treatment: {concepts: [1]}
comparator: {concepts: [2]}
outcome: {codes: [X1]}
baseline_days: 10
follow_up_days: 5
"""


def cohort(folder, keys="", *, fills, records=(), periods=None, **tables):
    """Each patient's (index day, treated, event, days). Persons 98 and 99 are added so that there is a comparison."""
    periods = periods or [(person, 0, 100) for person in {fill[0] for fill in fills}]
    write_cdm(
        folder / "cdm",
        observation_period=rows("person start end", [*periods, (98, 0, 100), (99, 0, 100)]),
        drug_exposure=rows("person start concept", [*fills, (98, 50, 1), (99, 50, 2)]),
        condition_occurrence=rows(
            "person start code concept", [(*r, 0) for r in [*records, (98, 51, "X1"), (98, 49, "R1"), (99, 49, "R1")]]
        ),
        **tables,
    )
    run = run_study(folder, STUDY + keys, command="extract")
    return run, {
        row["person_id"]: ((row["index_date"] - DAY_ZERO).days, row["treated"], row["event"], row["days"])
        for row in private(run, "patients")
        if row["person_id"] < 98
    }


def rows(header, values):
    return [dict(zip(header.split(), row, strict=True)) for row in values]


def private(run, name):
    return pq.ParquetFile(run.output / "private/extract/databases/main" / f"{name}.parquet").read().to_pylist()


def test_the_index_date_is_the_first_fill_with_a_clean_observed_baseline(tmp_path):
    fills = [(1, 10, 1), (2, 9, 1), (3, 9, 1), (3, 19, 2), (4, 9, 1), (4, 20, 2), (5, 20, 1), (5, 20, 2), (5, 60, 1)]
    fills += [(6, 10, 3), (6, 20, 1), (7, 20, 3), (7, 20, 1)]
    run, found = cohort(tmp_path, "cohort: {washout: {concepts: [3]}}", fills=fills)
    assert {person: row[:2] for person, row in found.items()} == {1: (10, True), 4: (20, False), 7: (20, True)}
    assert [row["patients"] for row in run.table("attrition")] == [9, 8, 6, 5, 5]


def test_follow_up_runs_from_day_one_within_observation(tmp_path):
    records = [(1, 20, "X1"), (2, 21, "X1"), (3, 25, "X1"), (4, 26, "X1"), (5, 24, "X1")]
    periods = [(1, 0, 100), (2, 0, 100), (3, 0, 100), (4, 0, 100), (5, 0, 22), (5, 24, 100)]
    run, found = cohort(tmp_path, fills=[(person, 20, 1) for person in range(1, 6)], records=records, periods=periods)
    assert [row[2:] for row in found.values()] == [(False, 5), (True, 1), (True, 5), (False, 5), (False, 2)]
    assert run.table("cohort")[0]["left_early"] == 1


def test_age_is_in_completed_years(tmp_path):
    people = [(1, 1992, 1, 21), (2, 1992, 1, 22), (3, 1944, 1, 22), (4, 1944, None, None), (5, None, None, None)]
    person = rows("person year month day", [*people, (98, 1970, 1, 1), (99, 1970, 1, 1)])
    person = [{**row, "gender": 8507} for row in person]
    _, found = cohort(tmp_path, "cohort: {age: [18, 65]}", fills=[(n, 20, 1) for n in range(1, 6)], person=person)
    assert list(found) == [1, 3]


def test_cover_cuts_both_baseline_and_follow_up(tmp_path):
    plans = [(1, 0, 22, "D"), (2, 15, 100, "D"), (2, 0, 100, "A"), (98, 0, 100, "D"), (99, 0, 100, "D")]
    _, found = cohort(
        tmp_path,
        "cover: {plans: [d]}",
        fills=[(1, 20, 1), (2, 20, 1)],
        payer_plan_period=rows("person start end plan", plans),
    )
    assert found == {1: (20, True, False, 2)}


def test_an_arm_can_be_one_product_and_its_other_forms_are_no_covariate(tmp_path):
    concepts = [(10, "diclofenac", "Ingredient"), (2, "tablet", "Clinical Drug"), (4, "gel", "Clinical Drug")]
    run, found = cohort(
        tmp_path,
        fills=[(1, 15, 4), (1, 16, 7), (1, 20, 2), (2, 20, 4)],
        concept=rows("concept name concept_class_id", concepts),
        concept_ancestor=rows("ancestor descendant", [(10, 2), (10, 4)]),
    )
    assert found == {1: (20, False, False, 5)}
    assert [row["code"] for row in private(run, "groups") if row["dimension"] == "drugs"] == ["7"]


def test_each_period_has_its_own_attrition(tmp_path):
    keys = "periods: {early: [2010-01-01, 2010-01-31], late: [2010-02-01, 2010-02-28]}"
    run, found = cohort(tmp_path, keys, fills=[(1, 5, 1), (2, 30, 1), (3, 31, 1), (4, 80, 1)])
    assert list(found) == [2, 3]
    assert [(row["period"], row["patients"]) for row in run.table("attrition") if row["step"] < 3] == [
        ("early", 2),
        ("early", 1),
        ("late", 3),
        ("late", 3),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_cohort_follows_a_day_by_day_statement_of_the_rules(tmp_path, seed):
    rng = random.Random(seed)
    periods = [(p, start, start + rng.randrange(40)) for p in range(1, 98) for start in rng.sample(range(50), 2)]
    fills = [(p, rng.randrange(70), rng.choice([1, 1, 2, 2, 3])) for p in range(1, 98) for _ in range(rng.randrange(5))]
    records = [
        (p, rng.randrange(70), rng.choice(["R1"] * 4 + ["E1", "X1", "X1"])) for p in range(1, 98) for _ in range(14)
    ]
    keys = "cohort: {washout: {concepts: [3]}, require: {r: {codes: [R*]}}, exclude: {e: {codes: [E1]}}}"
    expected = {}
    for person in range(1, 98):
        seen = {day for p, start, end in periods if p == person for day in range(start, end + 1)}

        def on(table, first, last, person=person):
            return {what for p, day, what in table if p == person and first <= day <= last}

        for day in range(70):
            if (
                (arms := on(fills, day, day) - {3})
                and seen >= {*range(day - 10, day + 1)}
                and not on(fills, day - 10, day - 1)
            ):
                if len(arms) == 1 and on(records, day - 10, day - 1) - {"X1"} == {"R1"}:
                    last = next(n for n in range(6) if n == 5 or day + n + 1 not in seen)
                    events = [n for n in range(1, last + 1) if "X1" in on(records, day + n, day + n)]
                    expected[person] = (day, arms == {1}, bool(events), min(events, default=last))
                break
    assert len(expected) > 5
    assert cohort(tmp_path, keys, fills=fills, records=records, periods=periods)[1] == expected


def test_files_with_no_headers_or_vocabulary_run_by_source_codes(tmp_path):
    tables = {
        "person": ("person_id,gender_concept_id,year_of_birth", [f"{n},8507,19{n}" for n in range(40, 60)]),
        "observation_period": (
            "person_id,observation_period_start_date,observation_period_end_date",
            [f"{n},2008-01-01,2010-12-31" for n in range(40, 60)],
        ),
        "drug_exposure": (
            "person_id,drug_concept_id,drug_exposure_start_date,drug_source_value",
            [f"{n},0,2009-06-01,000{n % 2}77" for n in range(40, 60)]
            + [f"{n},0,2009-05-01,00555" for n in range(40, 50)],
        ),
        "condition_occurrence": (
            "person_id,condition_concept_id,condition_start_date,condition_source_value",
            [f"{n},0,2009-06-09,042" for n in (40, 41, 43, 50, 51, 53)],
        ),
    }
    for table, (header, lines) in tables.items():
        for folder, text in (("cdm", "\n".join(lines)), ("headers", header)):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{table}.csv").write_text(text + "\n")
    run = run_study(
        tmp_path,
        """
        design: hdps
        cdm: {source: cdm, columns: headers}
        treatment: {codes: [0001*]}
        comparator: {codes: [0000*]}
        outcome: {codes: [042]}
        min_cell_count: 0
        selection: {min_patients: 2}
        adjustments: [weighting]
        """,
    )
    assert run.table("estimates")[0]["rr"] == pytest.approx(2)
    assert [(row["code"], row["patients"]) for row in run.table("covariates")] == [("00555", 10)]
