"""Finds the posterior mode for several weightings of the persons at once.

Each round is one pass over the data, for the exact gradient, and then cyclic coordinate descent on a quadratic model
of the loss. Anderson acceleration learns from the last few rounds what that model leaves out.
"""

from dataclasses import dataclass

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats
from rxvigil.sccs_core.case_series._descent import descend
from rxvigil.sccs_core.case_series.likelihood import Loss
from rxvigil.sccs_core.case_series.prior import Prior

MOST_ROUNDS = 80
MEMORY = 8
LONGEST_STEP = 2.0
MARGIN = 3.0
"""A lane stops when its estimated distance from the mode is this many times below the tolerance."""

PINNED = 1e20
ROUNDING = 3e-7
"""The error that single precision may leave in a sum, for each event in it."""


@dataclass(frozen=True)
class Solution:
    beta: Floats
    """Coefficients by lanes."""
    converged: Flags
    rounds: int


class _Anderson:
    """Extrapolates each lane to where its recent steps say that the step would vanish."""

    def __init__(self, size: int, lanes: int) -> None:
        self.step_changes, self.target_changes = np.zeros((2, lanes, MEMORY, size), np.float32)
        self.products = np.zeros((lanes, MEMORY, MEMORY))
        self.slot = 0

    def learn(self, step_change: Floats, target_change: Floats) -> None:
        slot = self.slot = (self.slot + 1) % MEMORY
        self.step_changes[:, slot], self.target_changes[:, slot] = step_change.T, target_change.T
        self.products[:, slot] = self.products[:, :, slot] = np.matvec(self.step_changes, self.step_changes[:, slot])

    def forget(self, lanes: Flags) -> None:
        self.step_changes[lanes] = self.target_changes[lanes] = self.products[lanes] = 0

    def correction(self, step: Floats) -> Floats:
        ridge = 1e-6 * np.einsum("lkk->lk", self.products) + 1e-300
        overlap = np.matvec(self.step_changes, np.ascontiguousarray(step.T, np.float32))
        mix = np.linalg.solve(self.products + ridge[:, :, None] * np.eye(MEMORY), overlap[:, :, None])
        return np.asarray(np.vecmat(mix[:, :, 0].astype(np.float32), self.target_changes).T)


@np.errstate(over="ignore", invalid="ignore")  # a trial that overflows is no better than the last, and is refused
def solve(loss: Loss, prior: Prior, start: Floats, tolerance: float, pinned: Flags | None = None) -> Solution:
    """Iterate from `start` until each lane is within `tolerance` of its mode. Pinned coefficients stay as they start.

    A step is not a distance: where the model overstates the curvature, steps are short and the mode is far. So each
    step is divided by the least share of the distance that any earlier step of its lane was seen to cover.
    """
    size, lanes = start.shape
    curvature = loss.likelihood.curvature
    crowding = curvature.crowding(prior.tree.block[prior.tree.node])
    held = np.zeros(start.shape, bool) if pinned is None else pinned
    rounding = 1e-4 + ROUNDING * loss.likelihood.events
    anderson = _Anderson(size, lanes)

    trial, answer = start.copy(), start.copy()
    best, best_step, best_value = start.copy(), np.zeros_like(start), np.full(lanes, np.inf)
    damping, coverage, done = np.ones(lanes), np.ones(lanes), np.zeros(lanes, bool)
    metric = None
    for rounds in range(1, MOST_ROUNDS + 1):
        value, gradient, diagonal = loss(trial)
        value += prior.penalty(trial)
        better = value <= best_value + rounding
        gradient[:, ~better] = diagonal[:, ~better] = 0
        stiffness = PINNED * held
        if prior.flat.any():
            # Far from its mode a flat term has next to no curvature, and its Newton step would have no bound.
            diagonal[prior.flat] = np.maximum(diagonal[prior.flat], np.abs(gradient[prior.flat]) / LONGEST_STEP)
            # One that has run off toward infinity has no mode to be near, and no longer matters to the others.
            stiffness = PINNED * (held | spent(loss, prior, diagonal, tolerance / 10))
        step = descend(prior, curvature, crowding, trial, gradient, diagonal, stiffness, tolerance / 30) - trial
        step[stiffness > 0] = 0
        if metric is None:
            metric = np.sqrt(diagonal + 1 / np.minimum(prior.variance, 1e2)[:, None])
        else:
            moved, step_change = trial - best, step - best_step
            anderson.learn(metric * step_change, moved + step_change)
            seen = _length(step_change) / np.maximum(_length(moved), 1e-300)
            local = np.abs(moved).max(axis=0, initial=0) < 0.5
            coverage = np.where(better & local & (seen > 0), np.minimum(coverage, seen), coverage)
        if not better.all():
            anderson.forget(~better)
        leap = (step - anderson.correction(metric * step)) * (stiffness == 0)

        error = np.maximum(np.abs(step) / coverage, np.abs(leap))
        finished = better & ~done & (MARGIN * error.max(axis=0, initial=0) < tolerance) & (rounds > 1)
        answer[:, finished] = (trial + (step if prior.rate.any() else leap))[:, finished]
        done |= finished
        if done.all():
            break

        best, best_step = np.where(better, trial, best), np.where(better, step, best_step)
        best_value = np.where(better, value, best_value)
        damping = np.where(better, 1, damping / 2)
        leap = np.where(better, leap, best_step)
        trial = best + leap * (damping * ~done / np.maximum(np.abs(leap).max(axis=0) / LONGEST_STEP, 1))
    return Solution(np.where(done, answer, best), done, rounds)


def spent(loss: Loss, prior: Prior, diagonal: Floats, negligible: float) -> Flags:
    """The flat terms of whose information no more is left than is negligible, or than rounding could account for."""
    rounding = 0 if diagonal.shape[1] == 1 else ROUNDING * np.abs(loss.event_counts)
    return np.asarray(prior.flat[:, None] & (prior.tree.node_sums(diagonal - rounding) < negligible)[prior.tree.node])


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("jl,jl->l", vectors, vectors)))
