"""Finds each outcome's events, and the observation periods that hold one, in one pass over the CDM."""

import json
from collections.abc import Iterator
from datetime import date

from rxvigil.pipelines.cdm.cdm import Cdm
from rxvigil.pipelines.results.attrition import Step
from rxvigil.pipelines.sccs.extract.catalogue import Files, write_rows
from rxvigil.pipelines.sccs.extract.outcomes import Outcomes
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "cases")
OLDEST = 200
OBSERVED_STEP = 2
"""The place among the steps of the one that keeps observed events."""


def find_cases(study: SccsStudy, outcomes: Outcomes, cdm: Cdm, files: Files) -> dict[str, list[Step]]:
    """Write a database's periods and events, and give each outcome's persons and events after each step."""
    flows: dict[str, list[Step]] = {outcome: [] for outcome in outcomes.sources}
    for description, rows in _narrow(study, outcomes, cdm):
        left = {outcome: counts for outcome, *counts in SQL.query(cdm.db, "tally", rows=rows).fetchall()}
        for outcome, steps in flows.items():
            steps.append((description, left.get(outcome, (0, 0))))
    SQL.create(cdm.db, "periods", end_of_data=cdm.end_of_data() if study.event_dependent_observation else date.max)
    write_rows(SQL.rows(cdm.db, "all_periods"), files.table("periods"))
    write_rows(SQL.rows(cdm.db, "events_by_period"), files.table("events"))
    write_rows(SQL.rows(cdm.db, "days_left_out"), files.table("left_out"))
    return flows


def _narrow(study: SccsStudy, outcomes: Outcomes, cdm: Cdm) -> Iterator[tuple[str, str]]:
    """Take each step in turn, and yield its description with the table of what it leaves."""
    db = cdm.db
    cdm.records("records", outcomes.studied | outcomes.controls, "condition")
    sources = [{"outcome": outcome, "name": name} for outcome, names in outcomes.sources.items() for name in names]
    SQL.create(db, "sources", sources=json.dumps(sources))
    SQL.create(db, "recorded")
    SQL.create(db, "record_days")
    yield "Days with a record of the outcome", "record_days"
    SQL.create(db, "events", gap=study.episode_gap_days)
    yield f"Records up to {study.episode_gap_days} days apart joined into one event", "events"

    cdm.periods("observed", "recorded", study.cover)
    SQL.create(db, "at_risk")
    SQL.query(db, "events_at_risk")
    yield "Within observation" + (" and the chosen cover" if study.cover else ""), "events"
    if study.first_event_only:
        SQL.query(db, "first_events")
        yield "First event only", "events"

    if study.needs_age or study.cohort.sex:
        cdm.persons("persons", "recorded")
    else:
        SQL.query(db, "no_persons")
    for description in _allowed_time(study, cdm):
        SQL.query(db, "restrict")
        SQL.query(db, "events_at_risk")
        yield description, "events"

    if study.exclude_hospital_days:
        cdm.hospital_stays("stays", "recorded")
        SQL.create(db, "hospital_days")
        SQL.query(db, "events_out_of_hospital")
        yield "Not in a hospital stay after its first day", "events"
    else:
        SQL.query(db, "no_hospital_days")


def _allowed_time(study: SccsStudy, cdm: Cdm) -> Iterator[str]:
    """Fill the table `allowed` with the spans that each of the study's limits keeps, and yield its description."""
    db, cohort = cdm.db, study.cohort
    if study.naive_days:
        SQL.query(db, "after_naive_days", days=study.naive_days)
        yield f"After the first {study.naive_days} days of observation"
    if cohort.sex:
        SQL.query(db, "of_sex", sex=cohort.sex)
        yield cohort.sex.capitalize()
    if study.needs_age:
        if SQL.query(db, "any_without_birth").fetchall():
            cdm.reader.note("People with no usable date of birth are left out, since the study needs ages.")
        youngest, oldest = cohort.age or (0, OLDEST)
        SQL.query(db, "of_age", youngest=youngest, oldest=oldest)
        yield f"Aged {youngest} to {oldest}" if cohort.age else "On or after a known date of birth"
    if study.study_periods:
        first, last = map(list, zip(*study.study_periods, strict=True))
        SQL.query(db, "in_study_periods", first=first, last=last)
        yield "Within the study periods"
    if cohort.indication:
        kinds = {
            "indication": [part for part in cohort.indication if part.cohort is None],
            "indication cohort": [part for part in cohort.indication if part.cohort is not None],
        }
        cdm.records("indicated", {name: parts for name, parts in kinds.items() if parts}, "condition", "recorded")
        SQL.query(db, "in_indication", cohorts="indication cohort")
        yield "With the indication"
