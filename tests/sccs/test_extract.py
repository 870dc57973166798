"""Small patient tables and the cases, events and eras that they give."""

from datetime import date

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxvigil.pipelines.sccs.extract import stage, windows
from support.cdm import DAY_ZERO, write_cdm
from support.cli import run_study

BLEED, A, B = 7, 11, 12
YEAR = [{"person": 1, "start": 0, "end": 364}]


def extract(folder, study="", *, periods=YEAR, events=(100,), eras=((A, 50, 60),), expect=0, **tables):
    """Events are days, and eras (drug, start, end), of person 1 unless a person comes first."""
    events = [event if isinstance(event, tuple) else (1, event) for event in events]
    write_cdm(
        folder / "cdm",
        observation_period=periods,
        condition_occurrence=[{"person": p, "concept": BLEED, "start": day} for p, day in events],
        drug_era=[dict(zip(("person", "concept", "start", "end"), (1, *era)[-4:], strict=True)) for era in eras],
        **tables,
    )
    text = f"design: sccs\ncdm: cdm\nmin_cell_count: 0\noutcomes: {{bleed: {{concepts: [{BLEED}]}}}}\n{study}"
    return run_study(folder, text, command="extract", expect=expect)


def query(run, sql):
    """Rows from the extract's documented files, with each date as a day."""
    folder = run.output / "private/extract/databases/main"
    with duckdb.connect() as db:
        db.execute(f"SET file_search_path = '{folder}'")
        rows = db.execute(sql).fetchall()
    return [tuple((cell - DAY_ZERO).days if isinstance(cell, date) else cell for cell in row) for row in rows]


def constant_eras(run):
    return query(
        run,
        """SELECT era.start_date, era.end_date, coalesce(list(term ORDER BY term) FILTER (term IS NOT NULL), [])
        FROM 'constant_eras/*.parquet' AS era LEFT JOIN 'risk_windows/drugs/*.parquet' AS drug
            ON era.period = drug.period AND era.start_date BETWEEN drug.start_date AND drug.end_date
        GROUP BY era.period, era.start_date, era.end_date ORDER BY era.period, era.start_date""",
    )


def spans(run, files):
    return query(run, f"SELECT start_date, end_date FROM '{files}'")


def event_days(run):
    return [day for (day,) in query(run, "SELECT date FROM 'events.parquet'")]


def july(day):
    return (date(2009, 7, day) - DAY_ZERO).days


def test_the_papers_two_drugs_make_three_eras(tmp_path):
    run = extract(
        tmp_path,
        "drug_window: [start, end]",
        periods=[{"person": 1, "start": "2009-07-05", "end": "2009-07-20"}],
        events=["2009-07-12"],
        eras=[(A, "2009-07-05", "2009-07-20"), (B, "2009-07-10", "2009-07-17")],
    )
    assert constant_eras(run) == [(july(5), july(9), [A]), (july(10), july(17), [A, B]), (july(18), july(20), [A])]


def test_day_0_is_not_exposed_and_an_era_left_with_no_day_is_counted(tmp_path):
    run = extract(tmp_path, eras=[(A, 50, 60), (B, 100, 100)])
    assert constant_eras(run) == [(0, 50, []), (51, 60, [A]), (61, 364, [])]
    assert [(row["finding"], row["count"]) for row in run.table("data_quality")] == [
        ("eras that drug_window leaves with no day", 1)
    ]


def test_a_chain_of_records_is_one_event_even_when_it_starts_before_observation(tmp_path):
    run = extract(tmp_path, events=[-10, 15, 100, 100, 130, 160, 191, 400])
    assert event_days(run) == [100, 191]
    assert [(row["events"], row["events_removed"]) for row in run.table("attrition")] == [(7, None), (4, 3), (2, 2)]


def test_the_first_event_is_taken_before_the_naive_period(tmp_path):
    periods = [*YEAR, {"person": 2, "start": 0, "end": 364}]
    events = [(1, 20), (1, 200), (2, 150), (2, 300)]
    run = extract(
        tmp_path, "first_event_only: true\nnaive_days: 90", periods=periods, events=events, eras=[(2, A, 80, 99)]
    )
    assert query(run, "SELECT person_id, start_date, end_date FROM 'periods.parquet'") == [(2, 90, 364)]
    assert event_days(run) == [150]
    assert spans(run, "risk_windows/drugs/*.parquet") == [(90, 99)]


@pytest.mark.parametrize(
    ("study", "kept"),
    [
        ("cohort: {age: [60, 60], sex: female}", [(59, 364)]),
        ("cohort: {age: [18, 59]}", [(0, 58)]),
        ("study_periods: [[2010-01-11, 2010-01-31], [2010-04-01, 2010-04-30]]", [(10, 30), (90, 119)]),
        ("cohort: {indication: {concepts: [8]}}", None),
        ("cohort: {indication: {cohort: 3}}", [(15, 25)]),
        ("cover: {plans: [Part D]}", [(80, 200)]),
    ],
)
def test_limits_cut_the_time_at_risk(tmp_path, study, kept):
    run = extract(
        tmp_path,
        study,
        events=[20, 100],
        eras=[(A, 0, 110)],
        expect=0 if kept else 3,
        person=[{"person": 1, "gender": 8532, "year": 1950, "month": 3, "day": 1}],
        cohort=[{"cohort_definition_id": 3, "subject_id": 1, "start": 15, "end": 25}],
        payer_plan_period="person | start | end | plan\n1 | 80 | 200 | PART D\n1 | 0 | 364 | PART A",
    )
    assert spans(run, "periods.parquet") == kept if kept else "With the indication" in run.stderr


