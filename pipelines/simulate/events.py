"""Events from a Poisson process whose rate each era multiplies, from the day after its start to its end."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.simulate.eras import DAY_SPAN, Eras
from rxvigil.pipelines.simulate.population import Moments, Population
from rxvigil.sccs_core.arrays import Floats, Ints

_LOG_RR_IN_HOSPITAL = np.log(10)
_SUSCEPTIBLE_PER_CASE = 15
"""Only so many people can have an outcome, so that drawing it costs in proportion to its cases."""
_FRAILTY_SD = 0.4


class Timeline(NamedTuple):
    """Every day on which a person's rate may change, in order of person and day."""

    first_row: Ints
    """Of each person, and one past the last."""
    day: Ints
    days: Ints
    """Until the next change."""
    cause: Ints
    """A drug, or one past the last for a hospital stay."""
    sign: Ints
    """1 where the cause begins to act, −1 where it ceases, 0 at the ends of observation."""


def timeline(people: Population, eras: Eras, drugs: int) -> Timeline:
    """`eras` must lie within observation."""
    everyone, admitted = np.arange(len(people.start)), np.flatnonzero(people.stay.first)
    acting = eras.joined(Eras(admitted, np.full_like(admitted, drugs), *(ends[admitted] for ends in people.stay)))
    person = np.concatenate([everyone, everyone, acting.person, acting.person])
    key = person * DAY_SPAN + np.concatenate([people.start, people.end + 1, acting.start + 1, acting.end + 1])
    sign = np.repeat(np.array([0, 1, -1], np.int8), [2 * len(everyone), len(acting.drug), len(acting.drug)])
    cause = np.concatenate([np.zeros(2 * len(everyone), int), acting.drug, acting.drug], dtype=np.int32)
    first_row = np.append(0, np.cumsum(np.bincount(person)))
    order = np.argsort(key, kind="stable")
    day = (key[order] % DAY_SPAN).astype(np.int32)
    days = np.diff(day, append=day[-1])
    days[first_row[1:] - 1] = 0
    return Timeline(first_row, day, days, cause[order], sign[order])


def draw_events(rng: Generator, people: Population, changes: Timeline, log_rr: Floats, cases: int) -> Moments:
    """One outcome's events. They arrive one by one, and the process stops short of one case too many."""
    persons = len(people.start)
    susceptible = np.sort(rng.choice(persons, min(persons, _SUSCEPTIBLE_PER_CASE * cases + 1), replace=False))
    sizes = changes.first_row[susceptible + 1] - changes.first_row[susceptible]
    rows = np.repeat(changes.first_row[susceptible] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    person = np.repeat(susceptible, sizes)
    # Each person's steps add up to zero, so one running sum serves them all.
    log_rate = np.cumsum(np.append(log_rr, _LOG_RR_IN_HOSPITAL)[changes.cause[rows]] * changes.sign[rows])
    log_rate += np.repeat(rng.normal(0, _FRAILTY_SD, len(susceptible)), sizes)
    cumulative = np.cumsum(np.exp(log_rate) * changes.days[rows])

    def propose(count: int) -> Moments:
        hit = np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right")
        return Moments(person[hit], changes.day[rows[hit]] + rng.integers(changes.days[rows[hit]]))

    events = people.confounded(rng, propose, 2 * cases + 1)
    while len(arrivals := np.unique(events.person, return_index=True)[1]) <= cases:
        events = events.joined(people.confounded(rng, propose, len(events.day)))
    return events.rows(slice(np.sort(arrivals)[cases]))
