"""Empirical calibration from negative controls (Schuemie et al., Statistics in Medicine 2014).

A control's log ratio is its bias, drawn from Normal(mean, sd²), plus sampling error. A few controls fix those two
figures poorly, so intervals and p-values average over their posterior, under Jeffreys's independence prior. With
exact controls this is Student's prediction interval, and with many it is the paper's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import erf, ndtr, softmax

from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.evidence.scalar_search import crossing, peak

_SD_RANGE = (1e-4, 100.0)


class Calibrated(NamedTuple):
    """Log ratios, their 95% intervals on the log scale, and two-sided p-values."""

    log_rr: Floats
    lower: Floats
    upper: Floats
    p: Floats


class _Bias(NamedTuple):
    """The bias of a new estimate, as a mixture of normals."""

    weight: Floats
    mean: Floats
    variance: Floats

    def below(self, error: Floats, se: Floats) -> Floats:
        """The chance that bias and sampling error add up to less than `error`."""
        total = np.zeros(np.broadcast(error, se).shape)
        for weight, mean, variance in zip(*self, strict=True):
            total += weight * ndtr((error - mean) / np.sqrt(variance + se**2))
        return total

    def mirrored(self) -> "_Bias":
        return self._replace(mean=-self.mean)

    def quantiles(self, levels: list[float], se: Floats) -> list[Floats]:
        """Quantiles of the total error. They are smooth in `se`, so a small table serves any number of estimates."""
        mode = np.argmax(self.weight)
        centre, scale = self.mean[mode], np.sqrt(self.variance[mode])
        angles = np.linspace(0, np.pi / 2 - 1e-3, 48)
        knots, spread = scale * np.tan(angles), scale / np.cos(angles)
        wanted = np.array(levels)[:, None]
        reach = np.full((len(levels), len(angles)), 1e3)
        table = crossing(lambda z: self.below(centre + z * spread, knots) - wanted, -reach, reach)
        return [centre + np.interp(np.arctan2(se, scale), angles, z) * np.hypot(se, scale) for z in table]


@dataclass(frozen=True)
class Null:
    """The distribution of bias. `mean` and `sd` maximise the likelihood of the usable `controls`."""

    mean: float
    sd: float
    controls: int
    _bias: _Bias

    @property
    def systematic_error(self) -> float:
        """The expected absolute bias: the mean of a folded normal."""
        if self.sd == 0:
            return abs(self.mean)
        z = self.mean / self.sd / np.sqrt(2)
        return float(self.sd * np.sqrt(2 / np.pi) * np.exp(-(z**2)) + self.mean * erf(z))

    def calibrate(self, log_rr: Floats, se: Floats) -> Calibrated:
        """Allow for the bias. An estimate or standard error that is not finite gives NaN."""
        usable = np.isfinite(log_rr) & np.isfinite(se)
        log_rr, se = np.where(usable, log_rr, np.nan), np.where(usable, se, np.nan)
        low, median, high = self._bias.quantiles([0.025, 0.5, 0.975], se)
        tail = np.minimum(self._bias.below(log_rr, se), self._bias.mirrored().below(-log_rr, se))
        return Calibrated(log_rr - median, log_rr - high, log_rr - low, np.minimum(2 * tail, 1))


def fit_null(log_rr: Floats, se: Floats) -> Null | None:
    """Fit the controls that have a finite estimate and a standard error. Fewer than two say nothing of the spread."""
    usable = np.isfinite(log_rr) & np.isfinite(se) & (se > 0)
    if usable.sum() < 2:
        return None
    order = np.lexsort((se[usable], log_rr[usable]))
    controls = _Controls(log_rr[usable][order], se[usable][order])
    sd = peak(lambda sds: controls.profile(sds).log_likelihood, 0, float(np.ptp(controls.log_rr)))
    return Null(float(controls.profile(np.array([sd])).mean[0]), sd, len(order), controls.predicted_bias())


class _Profile(NamedTuple):
    precision: Floats
    mean: Floats
    log_likelihood: Floats


class _Controls(NamedTuple):
    log_rr: Floats
    se: Floats

    def profile(self, sds: Floats) -> _Profile:
        """For each candidate sd: every control's precision, the best mean, and the likelihood there."""
        precision = 1 / (sds[:, None] ** 2 + self.se**2)
        mean = (precision * self.log_rr).sum(axis=1) / precision.sum(axis=1)
        terms = np.log(precision) - precision * (self.log_rr - mean[:, None]) ** 2
        return _Profile(precision, mean, terms.sum(axis=1) / 2)

    def predicted_bias(self) -> _Bias:
        """Integrate over log sd: a fine grid finds where the posterior lies, and a short one spans it."""
        sds = np.geomspace(*_SD_RANGE, 1000)
        weight = self._bias_at(sds).weight
        likely = sds[weight > 1e-7 * weight.max()]
        return self._bias_at(np.geomspace(likely[0], likely[-1], 40))

    def _bias_at(self, sds: Floats) -> _Bias:
        precision, mean, log_likelihood = self.profile(sds)
        mean_variance = 1 / precision.sum(axis=1)
        prior = sds**2 * np.sqrt((precision**2).sum(axis=1))
        weight = softmax(log_likelihood + np.log(prior * np.sqrt(mean_variance)))
        return _Bias(weight, mean, sds**2 + mean_variance)
