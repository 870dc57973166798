"""One outcome's strata and their windows, from one database or stacked from several."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rxvigil.pipelines.sccs.extract.catalogue import WindowKind
from rxvigil.pipelines.sccs.model.arrays import (
    Extract,
    Periods,
    Spans,
    days_left_out,
    drug_windows,
    exposure_windows,
    periods_of,
)
from rxvigil.sccs_core.arrays import Ints
from rxvigil.sccs_core.case_series.timeline import Strata, Windows


@dataclass(frozen=True)
class Part:
    """One database's strata."""

    database: str
    first_stratum: int
    periods: Ints
    strata: Strata
    every_period: Periods

    @property
    def birth(self) -> Ints:
        assert self.every_period.birth is not None, "the extract has no dates of birth"
        return self.every_period.birth[self.periods]

    def stacked(self, windows: Windows) -> Windows:
        return replace(windows, stratum=windows.stratum + self.first_stratum) if self.first_stratum else windows


class Cases:
    def __init__(self, extract: Extract, database: str, outcome: str) -> None:
        """Persons keep their numbers in the extract, so that they are the same for every outcome."""
        self.extract, self.database, self.outcome = extract, database, outcome
        self.parts: list[Part] = []
        persons = strata = 0
        for name in extract.catalogue.parts_of(database):
            periods = periods_of(extract, name)
            if outcome in periods.events:
                period, day = periods.events[outcome]
                held, stratum = np.unique(period, return_inverse=True)
                own = Strata(persons + periods.person[held], periods.start[held], periods.end[held], stratum, day)
                self.parts.append(Part(name, strata, held, own, periods))
                strata += len(held)
            persons += int(periods.person.max(initial=-1)) + 1
        self.strata = Strata(
            person=self.joined(lambda part: part.strata.person),
            start=self.joined(lambda part: part.strata.start),
            end=self.joined(lambda part: part.strata.end),
            event_stratum=self.joined(lambda part: part.strata.event_stratum + part.first_stratum),
            event_day=self.joined(lambda part: part.strata.event_day),
        )

    def joined(self, of_part: Callable[[Part], Ints]) -> Ints:
        return np.concatenate([of_part(part) for part in self.parts])

    def left_out(self) -> Iterator[Windows]:
        return self._windows(lambda database: days_left_out(self.extract, database))

    def last_observed(self, days: int) -> Iterator[Windows]:
        """The last days of observation, where the study's limits have left any."""
        for part in self.parts:
            first = np.maximum(part.every_period.observation_end[part.periods] - days + 1, part.strata.start)
            stratum = np.flatnonzero(first <= part.strata.end)
            yield part.stacked(Windows(stratum, stratum * 0, first[stratum], part.strata.end[stratum]))

    def of_exposure(self, kind: WindowKind, number: int) -> Iterator[Windows]:
        return self._windows(lambda database: exposure_windows(self.extract, database, kind, number))

    def of_drugs(self, kind: WindowKind) -> Iterator[Windows]:
        return self._windows(lambda database: drug_windows(self.extract, database, kind))

    def _windows(self, spans: Callable[[str], Spans]) -> Iterator[Windows]:
        return (part.stacked(spans(part.database).within(part.periods)) for part in self.parts)
