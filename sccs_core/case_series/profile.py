"""Profile likelihoods of flat terms: each value of one term in a lane of its own, with all other terms refitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rxvigil.sccs_core.arrays import Z95, Flags, Floats, Ints
from rxvigil.sccs_core.case_series._likelihood import LANES
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss
from rxvigil.sccs_core.case_series.mode import UNDETERMINED, find_modes, in_lanes
from rxvigil.sccs_core.case_series.prior import Prior

CRITICAL_DROP = Z95**2 / 2
LONGEST_STRIDE = 3.0
FAR = 25.0
"""A log ratio that stands for infinity."""


@dataclass(frozen=True)
class Profiler:
    likelihood: Likelihood
    prior: Prior
    mode: Floats

    @cached_property
    def _loss(self) -> Loss:
        return Loss(self.likelihood, self.likelihood.everyone(LANES))

    @cached_property
    def _exact(self) -> Loss:
        """For the heights, since single precision would blur those of a large study."""
        return Loss(self.likelihood, self.likelihood.everyone())

    @cached_property
    def _peak(self) -> float:
        return self._height(self.mode)[0]

    def _height(self, beta: Floats) -> tuple[float, Floats]:
        return self._exact.objective(self.prior.flatter(), beta)

    def intervals(self, columns: Ints, variance: Floats) -> tuple[Floats, Floats, Flags]:
        """Lower and upper bounds, infinite where the data set none; and convergence. `variance` only gives a start."""
        column, side = np.repeat(columns, 2), np.tile([-1.0, 1.0], len(columns))
        spread = np.repeat(variance, 2)
        value = np.where(spread > UNDETERMINED, side * FAR, self.mode[column] + side * Z95 * np.sqrt(spread))
        converged = np.ones(len(column), bool)
        for first in range(0, len(column), LANES):
            batch = slice(first, first + LANES)
            value[batch], converged[batch] = self._bounds(column[batch], side[batch], value[batch].clip(-FAR, FAR))
        return value[::2], value[1::2], converged[::2] & converged[1::2]

    def curve(self, column: int, lower: float, upper: float) -> tuple[Floats, Floats, Floats]:
        """Log ratios across and beyond an interval, with the log-likelihood below its peak and its slope at each."""
        low, high = max(lower, min(upper, FAR) - 6), min(upper, max(lower, -FAR) + 6)
        values = np.linspace(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, LANES).clip(-FAR, FAR)
        drop, slope, _, _ = self._drops(np.full(LANES, column), values, in_lanes(self.mode))
        return values, -np.maximum(drop, 0), -slope

    def _bounds(self, column: Ints, side: Floats, value: Floats) -> tuple[Floats, Flags]:
        """Newton's method on a convex curve: once outside the interval it closes in without overshooting."""
        beta = in_lanes(self.mode)
        for _ in range(50):
            drop, slope, beta, converged = self._drops(column, value, beta)
            unbounded = (side * value >= FAR) & (drop < CRITICAL_DROP)
            outward = (CRITICAL_DROP - drop) / np.maximum(side * slope, 1e-9)
            outward = np.where(unbounded, 0, np.minimum(outward, LONGEST_STRIDE))
            value = (value + side * outward).clip(-FAR, FAR)
            if (settled := np.abs(outward) < 3e-3).all():
                break
        return np.where(unbounded, side * np.inf, value), converged & settled

    def _drops(self, column: Ints, value: Floats, start: Floats) -> tuple[Floats, Floats, Floats, Flags]:
        """How far the log posterior lies below its peak with each column held at its value, and how fast it falls."""
        used = np.arange(len(column))
        pinned = np.zeros(start.shape, bool)
        pinned[column, used] = True
        start[column, used] = value
        solution = find_modes(self._loss, self.prior, start, pinned)
        heights, gradients = zip(*map(self._height, solution.beta.T[used]), strict=True)
        return (
            np.array(heights) - self._peak,
            np.array(gradients)[used, column],
            solution.beta,
            solution.converged[used],
        )
