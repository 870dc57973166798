"""One outcome's cases, laid out so that a pass over them costs a step for each window, not for each constant era."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series._layout import lay_out

LEFT_OUT = -1
"""The column of windows whose days are not at risk."""


@dataclass(frozen=True)
class Strata:
    """Observation periods that hold an event, in order of person, and their events in order of stratum and day."""

    person: Ints
    start: Ints
    end: Ints
    event_stratum: Ints
    event_day: Ints

    def __len__(self) -> int:
        return len(self.start)

    @property
    def events(self) -> Ints:
        return np.bincount(self.event_stratum, minlength=len(self))

    def events_in(self, windows: "Windows") -> Ints:
        events = _moments(self.event_stratum, self.event_day)
        before, by_end = (
            np.searchsorted(events, _moments(windows.stratum, day)) for day in (windows.first, windows.last + 1)
        )
        return by_end - before


def _moments(stratum: Ints, day: Ints) -> Ints:
    """One number that orders by stratum and then by day."""
    return stratum.astype(np.int64) * 2**32 + day


@dataclass(frozen=True)
class Windows:
    """Days on which a column is 1, ends included, in order of stratum and column. Those of a column never overlap."""

    stratum: Ints
    column: Ints
    first: Ints
    last: Ints

    def shifted(self, columns: int) -> "Windows":
        return replace(self, column=self.column + columns)

    def renumbered(self, kept: Ints, first_column: int = 0) -> "Windows":
        """The windows of some columns, which take the numbers from `first_column` on."""
        number = np.full(max(self.column.max(initial=0), kept.max(initial=0)) + 1, -1, np.int32)
        number[kept] = first_column + np.arange(len(kept))
        column = number[self.column]
        rows = slice(None) if column.min(initial=0) >= 0 else np.flatnonzero(column >= 0)
        return Windows(self.stratum[rows], column[rows], self.first[rows], self.last[rows])


@dataclass(frozen=True)
class Timeline:
    # By stratum.
    person: Ints
    stratum_events: Floats
    days: Floats
    boundary_bounds: Ints
    run_bounds: Ints
    # By boundary, in order of time: what changes there, and the time at risk until the next one.
    change: Ints
    """2c where column c switches on, 2c + 1 where it switches off, and twice the number of columns for neither."""
    day: Ints
    """Right at a window's boundaries, and on both sides of any time at risk."""
    length: Floats
    # By run, which is a window given by its two boundaries' positions in the stratum.
    column: Ints
    opens: Ints
    closes: Ints
    events: Floats
    repeats: Ints
    """Whether the run before it has the same stratum and column."""
    # By column.
    exposed_cases: Ints
    exposed_events: Ints
    exposed_days: Ints

    @property
    def columns(self) -> int:
        return len(self.exposed_days)

    def weighted(self, integral: Callable[[Ints, Ints, Ints], Floats]) -> "Timeline":
        """Count each stretch of time at risk as `integral(stratum, first day, last day)` in place of its days."""
        at = np.flatnonzero(self.length)
        stratum = np.searchsorted(self.boundary_bounds, at, side="right") - 1
        weight = integral(stratum, self.day[at], self.day[at + 1] - 1)
        share = weight / np.bincount(stratum, weight)[stratum]
        length = np.zeros_like(self.length)
        # An event may fall on any day at risk, so none may have no weight at all.
        length[at] = np.maximum(share * self.days[stratum], 1e-6)
        return replace(self, length=length)


def timeline(strata: Strata, sets: Sequence[Windows], columns: int) -> Timeline:
    """Lay out sets of windows, each of which has later columns than the one before."""
    edges = np.arange(len(strata) + 1)
    bounds = np.zeros((len(sets), len(edges)), np.int64)
    offset = 0
    for row, windows in zip(bounds, sets, strict=True):
        row[:] = offset + np.searchsorted(windows.stratum, edges.astype(windows.stratum.dtype))
        offset += len(windows.stratum)
    column, first, last = (
        np.concatenate([np.empty(0, np.int32), *(getattr(windows, field) for windows in sets)], dtype=np.int32)
        for field in ("column", "first", "last")
    )
    person = strata.person.astype(np.int64)
    arrays = lay_out(
        strata.start.astype(np.int32),
        strata.end.astype(np.int32),
        person,
        np.searchsorted(strata.event_stratum, edges),
        strata.event_day.astype(np.int32),
        bounds,
        column,
        first,
        last,
        columns,
    )
    return Timeline(person=person, stratum_events=strata.events.astype(np.float32), **arrays)


def ranges(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Every value from each `low` to just before its `high`, after the index of the range that it came from."""
    sizes = high - low
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return owner, np.arange(len(owner)) + np.repeat(high - np.cumsum(sizes), sizes)
