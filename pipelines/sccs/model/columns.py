"""One outcome's design: which windows make which columns.

The columns run: exposures, drugs, time groups, any probes, and last the months that the splines are made of.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.model.cases import Cases
from rxvigil.pipelines.sccs.model.sharing import shared
from rxvigil.pipelines.sccs.model.time_effects import Curve, TimeSettings, grouped_effects, spline_effects
from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.likelihood import Series
from rxvigil.sccs_core.case_series.timeline import Windows, timeline


@dataclass(frozen=True)
class Source:
    """All that decides an outcome's columns."""

    extract: Extract
    time: TimeSettings
    event_dependent_observation: bool


class Columns:
    """Takes windows in the order of their columns, and then makes the likelihood."""

    def __init__(self, source: Source, database: str, outcome: str, without: Sequence[int] = ()) -> None:
        """Starts with the study's terms, but for the exposures in `without`, and with the time groups."""
        self._source, self._key = source, (database, outcome)
        self.cases = Cases(source.extract, database, outcome)
        self._sets, self.count = list(self.cases.left_out()), 0
        self._families: list[int] = []
        numbers = [number for number in range(len(source.extract.catalogue.exposures)) if number not in without]
        exposures = [windows for number in numbers for windows in self.cases.of_exposure("risk", number)]
        sets = [*exposures, *self.cases.of_drugs("risk")]
        self.terms = _labels(sets)
        """The number, in the catalogue, of each of the first columns' terms."""
        self.add(sets, self.terms)
        self._grouped: list[tuple[Curve, int]] = []
        self._splines: list[Curve] = []
        for part in self.cases.parts:
            for effect in grouped_effects(source.time, part):
                self._grouped.append((effect.curve, self.count))
                self.add([effect.windows], _labels([effect.windows]))

    def add(self, sets: Iterable[Windows], labels: Ints, *, new_family: bool = False) -> Ints:
        """Give the next columns to the windows that have these labels, and return the columns."""
        if new_family:
            self._families.append(self.count)
        self._sets += [windows.renumbered(labels, self.count) for windows in sets]
        self.count += len(labels)
        return np.arange(self.count - len(labels), self.count)

    def finish(self) -> Series:
        sets, self._sets = self._sets, []
        levels, bases = self.count, []
        for part in self.cases.parts:
            for monthly in spline_effects(self._source.time, part):
                sets.append(monthly.windows.shifted(levels))
                bases.append(np.hstack(monthly.bases))
                self._splines += monthly.curves
                levels += len(bases[-1])
        laid = timeline(self.cases.strata, sets, levels)
        if self._source.event_dependent_observation:
            laid = laid.weighted(_censoring_weights(self._source.extract, *self._key))
        return Series(laid, block_diag(*bases) if bases else None, self._families)

    def curves(self, series: Series) -> list[Curve]:
        """The time effects, each with a basis over all of the series' coefficients after its terms'."""
        width, found = series.size - len(self.terms), []
        for curve, column in self._grouped:
            found.append(
                replace(curve, basis=curve.basis @ np.eye(curve.basis.shape[1], width, column - len(self.terms)))
            )
        mixing = np.pad(series.mixing, ((0, 0), (width - series.mixing.shape[1], 0)))
        for curve in self._splines:
            own, mixing = np.split(mixing, [curve.basis.shape[1]])
            found.append(replace(curve, basis=curve.basis @ own))
        return [curve for curve in found if len(curve.at)]


def _labels(sets: Iterable[Windows]) -> Ints:
    return np.unique(np.concatenate([np.flatnonzero(np.bincount(windows.column)) for windows in sets]))


@shared(4)
def _censoring_weights(extract: Extract, database: str, outcome: str) -> Callable[[Ints, Ints, Ints], Floats]:
    # Imported here because it brings in scipy.optimize, which no other study should wait for.
    from rxvigil.sccs_core.case_series.censoring import fit_censoring

    cases = Cases(extract, database, outcome)
    strata, birth = cases.strata, cases.joined(lambda part: part.birth)
    first_event = strata.event_day[np.searchsorted(strata.event_stratum, np.arange(len(strata)))]
    administrative = np.concatenate([part.every_period.administrative_end[part.periods] for part in cases.parts])
    model = fit_censoring(strata.start - birth, first_event - birth, strata.end - birth, administrative)
    return lambda stratum, first, last: model.weights(stratum, first - birth[stratum], last - birth[stratum])
