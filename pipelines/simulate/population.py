"""The simulated people: when they are observed, when their drugs go unseen, and how their risk moves with time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.simulate.scenario import Scenario
from rxvigil.pipelines.simulate.writer import day
from rxvigil.sccs_core.arrays import Flags, Floats, Ints

FIRST_DAY, LAST_DAY = day("2008-01-01"), day("2013-12-31")
YEAR = 365.25


class Spells(NamedTuple):
    """At most one spell for each person. Those who have none have day 0 for both ends."""

    first: Ints
    last: Ints


class Moments(NamedTuple):
    person: Ints
    day: Ints

    def rows(self, chosen: Ints | Flags | slice) -> "Moments":
        return Moments(self.person[chosen], self.day[chosen])

    def joined(self, *others: "Moments") -> "Moments":
        return Moments(*map(np.concatenate, zip(self, *others, strict=True)))


@dataclass(frozen=True)
class Population:
    scenario: Scenario
    birth: Ints
    female: Flags
    start: Ints
    end: Ints
    """The end of enrolment, which death may forestall."""
    stay: Spells
    cover_gap: Spells

    def confounded(self, rng: Generator, propose: Callable[[int], Moments], count: int) -> Moments:
        """Draw moments whose rate is that of `propose` times the effects of age, season and calendar time."""
        scenario = self.scenario
        drawn = propose(0 if scenario.age_effect or scenario.season_effect or scenario.calendar_effect else count)
        while len(drawn.day) < count:
            proposed = propose(count)
            drawn = drawn.joined(proposed.rows(rng.random(count) < np.exp(self._below_peak(proposed))))
        return drawn.rows(slice(count))

    def _below_peak(self, moments: Moments) -> Floats:
        """The log rate, less a bound on it for that person. A person's own level drops out of a case series."""
        scenario, (person, days) = self.scenario, moments
        span = np.stack([days, self.start[person], self.end[person]])
        age = scenario.age_effect * ((span - self.birth[person]) / YEAR - 40) ** 2 / 60
        calendar = scenario.calendar_effect * np.tanh((span - (FIRST_DAY + LAST_DAY) / 2) / (1.5 * YEAR))
        season = scenario.season_effect * np.cos(2 * np.pi * (days - 15) / YEAR) - abs(scenario.season_effect)
        below: Floats = age[0] - age.max(axis=0) + calendar[0] - calendar.max(axis=0) + season
        return below


def draw_population(rng: Generator, scenario: Scenario) -> Population:
    """Adults of 40 to 85, half of them enrolled from the first day, who stay a year or more."""
    size = scenario.persons
    start = np.where(rng.random(size) < 0.5, FIRST_DAY, rng.integers(FIRST_DAY, LAST_DAY - 365, size))
    end = np.minimum(start + 365 + rng.exponential(5 * YEAR, size).astype(int), LAST_DAY)
    birth = start - rng.integers(int(40 * YEAR), int(85 * YEAR), size)

    def spells(share: float, shortest: int, longest: int) -> Spells:
        days = rng.integers(shortest, longest + 1, size)
        first, has = rng.integers(start + 1, end - days), rng.random(size) < share
        return Spells(first * has, (first + days) * has)

    stay, cover_gap = spells(0.6 * scenario.hospital_stays, 5, 45), spells(0.7 * scenario.cover_gaps, 180, 360)
    return Population(scenario, birth, rng.random(size) < 0.53, start, end, stay, cover_gap)
