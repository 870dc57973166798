"""Posterior modes whose distance from the true ones is known."""

from dataclasses import dataclass

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats
from rxvigil.sccs_core.case_series._likelihood import LANES
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss
from rxvigil.sccs_core.case_series.posterior import Posterior
from rxvigil.sccs_core.case_series.prior import Prior
from rxvigil.sccs_core.case_series.solver import LONGEST_STEP, PINNED, Solution, solve

REPORTED_TOLERANCE = 1e-5
LANE_TOLERANCE = 1e-3
MOST_STEPS = 100
UNDETERMINED = 1e4
"""The posterior variance past which a flat term is infinite or not identifiable."""
FARTHEST_START = 12.0
"""An infinite term lies further out in double precision than single precision can follow."""


@dataclass(frozen=True)
class Mode:
    beta: Floats
    variance: Floats
    posterior: Posterior
    """Under a Laplace prior it holds the zeros fixed, and so says nothing of intervals."""
    undetermined: Flags
    converged: bool


def find_mode(likelihood: Likelihood, prior: Prior) -> Mode:
    """The fit that is reported, in double precision."""
    loss = Loss(likelihood, likelihood.everyone())
    near = solve(loss, prior, np.zeros((likelihood.size, 1)), REPORTED_TOLERANCE / 5).beta[:, 0]
    return _verified(loss, prior.flatter(), near, REPORTED_TOLERANCE)


def in_lanes(beta: Floats) -> Floats:
    """One start for every lane."""
    return np.repeat(beta.clip(-FARTHEST_START, FARTHEST_START)[:, None], LANES, axis=1)


def find_modes(loss: Loss, prior: Prior, start: Floats, pinned: Flags | None = None) -> Solution:
    """Folds, replicates or points of a profile. A lane that the shared curvature does not suit is finished alone."""
    solution = solve(loss, prior, start, LANE_TOLERANCE, pinned)
    for lane in np.flatnonzero(~solution.converged):
        alone = Loss(loss.likelihood, loss.weights[:, [lane]])
        held = None if pinned is None else pinned[:, lane]
        mode = _verified(alone, prior, solution.beta[:, lane], LANE_TOLERANCE, held)
        solution.beta[:, lane], solution.converged[lane] = mode.beta, mode.converged
    return solution


def _verified(loss: Loss, prior: Prior, beta: Floats, tolerance: float, pinned: Flags | None = None) -> Mode:
    """Measure the distance to the mode by the exact Newton step, and take such steps while it is too far."""
    value, gradient = loss.objective(prior, beta)
    kinked = prior.rates > 0
    for _ in range(MOST_STEPS):
        # A Laplace penalty is smooth while no coefficient changes sign, and holds at zero those that it outweighs.
        sign = np.where(beta == 0, -np.sign(gradient), np.sign(beta))
        held = kinked & (beta == 0) & (np.abs(gradient) <= prior.rates)
        held |= False if pinned is None else pinned
        posterior = Posterior(loss.likelihood, prior, beta, loss.weights[:, 0], PINNED * held + 1e-6 * kinked)
        step = -posterior.times(gradient + prior.rates * sign) * ~held
        variance = posterior.variances()
        undetermined = prior.flat & (variance > UNDETERMINED)
        # An infinite term moves by one with every step; it is far enough out when the others no longer feel it.
        distance = np.abs(step * np.where(undetermined, 1 / variance, 1)).max(initial=0)
        if distance < tolerance / 3:
            return Mode(beta, variance, posterior, undetermined, True)
        step /= max(np.abs(step).max() / LONGEST_STEP, 1)
        for halvings in range(40):
            trial = beta + step / 2**halvings
            trial[kinked & (trial * sign < 0)] = 0
            trial_value, trial_gradient = loss.objective(prior, trial)
            if trial_value <= value + 1e-12 * (1 + loss.likelihood.events):
                break
        beta, value, gradient = trial, trial_value, trial_gradient
    return Mode(beta, variance, posterior, undetermined, False)
