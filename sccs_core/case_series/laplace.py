"""Intervals under a Laplace prior, whose kink at zero leaves the mode no useful curvature.

Each term's posterior is taken as its own exact prior times a normal likelihood, from which the other terms have been
integrated out under the normal prior of the same variance.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from rxvigil.sccs_core.arrays import Floats


def laplace_interval(mean: Floats, variance: Floats, prior_variance: float) -> tuple[Floats, Floats]:
    """The central 95%, from a term's posterior mean and variance under that normal prior."""
    precision = np.maximum(1 / variance - 1 / prior_variance, 1e-6 / prior_variance)
    pull, rate = mean / variance, np.sqrt(2 / prior_variance)
    return _lower_bound(precision, pull, rate), -_lower_bound(precision, -pull, rate)


def _lower_bound(precision: Floats, pull: Floats, rate: float) -> Floats:
    """The density is two normal halves that meet at zero."""
    scale = 1 / np.sqrt(precision)
    below, above = (pull + rate) * scale, (pull - rate) * scale
    mass_below, mass_above = below**2 / 2 + log_ndtr(-below), above**2 / 2 + log_ndtr(above)
    total = np.logaddexp(mass_below, mass_above)
    if_negative = below + ndtri_exp(np.minimum(np.log(0.025) + total - below**2 / 2, 0))
    if_positive = above - ndtri_exp(np.minimum(np.log(0.975) + total - above**2 / 2, 0))
    return np.asarray(scale * np.where(mass_below - total > np.log(0.025), if_negative, if_positive))
