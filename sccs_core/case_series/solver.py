"""Finds the posterior mode for several weightings of the persons at once.

Each round is one pass over the data, for the exact gradient, and then cyclic coordinate descent on a quadratic model
of the loss. Anderson acceleration learns from the last few rounds what that model leaves out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats
from rxvigil.sccs_core.case_series._descent import descend
from rxvigil.sccs_core.case_series.anderson import Anderson
from rxvigil.sccs_core.case_series.likelihood import Loss
from rxvigil.sccs_core.case_series.prior import Prior

MOST_ROUNDS = 80
LONGEST_STEP = 2.0
NEARLY_LINEAR = 0.5
SHORT_MOVE = 0.02
MARGIN = 3.0
"""A lane stops when its estimated distance from the mode is this many times below the tolerance."""

PINNED = 1e20
RUN_OFF = 5e-3
"""The information below which a flat term has no finite estimate; a single event gives a hundred times as much."""
ROUNDING = 3e-7
"""The error that single precision may leave in a sum, for each event in it."""


@dataclass(frozen=True)
class Solution:
    beta: Floats
    """Coefficients by lanes."""
    converged: Flags


@np.errstate(over="ignore", invalid="ignore")  # a trial that overflows is no better than the last, and is refused
def solve(loss: Loss, prior: Prior, start: Floats, tolerance: float, pinned: Flags | None = None) -> Solution:
    """Iterate from `start` until each lane is within `tolerance` of its mode. Pinned coefficients stay as they start.

    A step is not a distance: where the model overstates the curvature, steps are short and the mode is far. So each
    step is divided by the least share of the distance that any earlier step of its lane was seen to cover.
    """
    model, lanes = _QuadraticModel(loss, prior, tolerance, pinned), start.shape[1]
    best = model.at(start)
    anderson = Anderson(np.sqrt(best.diagonal + 1 / np.minimum(prior.variance, 1e2)[:, None]))
    answer, leap = start.copy(), best.step
    damping, coverage, done = np.ones(lanes), np.ones(lanes), np.zeros(lanes, bool)
    for _ in range(MOST_ROUNDS):
        reach = _largest(leap)
        share = damping * ~done / np.maximum(reach / LONGEST_STEP, 1)
        moved, reach = leap * share, reach * share
        trial = model.at(best.beta + moved)
        # Rounding can outweigh what a short move gains.
        better = (trial.value <= best.value) | ((reach < SHORT_MOVE) & np.isfinite(trial.value))

        step_change = trial.step - best.step
        seen = _length(step_change) / np.maximum(_length(moved), 1e-300)
        coverage = np.where(better & (reach < NEARLY_LINEAR) & (seen > 0), np.minimum(coverage, seen), coverage)
        anderson.learn(moved, step_change)
        if not better.all():
            anderson.forget(~better)
            trial = _Point(*(np.where(better, new, old) for new, old in zip(trial, best, strict=True)))
        best, damping = trial, np.where(better, 1, damping / 2)
        leap = anderson.leap(best.step) * (best.step != 0)

        distance = np.maximum(_largest(best.step) / coverage, _largest(leap))
        if (finished := better & ~done & (MARGIN * distance < tolerance)).any():
            # Only the step itself leaves a Laplace prior's zeros exact.
            np.copyto(answer, best.beta + (best.step if prior.rate.any() else leap), where=finished)
            done |= finished
        if done.all():
            break
    return Solution(np.where(done, answer, best.beta), done)


class _Point(NamedTuple):
    beta: Floats
    value: Floats
    diagonal: Floats
    step: Floats


class _QuadraticModel:
    def __init__(self, loss: Loss, prior: Prior, tolerance: float, pinned: Flags | None) -> None:
        self.loss, self.prior, self.tolerance = loss, prior, tolerance
        self.curvature = loss.likelihood.curvature
        self.crowding = self.curvature.crowding(prior.tree.block[prior.tree.node])
        self.pinned = np.zeros(loss.event_counts.shape, bool) if pinned is None else pinned

    def at(self, beta: Floats) -> _Point:
        """The objective at a point, and the step to the minimum of the model made there."""
        prior, pinned = self.prior, self.pinned
        value, gradient, diagonal = self.loss(beta)
        if (lost := ~np.isfinite(value)).any():
            gradient[:, lost] = diagonal[:, lost] = 0
        if (flat := prior.flat).any():
            # Far from its mode a flat term has next to no curvature, and its Newton step would have no bound.
            diagonal[flat] = np.maximum(diagonal[flat], np.abs(gradient[flat]) / LONGEST_STEP)
            # One that has run off toward infinity has no mode to be near, and no longer matters to the others.
            pinned = pinned | spent(self.loss, prior, diagonal, self.tolerance / 3)
        step = descend(
            prior, self.curvature, self.crowding, beta, gradient, diagonal, PINNED * pinned, self.tolerance / 30
        )
        step -= beta
        step[pinned] = 0
        return _Point(beta, value + prior.penalty(beta), diagonal, step)


def spent(loss: Loss, prior: Prior, diagonal: Floats, negligible: float) -> Flags:
    """The flat terms of whose information no more is left than is negligible, or than rounding could account for."""
    rounding = 0 if diagonal.shape[1] == 1 else ROUNDING * np.abs(loss.event_counts)
    return np.asarray(prior.flat[:, None] & (prior.tree.node_sums(diagonal - rounding) < negligible)[prior.tree.node])


def _largest(vectors: Floats) -> Floats:
    return np.asarray(np.abs(vectors).max(axis=0, initial=0))


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("jl,jl->l", vectors, vectors)))
