"""Takes the Normal(0, 1) prior back out of wide estimates.

A posterior's mode and variance fix the slope and curvature of the log-likelihood at the mode. A parabola through them
overstates what a few events prove, so the curve used is a Poisson count's, which has a case series' skew.
"""

from typing import NamedTuple

import numpy as np

from rxvigil.sccs_core.arrays import Floats


class Counts(NamedTuple):
    """The log-likelihood of a log ratio b is observed × b − expected × exp(b)."""

    observed: Floats
    expected: Floats


def equivalent_counts(mode: Floats, variance: Floats) -> Counts:
    """The counts that would give these wide estimates. A missing estimate is no count at all."""
    known = np.isfinite(mode) & (variance > 0)
    mode, variance = np.where(known, mode, 0), np.where(known, variance, 1)
    fitted = np.maximum(1 / variance - 1, np.maximum(-mode, 0))
    return Counts(fitted + mode, fitted * np.exp(-mode))


def without_prior(mode: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Log ratios and standard errors, for calibration and heterogeneity; NaN where an estimate is mostly prior."""
    observed, expected = equivalent_counts(mode, variance)
    # Half an event keeps a count of zero finite.
    observed = np.where(np.isfinite(mode) & (variance > 0) & (variance <= 0.5), np.maximum(observed, 0.5), np.nan)
    return np.log(observed / expected), 1 / np.sqrt(observed)
