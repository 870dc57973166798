"""The propensity score: unpenalised logistic regression, or its limit where covariates separate the arms."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from rxvigil.sccs_core.arrays import Flags, Floats
from rxvigil.sccs_core.propensity.gram import Gram

MAX_STEPS = 200
TOLERANCE = 1e-11
"""On the change in any patient's log odds, since scores are ranked at 10 decimals."""
STALE = 0.3
"""The change in log odds after which the Hessian is worth factorising again."""


@dataclass(frozen=True)
class Score:
    values: Floats
    coefficients: Floats
    """The intercept's, then those of the standardised covariates."""
    aliased: Flags
    """Covariates that are a combination of earlier ones."""
    separating: Flags
    """Covariates that, alone or together, give some patients' arm away."""
    separated: Flags
    """Those patients, who score 0 or 1."""
    converged: bool


def fit_score(covariates: csr_array, treated: Flags, start: Score | None = None) -> Score:
    """Newton's method. `start` is a fit to the same patients on the first few of these covariates."""
    design = hstack([csr_array(np.ones((len(treated), 1))), _standardised(covariates)], format="csr")
    design.sort_indices()
    fit = _Fit(design, treated)
    aliased = ~fit.columns
    if start is not None and not start.separated.any():
        fit.advance(np.pad(start.coefficients, (0, design.shape[1] - len(start.coefficients))))
    converged = fit.converge()
    values = np.where(fit.patients, _expit(fit.sign * fit.margin), treated)
    return Score(values, fit.coefficients, aliased[1:], fit.separating[1:], ~fit.patients, converged)


def _standardised(covariates: csr_array) -> csr_array:
    """Centres the columns that have no zeros and scales all, so that a number's units cannot harm the fit."""
    (patients, width), column = covariates.shape, covariates.indices.astype(np.intp)
    filled = np.bincount(column, minlength=width)
    mean = np.bincount(column, covariates.data, width) / patients * (filled == patients)
    values = covariates.data - mean[column]
    spread = np.sqrt(np.bincount(column, values**2, width) / np.maximum(filled, 1))
    values /= np.where(spread > 1e-10 * np.abs(mean), spread, np.inf)[column]
    return csr_array((values, covariates.indices, covariates.indptr), shape=covariates.shape)


class _Fit:
    """A patient's margin is the log odds of their own arm. Separated patients leave `patients` as they are found."""

    def __init__(self, design: csr_array, treated: Flags) -> None:
        self.design = design
        self.sign = np.where(treated, 1.0, -1.0)
        self.margin = np.zeros(len(treated))
        self.coefficients = np.zeros(design.shape[1])
        self.patients = np.ones(len(treated), bool)
        self.separating = np.zeros(design.shape[1], bool)
        self.hessian = Gram(design, np.full(len(treated), 0.25), ~self.separating)
        self.columns = self.hessian.independent()
        self.drift = 0.0 if self.columns.all() else np.inf

    def converge(self) -> bool:
        previous = np.inf
        for _ in range(MAX_STEPS):
            misfit = _expit(-self.margin) * self.patients
            if self.drift > STALE:
                self.hessian, self.drift = Gram(self.design, misfit * (1 - misfit), self.columns), 0.0
            gradient = (self.sign * misfit) @ self.design
            step = self.hessian.solve(gradient)
            stalled = gradient @ step < 0.05
            if stalled and previous > STALE and self._set_separated_aside(step):
                previous = np.inf
                continue
            size = self.advance(step)
            if size < TOLERANCE or previous <= size < 1e-7:  # the second is the floor that rounding sets
                return True
            previous = size
        return False

    def advance(self, step: Floats) -> float:
        """Take the step, halved until it does no harm, and give the largest change that it asked of a margin."""
        move, share = self._move(step), 1.0
        size = float(np.abs(move).max())
        if size > STALE:
            loss = self._loss(self.margin) * (1 + 1e-12)
            while self._loss(self.margin + share * move) > loss:
                share /= 2
        self.margin += share * move
        self.coefficients += share * step
        self.drift += share * size
        return size

    def _set_separated_aside(self, step: Floats) -> bool:
        """The likelihood has stopped gaining; if margins still grow, look for proof that they grow without end."""
        move = self._move(step)
        if move.max() < 0.5:
            return False
        suspects = (np.abs(move) > 0.05) & (self.margin > 0)
        return self._separate(suspects, step) or self._separate(suspects, self.coefficients)

    def _separate(self, suspects: Flags, guess: Floats) -> bool:
        """The proof is a direction that raises the suspects' margins and leaves everyone else's alone."""
        while suspects.any():
            others = (self.patients & ~suspects).astype(float)
            columns = Gram(self.design, others, self.columns).independent()
            if (columns == self.columns).all():
                break
            projection = Gram(self.design, others, columns)
            direction = guess
            for _ in range(2):  # the second pass removes the ridge's error
                direction = direction - projection.solve((others * (self.design @ direction)) @ self.design)
            raised = self._move(direction) > 1e-6
            if raised[suspects].all():
                self.separating |= np.abs(direction) > 1e-6
                self.patients, self.columns, self.drift = self.patients & ~suspects, columns, np.inf
                return True
            suspects = suspects & raised
        return False

    def _move(self, step: Floats) -> Floats:
        move: Floats = self.sign * (self.design @ step) * self.patients
        return move

    def _loss(self, margin: Floats) -> float:
        return float((np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0)) @ self.patients)


def _expit(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 700))))
