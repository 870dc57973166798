"""Figures behind two checks of a case series, as OHDSI defines them: stability over time, and power."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from rxvigil.sccs_core.arrays import Z95, Floats, Ints
from rxvigil.sccs_core.evidence.scalar_search import crossing, peak

STABLE_RATIO = 1.10
_POWER = 0.8
_LARGEST_LOG_RATIO = 10.0


class Stability(NamedTuple):
    """The typical factor between a month's observed and expected events, and the p-value of its passing 1.10."""

    ratio: float
    p: float


def time_stability(observed: Floats | Ints, expected: Floats) -> Stability:
    """Take each month's count as Poisson, with a mean as likely to be expected × ratio as expected / ratio.

    Months in which nothing is expected are left out. With fewer than two others the ratio is NaN and p is 1.
    """
    seen, due = observed[expected > 0], expected[expected > 0]
    if len(due) < 2:
        return Stability(np.nan, 1.0)

    def log_likelihood(log_ratios: Floats) -> Floats:
        shift = log_ratios[:, None]
        months = np.logaddexp(seen * shift - due * np.exp(shift), -seen * shift - due * np.exp(-shift))
        total: Floats = months.sum(axis=1)
        return total

    best = peak(log_likelihood, 0, np.log(10))
    at_best, at_limit = log_likelihood(np.array([best, min(best, np.log(STABLE_RATIO))]))
    return Stability(float(np.exp(best)), float(chdtrc(1, max(2 * (at_best - at_limit), 0))))


def minimum_detectable_ratio(events: Floats | Ints, exposed_share: Floats) -> Floats:
    """The least ratio that a two-sided 5% test finds with 80% power; infinite when none is in reach.

    `events` and `exposed_share`, the share of observed days that are exposed, are those of the cases who were ever
    exposed. Power is by the signed root of the likelihood ratio (Musonda, Farrington and Whitaker 2006).
    """
    possible = (events >= 1) & (exposed_share > 0) & (exposed_share < 1)
    count, share = np.where(possible, events, 1), np.where(possible, exposed_share, 0.5)

    def spare_power(log_rr: Floats) -> Floats:
        growth = share * np.expm1(log_rr)
        exposed = (share + growth) / (1 + growth)
        deviance = np.maximum(2 * (exposed * log_rr - np.log1p(growth)), np.finfo(float).tiny)
        spread = log_rr * np.sqrt(exposed * (1 - exposed) / deviance)
        spare: Floats = np.sqrt(count * deviance) - Z95 - ndtri(_POWER) * spread
        return spare

    log_rr = crossing(spare_power, np.zeros(share.shape), np.full(share.shape, _LARGEST_LOG_RATIO))
    return np.where(possible & (log_rr < _LARGEST_LOG_RATIO), np.exp(log_rr), np.inf)
