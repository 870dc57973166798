"""Age, season and calendar time, as groups or as splines that are constant within a calendar month.

Either way an effect is a set of windows, one column for each of its levels, and a basis that gives each level's log
ratio from the coefficients. Days count from 1970-01-01 and months from January 1970.
"""

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.timeline import Strata, Windows, ranges

KNOTS = 5


def month_of(day: Ints) -> Ints:
    return day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def first_day_of(month: Ints) -> Ints:
    return month.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def birthday(birth: Ints, years: Ints) -> Ints:
    """The first day at an age in completed years; 1 March for those born on a 29 February that the year lacks."""
    month = month_of(birth)
    return first_day_of(month + 12 * years) + birth - first_day_of(month)


def months(strata: Strata) -> Windows:
    """Each stratum cut into calendar months, with the month as the column."""
    low, high = month_of(strata.start), month_of(strata.end)
    stratum, month = ranges(low, high + 1)
    opening = first_day_of(np.arange(low.min(), high.max() + 2)).astype(np.int32)
    first, last = opening[month - low.min()], opening[month - low.min() + 1] - 1
    return Windows(stratum, month, np.maximum(first, strata.start[stratum]), np.minimum(last, strata.end[stratum]))


def groups(strata: Strata, cuts: Ints) -> Windows:
    """Each stratum cut at the first days of the later groups, which are by stratum and group, or alike for all."""
    cuts = np.broadcast_to(cuts, (len(strata), cuts.shape[-1]))
    first = np.maximum(np.column_stack([strata.start, cuts]), strata.start[:, None])
    last = np.minimum(np.column_stack([cuts - 1, strata.end]), strata.end[:, None])
    stratum, group = np.nonzero(first <= last)
    return Windows(stratum, group, first[stratum, group], last[stratum, group])


def season_groups(strata: Strata, opening_months: Ints) -> Windows:
    """Groups that open in the given months, January being 1; the last runs on over the new year."""
    monthly = months(strata)
    group = (np.searchsorted(opening_months, monthly.column % 12 + 1, side="right") - 1) % len(opening_months)
    order = np.lexsort((group, monthly.stratum))
    return Windows(monthly.stratum[order], group[order], monthly.first[order], monthly.last[order])


def trend_basis(levels: Ints, at_events: Ints, linear: bool = True) -> Floats:
    """A quadratic spline whose inner knots are the events' quantiles, with or without its straight-line part."""
    centre, width = float(np.median(at_events)), max(int(np.ptp(levels)), 1)
    x = (levels - centre) / width
    knots = (np.quantile(at_events, np.linspace(0, 1, KNOTS)[1:-1]) - centre) / width
    return np.column_stack([*([x] if linear else []), x**2, *(np.maximum(x - knot, 0) ** 2 for knot in knots)])


def season_basis(month: Ints) -> Floats:
    """A cyclic quadratic spline, with its first and last knots at the new year. One bump is the reference."""
    spans = KNOTS - 1
    position = ((month % 12 + 0.5) / 12 * spans)[:, None] - np.arange(1, spans)
    distance = np.abs(position % spans - 1.5)
    return np.asarray(np.where(distance < 0.5, 0.75 - distance**2, np.maximum(1.5 - distance, 0) ** 2 / 2))
