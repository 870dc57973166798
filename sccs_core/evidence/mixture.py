"""Each pair's probability of a ratio above a threshold, under a prior learnt from all the pairs.

The prior on the log ratio mixes uniforms that reach from zero to either side, so that each tail is learnt apart
(Stephens, Biostatistics 2017), with points from zero to the threshold. Without those, a crowd of small effects could
only be explained by a tail that crosses the threshold. Imagined harmless pairs keep a short list cautious.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.evidence.wide import Counts, equivalent_counts

_REACHES = 0.1 * np.sqrt(2) ** np.arange(12)
"""How far each uniform goes: to ratios from 1.1 to 92, and their inverses."""
_POINTS = np.array([0, 0.5, 1])
"""Where the points lie, as shares of the log threshold."""
_IMAGINED_AT_POINTS = np.array([4, 0.5, 2])
_IMAGINED_IN_UNIFORMS = 1.0
_CHUNK = 2048


class _Components(NamedTuple):
    grid: Floats
    """Log ratios."""
    mass: Floats
    """Grid × components."""
    imagined: Floats
    """Pairs credited to each component before any data are seen."""


def signal_probabilities(mode: Floats, variance: Floats, threshold: float = 1.25) -> Floats:
    """The probability that each ratio exceeds `threshold`, from wide estimates of its log. NaN stays NaN."""
    probability = np.full(len(mode), np.nan)
    known = np.flatnonzero(np.isfinite(mode) & (variance > 0))
    if not len(known):
        return probability
    components = _components(np.log(threshold))
    prior = _learn_prior(mode[known], variance[known], components)
    above = components.grid > np.log(threshold)
    for rows in np.array_split(known, len(known) // _CHUNK + 1):
        posterior = _likelihood(equivalent_counts(mode[rows], variance[rows]), components.grid) * prior
        harmful, harmless = posterior[:, above].sum(axis=1), posterior[:, ~above].sum(axis=1)
        probability[rows] = harmful / (harmful + harmless)
    return probability


def false_discovery_rates(probability: Floats) -> Floats:
    """For each pair, the expected share of false signals among the pairs at least as probable. NaN stays NaN."""
    doubt, place, ties = np.unique(1 - probability, return_inverse=True, return_counts=True)
    rates: Floats = np.cumsum(doubt * ties) / np.cumsum(ties)
    return rates[place]


def _components(cut: float) -> _Components:
    # Cells are narrowest at the threshold, where precise estimates need them to be.
    edges = cut + 0.08 * np.sinh(np.arange(-40, 41) / 8)
    ends = np.concatenate([-_REACHES, _REACHES])
    uniforms = np.diff(np.clip(edges[:, None], np.minimum(ends, 0), np.maximum(ends, 0)), axis=0)
    used = uniforms.any(axis=1)
    grid = np.concatenate([cut * _POINTS, ((edges[1:] + edges[:-1]) / 2)[used]])
    mass = np.zeros((len(grid), len(_POINTS) + len(ends)))
    mass[: len(_POINTS), : len(_POINTS)] = np.eye(len(_POINTS))
    mass[len(_POINTS) :, len(_POINTS) :] = uniforms[used] / np.abs(ends)
    imagined = np.concatenate([_IMAGINED_AT_POINTS, np.full(len(ends), _IMAGINED_IN_UNIFORMS / len(ends))])
    return _Components(grid, mass, imagined)


def _likelihood(counts: Counts, grid: Floats) -> Floats:
    """Pairs × grid, each row scaled to a peak of 1."""
    log = counts.observed[:, None] * grid
    log -= counts.expected[:, None] * np.exp(grid)
    log -= log.max(axis=1, keepdims=True)
    # The floor spares the processor subnormal numbers, which are slow.
    likelihood: Floats = np.exp(np.maximum(log, -300, out=log), out=log)
    return likelihood


def _learn_prior(mode: Floats, variance: Floats, components: _Components) -> Floats:
    """The prior's mass on the grid. Near-equal pairs are taken together, so that millions cost little more."""
    score = np.rint(20 * np.arcsinh(mode / np.sqrt(variance) / 2))
    information = np.rint(10 * np.log(np.maximum(1 / variance - 1, 0) + 0.01))
    cell = score * 1000 + information
    order = np.lexsort((variance, mode, cell))
    _, starts, pairs = np.unique(cell[order], return_index=True, return_counts=True)
    typical = (np.add.reduceat(values[order], starts) / pairs for values in (mode, variance))
    likelihood = _likelihood(equivalent_counts(*typical), components.grid) @ components.mass
    return components.mass @ _proportions(likelihood, pairs, components.imagined)


def _proportions(likelihood: Floats, pairs: Ints, imagined: Floats) -> Floats:
    """Maximise Σ pairs × log(likelihood · w) + Σ imagined × log w on the simplex.

    The second sum is a logarithmic barrier, so primal-dual Newton steps suit it; EM would take thousands.
    """
    total = pairs.sum() + imagined.sum()
    weights = np.full(len(imagined), 1 / len(imagined))
    dual = np.full(len(imagined), total)
    for _ in range(200):
        share = likelihood / (likelihood @ weights)[:, None]
        weighted = share * pairs[:, None]
        barrier = np.maximum(imagined, 0.2 * np.mean(weights * dual - imagined))
        gradient = weighted.sum(axis=0) + barrier / weights - total
        step = cho_solve(cho_factor(weighted.T @ share + np.diag(dual / weights)), gradient)
        dual_step = (barrier - dual * step) / weights - dual
        shrinkage = -min((step / weights).min(), (dual_step / dual).min())
        length = 0.9 / max(shrinkage, 0.9)
        weights, dual = weights + length * step, dual + length * dual_step
        if gradient @ step < 1e-12 and np.array_equal(barrier, imagined):
            break
    return weights
