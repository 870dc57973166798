"""A synthetic claims database with known effects, as a CDM v4 folder of Parquet with `truth.parquet` beside it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.simulate.eras import DAY_SPAN, Eras
from rxvigil.pipelines.simulate.events import draw_events, timeline
from rxvigil.pipelines.simulate.formulary import Drug, formulary
from rxvigil.pipelines.simulate.population import YEAR, Moments, Population, draw_population
from rxvigil.pipelines.simulate.records import write_diagnoses, write_people, write_plans
from rxvigil.pipelines.simulate.scenario import DEMO, Scenario
from rxvigil.pipelines.simulate.truth import Role, Truth, draw_truth
from rxvigil.sccs_core.arrays import Ints

_STARTS_PER_YEAR = 3


def simulate(folder: Path, scenario: Scenario = DEMO, *, persons: int | None = None, seed: int = 1) -> None:
    """Write the scenario's database. Another number of `persons` scales every outcome's cases with it."""
    scenario = _sized(scenario, scenario.persons if persons is None else persons)
    for_truth, for_people, for_drugs, for_events, rng = np.random.default_rng(seed).spawn(5)
    truth = draw_truth(for_truth, scenario, formulary(scenario))
    people = draw_population(for_people, scenario)
    eras = _usual_eras(for_drugs, people, truth.drugs)
    events = _events(for_events, people, eras, truth)
    death = _deaths(rng, scenario, events)
    end = np.minimum(people.end, death)
    events = [moments.rows(moments.day <= end[moments.person]) for moments in events]
    if prompted := _prompted_eras(rng, scenario, truth, events):
        eras = eras.joined(*prompted).merged()

    outcome_ids, drug_ids = truth.write(folder)
    _seen(eras.within(people.start, end), people).write(folder, drug_ids)
    write_people(folder, people, end, death == end)
    write_plans(folder, people, end)
    write_diagnoses(folder, rng, people, end, events, outcome_ids)


def _sized(scenario: Scenario, persons: int) -> Scenario:
    outcomes = tuple(replace(each, cases=round(each.cases * persons / scenario.persons)) for each in scenario.outcomes)
    if persons < 2 * max(1, *(outcome.cases for outcome in outcomes)):
        raise StudyError("Too few persons to simulate. Ask for at least 2, and twice the cases of any outcome.")
    return replace(scenario, persons=persons, outcomes=outcomes)


def _usual_eras(rng: Generator, people: Population, drugs: Sequence[Drug]) -> Eras:
    """Eras that owe nothing to events. Some people take far more than others, and use falls off with a drug's rank."""
    use = rng.gamma(2, 1 / 2, len(people.start)) * (people.end - people.start + 1)

    def propose(count: int) -> Moments:
        person = rng.permutation(np.repeat(np.arange(len(use)), rng.multinomial(count, use / use.sum())))
        return Moments(person, rng.integers(people.start[person], people.end[person] + 1))

    starts = people.confounded(rng, propose, int(_STARTS_PER_YEAR * use.sum() / YEAR))
    popularity = 1 / (np.arange(len(drugs)) + 15)
    drug = rng.choice(len(drugs), len(starts.day), p=popularity / popularity.sum())
    usual_days = np.array([each.usual_days for each in drugs])[drug]
    return _courses(rng, starts, drug, usual_days).merged().within(people.start, people.end)


def _courses(rng: Generator, starts: Moments, drug: Ints, usual_days: Ints | int) -> Eras:
    days = (usual_days * rng.lognormal(0, 0.6, len(drug))).astype(int)
    return Eras(*(column.astype(np.int32) for column in (starts.person, drug, starts.day, starts.day + days)))


def _events(rng: Generator, people: Population, eras: Eras, truth: Truth) -> list[Moments]:
    changes = timeline(people, eras, len(truth.drugs))
    return [
        draw_events(rng, people, changes, log_rr, outcome.cases)
        for outcome, log_rr in zip(truth.outcomes, truth.log_rr + truth.bias, strict=True)
    ]


def _deaths(rng: Generator, scenario: Scenario, events: list[Moments]) -> Ints:
    """Each person's day of death, far off for those whom no event kills."""
    death = np.full(scenario.persons, DAY_SPAN)
    for outcome, moments in zip(scenario.outcomes, events, strict=True):
        fatal = moments.rows(rng.random(len(moments.day)) < outcome.fatality * scenario.fatal_events)
        np.minimum.at(death, fatal.person, fatal.day + _short_wait(rng, len(fatal.day)))
    return death


def _prompted_eras(rng: Generator, scenario: Scenario, truth: Truth, events: list[Moments]) -> list[Eras]:
    """Eras that an event or its early symptoms start."""
    eras = []
    for outcome, drug in np.argwhere(np.isin(truth.role, [Role.TREATMENT, Role.EARLY_SYMPTOM])):
        moments = events[outcome]
        count = len(moments.day)
        if truth.role[outcome, drug] == Role.TREATMENT:
            delay = rng.choice(len(scenario.treatment_delays), count, p=scenario.treatment_delays)
            share, days = scenario.treated_share, moments.day + delay
        else:
            share, days = scenario.symptom_share, moments.day - scenario.symptom_lead_days - _short_wait(rng, count)
        starts = Moments(moments.person, days).rows(rng.random(count) < share)
        eras.append(_courses(rng, starts, np.full(len(starts.day), drug), truth.drugs[drug].usual_days))
    return eras


def _short_wait(rng: Generator, count: int) -> Ints:
    """Five days on average, and none at all one time in six."""
    return rng.geometric(1 / 6, count) - 1


def _seen(eras: Eras, people: Population) -> Eras:
    """Claims show no drug between the days of admission and discharge, or without pharmacy cover."""
    if people.scenario.hospital_stays:
        eras = eras.outside(people.stay.first + 1, people.stay.last - 1)
    return eras.outside(*people.cover_gap) if people.scenario.cover_gaps else eras
