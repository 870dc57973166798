"""When events fall, counted from the day that a drug was first started in their stratum."""

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.timeline import Strata

EDGES = np.concatenate([np.arange(-84, 1, 7), np.arange(1, 86, 7)])
"""Twelve weeks before, day 0 by itself, and twelve weeks after: each bin's first day, and the day after the last."""


def events_by_onset(strata: Strata, stratum: Ints, started: Ints) -> tuple[Ints, Floats]:
    """Events in each bin, and those expected if each stratum's were spread evenly. Each stratum is given once."""
    origin = np.full(len(strata), np.iinfo(np.int32).min, np.int64)
    origin[stratum] = started
    observed = np.diff(np.searchsorted(np.sort(strata.event_day - origin[strata.event_stratum]), EDGES))
    opens, closes = strata.start[stratum], strata.end[stratum] + 1
    days = np.diff(np.clip(started[:, None] + EDGES, opens[:, None], closes[:, None]), axis=1)
    return observed, (strata.events[stratum] / (closes - opens)) @ days
