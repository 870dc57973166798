"""The columns for a study's age, season and calendar effects. Each database has effects of its own."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rxvigil.pipelines.sccs.model.cases import Part
from rxvigil.pipelines.sccs.study.time_effects import Age, AgeGroups, Calendar, CalendarGroups, Season, SeasonGroups
from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series import time_effects
from rxvigil.sccs_core.case_series.time_effects import month_of
from rxvigil.sccs_core.case_series.timeline import Windows

DAYS_IN_YEAR = 365.25


class TimeSettings(NamedTuple):
    age: Age
    season: Season
    calendar: Calendar


@dataclass(frozen=True)
class Curve:
    """An effect as it is reported: at ages in years, months from 1 to 12, or years with their fractions."""

    effect: str
    database: str
    at: Floats
    labels: list[str]
    basis: Floats
    """The points by the effect's own coefficients."""
    reference: int


@dataclass(frozen=True)
class Grouped:
    windows: Windows
    """Of every group but the reference, which has the most events."""
    curve: Curve


@dataclass(frozen=True)
class Monthly:
    """Splines whose value is set by one kind of month: the age in months, or the calendar month."""

    windows: Windows
    bases: list[Floats]
    curves: list[Curve]


def grouped_effects(settings: TimeSettings, part: Part) -> Iterator[Grouped]:
    strata = part.strata
    if isinstance(settings.age, AgeGroups):
        cuts = np.array(settings.age.groups_years or settings.age.groups_days)
        in_years, birth = bool(settings.age.groups_years), part.birth[:, None]
        windows = time_effects.groups(strata, time_effects.birthday(birth, cuts) if in_years else birth + cuts)
        unit = "years" if in_years else "days"
        labels = [f"under {cuts[0]} {unit}", *(f"from {cut} {unit}" for cut in cuts)]
        yield _grouped("age", part, windows, np.append(0, cuts) / (1 if in_years else DAYS_IN_YEAR), labels)
    if isinstance(settings.season, SeasonGroups):
        months = np.array(settings.season.groups_months)
        labels = [f"from {calendar.month_name[month]}" for month in months]
        yield _grouped("season", part, time_effects.season_groups(strata, months), months.astype(float), labels)
    if isinstance(settings.calendar, CalendarGroups):
        dates = settings.calendar.groups_dates
        cuts = np.array(dates, "datetime64[D]").astype(np.int64)
        labels = [f"before {dates[0]}", *(f"from {date}" for date in dates)]
        at = 1970 + np.append(cuts[0] - DAYS_IN_YEAR, cuts) / DAYS_IN_YEAR
        yield _grouped("calendar", part, time_effects.groups(strata, cuts), at, labels)


def _grouped(effect: str, part: Part, windows: Windows, at: Floats, labels: list[str]) -> Grouped:
    events = np.bincount(windows.column, part.strata.events_in(windows), len(labels))
    reference = int(np.argmax(events))
    others = np.flatnonzero(
        (np.bincount(windows.column, minlength=len(labels)) > 0) & (np.arange(len(labels)) != reference)
    )
    shown = np.union1d(others, [reference])
    basis = (shown[:, None] == others).astype(float)
    curve = Curve(
        effect, part.database, at[shown], [labels[k] for k in shown], basis, int(np.searchsorted(shown, reference))
    )
    return Grouped(part.stacked(windows.renumbered(others)), curve)


def spline_effects(settings: TimeSettings, part: Part) -> Iterator[Monthly]:
    if "spline" not in settings:
        return
    strata = part.strata
    months, event_month = time_effects.months(strata), month_of(strata.event_day)
    if settings.age == "spline":
        born = month_of(part.birth)
        windows, ages = _from_zero(replace(months, column=months.column - born[months.stratum]))
        at_events = event_month - born[strata.event_stratum]
        basis = time_effects.trend_basis(ages, at_events)
        shown = _typical(ages, at_events)
        labels = [f"{age / 12:.1f} years" for age in ages[shown]]
        curve = Curve("age", part.database, ages[shown] / 12, labels, basis[shown], len(shown) // 2)
        yield Monthly(part.stacked(windows), [basis], [curve])

    windows, levels = _from_zero(months)
    bases, curves = [], []
    if settings.season == "spline":
        year = np.arange(12)
        bases.append(time_effects.season_basis(levels))
        labels = list(calendar.month_name)[1:]
        curves.append(Curve("season", part.database, year + 1.0, labels, time_effects.season_basis(year), 0))
    if settings.calendar == "spline":
        # Within a person, age and calendar time rise together, so only one of them can have a straight-line trend.
        bases.append(time_effects.trend_basis(levels, event_month, linear=settings.age != "spline"))
        shown = _typical(levels, event_month)
        labels = [str(month) for month in levels[shown].astype("datetime64[M]")]
        curves.append(
            Curve("calendar", part.database, 1970 + levels[shown] / 12, labels, bases[-1][shown], len(shown) // 2)
        )
    if bases:
        yield Monthly(part.stacked(windows), bases, curves)


def _from_zero(windows: Windows) -> tuple[Windows, Ints]:
    low, high = int(windows.column.min()), int(windows.column.max())
    return windows.shifted(-low), np.arange(low, high + 1)


def _typical(levels: Ints, at_events: Ints) -> Ints:
    """Up to 40 levels between the fifth lowest event and the fifth highest, so that the ends point to no one person."""
    ordered = np.sort(at_events)
    if len(ordered) < 10:
        return np.empty(0, np.int64)
    return np.unique(np.linspace(ordered[4], ordered[-5], 40).round().astype(np.int64) - int(levels[0]))
