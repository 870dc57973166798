"""Intervals under a Laplace prior, whose kink at zero leaves the mode no useful curvature.

Each term's posterior is taken as its own exact prior times a normal likelihood, from which the other terms have been
integrated out under the normal prior of the same variance.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.evidence.scalar_search import peak


def laplace_interval(
    mean: Floats, variance: Floats, prior_variance: float, tuned: bool = False
) -> tuple[Floats, Floats]:
    """The central 95%, from the terms' posterior means and variances under that normal prior.

    A variance `tuned` for the mode's predictions is several times the true one, to make up for the mode's zeros, and
    would give intervals that cover too often. It gives way to the likeliest variance, down to a tenth of itself.
    """
    precision, pull = np.maximum(1 / variance - 1 / prior_variance, 1e-6 / prior_variance), mean / variance
    if tuned:

        def evidence(log_shares: Floats) -> Floats:
            spread = prior_variance * np.exp(log_shares)[:, None]
            return np.asarray((pull**2 / (precision + 1 / spread) - np.log1p(precision * spread)).sum(axis=1))

        prior_variance *= np.exp(peak(evidence, np.log(0.1), 0))
    rate = np.sqrt(2 / prior_variance)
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