def test_an_indication_holds_from_its_first_record(tmp_path):
    run = extract(tmp_path, f"cohort: {{indication: {{concepts: [{BLEED}]}}}}", events=[40, 100])
    assert spans(run, "periods.parquet") == [(40, 364)]


def test_hospital_days_after_admission_are_left_out_with_their_events(tmp_path):
    run = extract(
        tmp_path,
        "exclude_hospital_days: true\nepisode_gap_days: 0",
        events=[100, 103],
        eras=[(A, 90, 110), (B, 101, 104)],
        visit_occurrence=[{"visit": 1, "person": 1, "concept": 9201, "start": 100, "end": 105}],
    )
    assert event_days(run) == [100]
    assert constant_eras(run) == [(0, 90, []), (91, 100, [A]), (106, 110, [A]), (111, 364, [])]


def test_exposures_have_their_own_windows_and_leave_the_drugs(tmp_path):
    study = f"""exposures:
      first: {{concepts: [{A}], window: [start, start+9], first_only: true}}
      after: {{concepts: [{A}], window: [end+1, end+14]}}
      listed: {{cohort: 3}}"""
    cohort = [{"cohort_definition_id": 3, "subject_id": 1, "start": 15, "end": 25}]
    run = extract(tmp_path, study, eras=[(A, -5, 10), (A, 355, 358), (B, 30, 40)], cohort=cohort)
    assert spans(run, "risk_windows/exposure_0/*.parquet") == [(0, 4)]
    assert spans(run, "risk_windows/exposure_1/*.parquet") == [(11, 24), (359, 364)]
    assert spans(run, "risk_windows/exposure_2/*.parquet") == [(16, 25)]
    assert query(run, "SELECT term FROM 'risk_windows/drugs/*.parquet'") == [(B,)]


def test_shards_of_people_give_the_same_eras(tmp_path, monkeypatch):
    people = range(1, 8)
    data = {
        "periods": [{"person": person, "start": 0, "end": 364} for person in people],
        "events": [(person, 100) for person in people],
        "eras": [(person, A + person % 2, person, 50) for person in people],
    }
    whole = extract(tmp_path / "whole", **data)
    for module in (stage, windows):
        monkeypatch.setattr(module, "PERSONS_IN_SHARD", 3)
    sharded = extract(tmp_path / "sharded", **data)
    assert len(list(sharded.output.glob("private/extract/databases/main/constant_eras/*"))) == 3
    assert constant_eras(sharded) == constant_eras(whole)


SPANS = st.tuples(st.integers(-40, 130), st.integers(0, 40)).map(lambda drawn: (drawn[0], sum(drawn)))
WINDOWS = [
    ("start", 1, "end", 0),
    ("start", 0, "end", 14),
    ("start", -30, "start", -1),
    ("end", -3, "end", 9),
    ("start", 9, "end", -2),
]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.tuples(st.sampled_from([A, B]), SPANS), max_size=7), min_size=6, max_size=6),
    st.sampled_from(WINDOWS),
)
def test_windows_and_eras_follow_the_rule_day_by_day(tmp_path_factory, people, window):
    people, observed = [[(A, (10, 45))], *people], [range(50), range(60, 120)]
    run = extract(
        tmp_path_factory.mktemp("eras"),
        "drug_window: [{}{:+}, {}{:+}]".format(*window),
        periods=[{"person": p, "start": days[0], "end": days[-1]} for p in range(7) for days in observed],
        events=[(p, days[0]) for p in range(7) for days in observed],
        eras=[(p, drug, *span) for p, eras in enumerate(people) for drug, span in eras],
    )

    def drugs_on(eras, day, first_anchor, first_offset, last_anchor, last_offset):
        at = {"start": 0, "end": 1}
        return sorted(
            {d for d, s in eras if s[at[first_anchor]] + first_offset <= day <= s[at[last_anchor]] + last_offset}
        )

    plain = [(day, drugs_on(eras, day, *window)) for eras in people for days in observed for day in days]
    assert [(day, drugs) for first, last, drugs in constant_eras(run) for day in range(first, last + 1)] == plain
    for kind, probe in {"before": ("start", -30, "start", -1), "day_0": ("start", 0, "start", 0)}.items():
        rows = query(run, f"SELECT period // 2, term, start_date, end_date FROM '{kind}_windows/drugs/*.parquet'")
        assert sorted((p, day, drug) for p, drug, first, last in rows for day in range(first, last + 1)) == [
            (p, day, drug)
            for p, eras in enumerate(people)
            for days in observed
            for day in days
            for drug in drugs_on(eras, day, *probe)
        ]
