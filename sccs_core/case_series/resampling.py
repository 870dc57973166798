"""Folds and bootstrap replicates, as weights on persons, sixteen to a batch.

A person's strata move together. Persons are drawn within the rarest outcome that they have, so that even an outcome of
ten cases is in every training set and every replicate. Each draw is seeded by its index, not by its batch or thread.
"""

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats, Ints
from rxvigil.sccs_core.case_series._likelihood import LANES
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss
from rxvigil.sccs_core.case_series.mode import find_modes, in_lanes
from rxvigil.sccs_core.case_series.prior import Prior
from rxvigil.sccs_core.case_series.solver import RUN_OFF, spent

_FOLDS, _REPLICATES = 0, 1


def batches(count: int) -> list[range]:
    return [range(first, min(first + LANES, count)) for first in range(0, count, LANES)]


def _rarest_outcome(likelihood: Likelihood) -> Ints:
    label = np.zeros(likelihood.persons, np.int16)
    for rank, persons in enumerate(sorted(likelihood.person_of, key=len, reverse=True)):
        label[persons] = rank
    return label


def training_weights(likelihood: Likelihood, folds: int, lanes: range, seed: int) -> Floats:
    """Lane k leaves out fold k % folds of repeat k // folds. Spare lanes repeat the last."""
    label = _rarest_outcome(likelihood)
    weights = np.empty((LANES, len(label)), np.float32)
    fold = np.empty(len(label), np.int64)
    for slot, lane in enumerate(lanes):
        if slot == 0 or lane % folds == 0:
            shuffled = np.random.default_rng([seed, _FOLDS, lane // folds]).permutation(len(label))
            fold[shuffled[np.argsort(label[shuffled], kind="stable")]] = np.arange(len(label)) % folds
        weights[slot] = fold != lane % folds
    weights[len(lanes) :] = weights[len(lanes) - 1]
    return np.ascontiguousarray(weights.T)


def replicate_weights(likelihood: Likelihood, lanes: range, seed: int) -> Floats:
    label = _rarest_outcome(likelihood)
    groups = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    counts = np.ones((LANES, len(label)), np.float32)
    for slot, lane in enumerate(lanes):
        generator = np.random.default_rng([seed, _REPLICATES, lane])
        for members in filter(len, groups):
            drawn = generator.integers(len(members), size=len(members))
            counts[slot, members] = np.bincount(drawn, minlength=len(members))
    return np.ascontiguousarray(counts.T)


def score_folds(
    likelihood: Likelihood, prior: Prior, weights: Floats, start: Floats | None = None
) -> tuple[Floats, Flags, Floats]:
    """By lane: the log-likelihood of those left out, against no effect at all; convergence; and the coefficients.

    `start` may only be the same folds' coefficients under another prior. A fit that saw the people left out would leak.
    """
    start = np.zeros((likelihood.size, LANES)) if start is None else start.astype(float)
    solution = find_modes(Loss(likelihood, weights), prior, start)
    return -Loss(likelihood, 1 - weights)(solution.beta)[0], solution.converged, solution.beta.astype(np.float32)


def fit_replicates(likelihood: Likelihood, prior: Prior, mode: Floats, lanes: range, seed: int) -> tuple[Floats, Flags]:
    """Coefficients by replicate, infinite or missing where a flat term has no estimate; and convergence."""
    loss = Loss(likelihood, replicate_weights(likelihood, lanes, seed))
    solution = find_modes(loss, prior, in_lanes(mode))
    beta = solution.beta
    if prior.flat.any():
        diagonal = loss(beta)[2]
        unseen = (diagonal == 0) & (loss.event_counts == 0)
        limit = np.where(unseen, np.nan, np.copysign(np.inf, beta))
        beta = np.where(spent(loss, prior, diagonal, RUN_OFF), limit, beta)
    return beta[:, : len(lanes)].astype(np.float32), solution.converged[: len(lanes)]


def percentile_interval(draws: Floats) -> tuple[Floats, Floats]:
    """The central 95% of each row, by order statistics so that infinite draws count; missing draws do not."""
    ordered = np.sort(np.column_stack([draws, np.full(len(draws), np.nan)]), axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(draws), axis=1) - 1, 0)
    tail = last // 40
    rows = np.arange(len(draws))
    return ordered[rows, tail], ordered[rows, last - tail]
