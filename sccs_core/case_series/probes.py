"""A fit with two probe terms for every drug, which triples the columns.

The full Hessian would cost 27 times the study's own, so a drug's probes take their variances from the clusters of
correlated terms alone, which leaves their intervals within a few percent of the full ones.
"""

from dataclasses import dataclass

import numpy as np

from rxvigil.sccs_core.arrays import Z95, Flags, Floats, Ints
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss, Series
from rxvigil.sccs_core.case_series.mode import LANE_TOLERANCE
from rxvigil.sccs_core.case_series.prior import Prior, Tree, Variances
from rxvigil.sccs_core.case_series.profile import Profiler
from rxvigil.sccs_core.case_series.solver import RUN_OFF, solve
from rxvigil.sccs_core.case_series.time_effects import month_of


@dataclass(frozen=True)
class Probed:
    """By indicator column, on the log scale; `beta` also has the real-valued ones."""

    beta: Floats
    variance: Floats
    lower: Floats
    upper: Floats
    converged: bool

    @property
    def value(self) -> Floats:
        """Infinite where the estimate is, and missing where the data say nothing."""
        open_side = np.where(np.isinf(self.lower), -np.inf, 0), np.where(np.isinf(self.upper), np.inf, 0)
        with np.errstate(invalid="ignore"):
            return np.asarray(self.beta[: len(self.lower)] + open_side[0] + open_side[1])


def fit_probes(series: Series, shrunk: Flags, profiled: Ints) -> Probed:
    """The `shrunk` columns have the wide prior. The `profiled` ones are flat, and may have few events or none."""
    likelihood = Likelihood([series])
    prior = Prior.normal(Tree(np.arange(series.size), shrunk, likelihood.real_valued), Variances())
    loss = Loss(likelihood, likelihood.everyone())
    solution = solve(loss, prior, np.zeros((series.size, 1)), LANE_TOLERANCE)
    beta, indicators = solution.beta[:, 0], slice(series.indicators)
    variance = likelihood.curvature.variances(loss(solution.beta)[2][:, 0], 1 / prior.variance)[indicators]
    lower, upper = (beta[indicators] + side * Z95 * np.sqrt(variance) for side in (-1, 1))
    start = np.where(variance[profiled] > 1 / RUN_OFF, np.inf, variance[profiled])
    lower[profiled], upper[profiled], settled = Profiler(likelihood, prior, beta).intervals(profiled, start)
    return Probed(beta, variance, lower, upper, bool(solution.converged.all() and settled.all()))


def events_by_month(
    series: Series, beta: Floats, event_day: Ints, first_day: int, last_day: int
) -> tuple[Ints, Floats]:
    """The events observed in each calendar month, and those that the model expects."""
    month = month_of(np.arange(first_day, last_day + 1))
    month -= month[0]
    expected = np.bincount(month, series.passes.expected_by_day(series.on_columns(beta), first_day, last_day))
    return np.bincount(month[event_day - first_day], minlength=len(expected)), np.where(expected > 1e-9, expected, 0)
