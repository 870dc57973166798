"""A reported fit: each coefficient's estimate, interval and status, and the uncertainty of any sum of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rxvigil.sccs_core.arrays import Z95, Floats, Ints
from rxvigil.sccs_core.case_series.laplace import laplace_interval
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Loss
from rxvigil.sccs_core.case_series.mode import UNDETERMINED, find_mode
from rxvigil.sccs_core.case_series.posterior import Posterior
from rxvigil.sccs_core.case_series.prior import Prior, Variances
from rxvigil.sccs_core.case_series.profile import Profiler

STATUSES = ("ok", "mostly_prior", "prior_only", "infinite", "not_identifiable", "not_converged")
OK, MOSTLY_PRIOR, PRIOR_ONLY, INFINITE, NOT_IDENTIFIABLE, NOT_CONVERGED = range(len(STATUSES))


class Estimates(NamedTuple):
    """On the log scale."""

    value: Floats
    variance: Floats
    lower: Floats
    upper: Floats
    status: Ints


@dataclass(frozen=True)
class Fit:
    beta: Floats
    """The mode as found, in which an infinite term is merely far out."""
    estimates: Estimates
    prior: Prior
    posterior: Posterior
    centre: Floats
    """Of the normal approximation, which is the mode unless the prior is Laplace."""
    profiler: Profiler

    def combinations(self, columns: Ints, loadings: Floats) -> Estimates:
        """Sums of some coefficients, one for each row of `loadings`, with normal intervals."""
        units = np.zeros((len(self.beta), len(columns)))
        units[columns, np.arange(len(columns))] = 1
        covariance = np.reshape([self.posterior.times(unit)[columns] for unit in units.T], (len(columns), len(columns)))
        variance = np.maximum(np.einsum("ij,jk,ik->i", loadings, covariance, loadings), 0)
        value, centre = loadings @ self.beta[columns], loadings @ self.centre[columns]
        status = np.where(loadings != 0, self.estimates.status[columns], OK).max(axis=1, initial=OK)
        return _normal_estimates(value, centre, variance, status)

    def shared_effects(self) -> Estimates:
        """By node of a hierarchy: the effect that a term's outcomes share."""
        prior, variance = self.prior, self.posterior.node_variances()
        value = prior.node_effects(self.beta[:, None])[0][:, 0]
        status = _shrinkage(variance / (prior.node_variance + prior.block_variance[prior.tree.block]))
        status = np.where((self.estimates.status == NOT_CONVERGED).all(), NOT_CONVERGED, status * prior.tree.shrunk)
        return _normal_estimates(value, value, variance, status)


def fit(likelihood: Likelihood, prior: Prior, profiled: Ints, tuned: bool = False) -> Fit:
    """Shrunk terms get posterior intervals, and the `profiled` flat ones profile-likelihood intervals.

    `tuned` says that cross-validation chose the prior's variance.
    """
    mode = find_mode(likelihood, prior)
    normal, posterior, centre, variance = prior, mode.posterior, mode.beta, mode.variance
    laplace_variance = 2 / prior.rate.max() ** 2 if prior.rate.any() else None
    if laplace_variance:
        normal = Prior.normal(prior.tree, Variances(laplace_variance))
        posterior = Posterior(likelihood, normal.flatter(), mode.beta)
        gradient = Loss(likelihood, likelihood.everyone()).objective(normal.flatter(), mode.beta)[1]
        centre, variance = mode.beta - posterior.times(gradient), posterior.variances()
    shrunk = prior.tree.shrunk[prior.tree.node]
    status = np.where(shrunk, _shrinkage(variance / normal.variance), OK)
    value, _, lower, upper, status = _normal_estimates(mode.beta, centre, variance, status)
    if laplace_variance:
        low, high = laplace_interval(centre[shrunk], variance[shrunk], laplace_variance, tuned)
        lower[shrunk], upper[shrunk] = np.minimum(low, value[shrunk]), np.maximum(high, value[shrunk])

    profiler = Profiler(likelihood, prior, mode.beta)
    low, high, settled = profiler.intervals(profiled, mode.variance[profiled])
    lower[profiled], upper[profiled] = low, high
    one_sided = mode.undetermined[profiled] & (np.isinf(low) != np.isinf(high))
    value[profiled[one_sided]] = np.where(np.isinf(high), np.inf, -np.inf)[one_sided]
    status[profiled[one_sided]] = INFINITE
    status[profiled[~settled]] = NOT_CONVERGED
    if not mode.converged:
        status[:] = NOT_CONVERGED
    return Fit(mode.beta, Estimates(value, variance, lower, upper, status), prior, posterior, centre, profiler)


def _shrinkage(share_of_prior_variance: Floats) -> Ints:
    return np.select(
        [share_of_prior_variance > 1 - 1e-9, share_of_prior_variance > 0.5], [PRIOR_ONLY, MOSTLY_PRIOR], OK
    )


def _normal_estimates(value: Floats, centre: Floats, variance: Floats, status: Ints) -> Estimates:
    undetermined = (variance > UNDETERMINED) & ~np.isin(status, (MOSTLY_PRIOR, PRIOR_ONLY))
    reach = np.where(undetermined, np.inf, Z95 * np.sqrt(variance))
    return Estimates(
        np.where(undetermined, np.nan, value),
        variance,
        np.minimum(centre - reach, value),
        np.maximum(centre + reach, value),
        np.where(undetermined, NOT_IDENTIFIABLE, status),
    )
