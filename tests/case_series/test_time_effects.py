from datetime import date, timedelta

import numpy as np
import pytest
from scipy.interpolate import BSpline

from rxvigil.sccs_core.case_series import time_effects
from rxvigil.sccs_core.case_series.onset import EDGES, events_by_onset
from rxvigil.sccs_core.case_series.timeline import Strata

STRATA = Strata(
    *map(np.array, ([0, 1, 2], [-400, 15_000, 59], [30, 15_700, 59], [0, 1, 1, 2], [0, 15_100, 15_108, 59]))
)


def dated(day):
    return date(1970, 1, 1) + timedelta(int(day))


def by_day(windows):
    rows = zip(windows.stratum, windows.column, windows.first, windows.last, strict=True)
    return sorted((stratum, day, column) for stratum, column, first, last in rows for day in range(first, last + 1))


def every_day(level):
    return [(s, day, level(day)) for s in range(3) for day in range(STRATA.start[s], STRATA.end[s] + 1)]


def test_every_day_is_in_its_own_month_group_and_season():
    month = every_day(lambda day: 12 * (dated(day).year - 1970) + dated(day).month - 1)
    assert by_day(time_effects.months(STRATA)) == month
    group = every_day(lambda day: (day >= 0) + (day >= 15_200))
    assert by_day(time_effects.groups(STRATA, np.array([0, 15_200]))) == group
    season = every_day(lambda day: 0 if 4 <= dated(day).month < 10 else 1)
    assert by_day(time_effects.season_groups(STRATA, np.array([4, 10]))) == season


def test_a_leap_day_birthday_falls_on_the_first_of_march():
    born = np.array([(date(2000, 2, 29) - date(1970, 1, 1)).days])
    assert [*map(dated, time_effects.birthday(born, np.array([1, 4])))] == [date(2001, 3, 1), date(2004, 2, 29)]


def spans(basis, curves):
    with_constant = np.column_stack([np.ones(len(basis)), basis])
    return np.allclose(with_constant @ np.linalg.lstsq(with_constant, curves)[0], curves)


def test_the_trend_spans_the_quadratic_b_splines_on_the_events_quartiles():
    levels = np.arange(101)
    splines = BSpline.design_matrix(levels, [0, 0, 0, 30, 40, 70, 100, 100, 100], 2).toarray()
    basis = time_effects.trend_basis(levels, np.array([10, 30, 40, 70, 90]))
    assert basis.shape[1] == splines.shape[1] - 1
    assert spans(basis, splines)


def test_the_season_spans_the_cyclic_quadratic_b_splines():
    open_ended = BSpline.design_matrix(np.arange(12) + 0.5, 3.0 * np.arange(-2, 7), 2).toarray()
    wrapped = open_ended[:, :4] + np.pad(open_ended[:, 4:], ((0, 0), (0, 2)))
    assert spans(time_effects.season_basis(np.arange(24, 36)), wrapped)


def test_events_are_counted_from_each_stratums_own_start():
    observed, expected = events_by_onset(STRATA, np.array([1]), np.array([15_100]))
    assert {int(EDGES[place]): int(observed[place]) for place in np.flatnonzero(observed)} == {0: 1, 8: 1}
    assert expected == pytest.approx(np.diff(EDGES) * 2 / 701)
