"""The claims that simulated people and their events leave behind."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.simulate import writer
from rxvigil.pipelines.simulate.population import Moments, Population
from rxvigil.pipelines.simulate.writer import labels, write_persons, write_table
from rxvigil.sccs_core.arrays import Flags, Ints

_DIED_AT_DISCHARGE = 38003566
_FOLLOWED_UP_SHARE = 0.4


def write_observation(folder: Path, start: Ints, end: Ints) -> None:
    write_table(
        folder,
        "observation_period",
        person_id=np.arange(1, len(start) + 1),
        observation_period_start_date=start,
        observation_period_end_date=end,
    )


def write_people(folder: Path, people: Population, end: Ints, died: Flags) -> None:
    write_persons(folder, people.birth, people.female)
    write_observation(folder, people.start, end)
    write_table(
        folder,
        "death",
        person_id=np.flatnonzero(died) + 1,
        death_date=end[died],
        death_type_concept_id=_DIED_AT_DISCHARGE,
    )


def write_plans(folder: Path, people: Population, end: Ints) -> None:
    """Each person's plan before, in and after a gap in pharmacy cover, as far as those are observed."""
    gap = people.cover_gap
    first = np.maximum(np.column_stack([people.start, gap.first, gap.last + 1]), people.start[:, None])
    last = np.minimum(np.column_stack([gap.first - 1, gap.last, end]), end[:, None])
    person, part = np.nonzero(first <= last)
    write_table(
        folder,
        "payer_plan_period",
        person_id=person + 1,
        payer_plan_period_start_date=first[person, part],
        payer_plan_period_end_date=last[person, part],
        payer_source_value="commercial",
        plan_source_value=labels(["medical and pharmacy", "medical"], part % 2),
    )


def write_diagnoses(
    folder: Path, rng: Generator, people: Population, end: Ints, events: list[Moments], outcome_ids: Ints
) -> None:
    """An event is a one-day admission, and may be noted again at an outpatient visit."""
    scenario, first = people.scenario, Moments.joined(*events)
    count = len(first.day)
    later = Moments(first.person, first.day + rng.integers(3, 22, count))
    followed = (rng.random(count) < _FOLLOWED_UP_SHARE * scenario.repeat_diagnoses) & (later.day <= end[first.person])
    visits = first.joined(later.rows(followed))
    event = np.append(np.arange(count), np.flatnonzero(followed))
    admitted = np.arange(len(event)) < count

    outcome = np.repeat(np.arange(len(events)), [len(moments.day) for moments in events])
    codes = [each.codes or (f"X{number:04}",) for number, each in enumerate(scenario.outcomes, 1)]
    bounds = np.cumsum([0, *map(len, codes)])
    code = rng.integers(bounds[outcome], bounds[outcome + 1])
    write_table(
        folder,
        "condition_occurrence",
        person_id=visits.person + 1,
        condition_concept_id=outcome_ids[outcome[event]],
        condition_start_date=visits.day,
        condition_type_concept_id=np.where(admitted, writer.INPATIENT_DIAGNOSIS, writer.OUTPATIENT_DIAGNOSIS),
        visit_occurrence_id=np.arange(1, len(event) + 1),
        condition_source_value=labels([text for each in codes for text in each], code[event]),
    )
    _write_visits(folder, people, end, visits, admitted)


def _write_visits(folder: Path, people: Population, end: Ints, visits: Moments, admitted: Flags) -> None:
    """The diagnoses' visits, in their order, and then the long hospital stays."""
    stay = people.stay
    stayed = np.flatnonzero((stay.first > 0) & (stay.first <= end))
    inpatient = np.append(admitted, np.ones(len(stayed), bool))
    write_table(
        folder,
        "visit_occurrence",
        person_id=np.append(visits.person, stayed) + 1,
        visit_start_date=np.append(visits.day, stay.first[stayed]),
        visit_end_date=np.append(visits.day, np.minimum(stay.last, end)[stayed]),
        place_of_service_concept_id=np.where(inpatient, writer.INPATIENT, writer.OUTPATIENT),
    )
