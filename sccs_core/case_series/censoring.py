"""Weights for observation that the event itself may end (Farrington et al., JASA 2011).

A day's weight is the chance that the case's observation would have ended as it did, had the event come on that day.
The time from event to end is a mixture: an exponential for those whom the event carries off, and a Weibull or gamma,
on the clock of age or of time since the event, for the rest. Chances are those of whole days, not densities, so that
a death on the day of the event is an ordinary record. All ages are in days, and both ends are inclusive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import exprel, gammaincc, gammaln, log_expit

from rxvigil.sccs_core.arrays import Flags, Floats, Ints

_MOST_FITTED_CASES = 10_000
_PRIOR_SD = np.array([5.0, 5.0, 2.0, 5.0, 2.0, 3.0, 1.0])
"""A weak pull toward the starting values, which keeps the seven parameters finite however few the cases."""
_LEAST_LOG_WEIGHT = -18.0
"""Relative to a case's heaviest day. It keeps every interval's weight above zero and above rounding error."""
_KNOT_GROWTH = 1.15
_CHUNK = 4096


def _weibull(time: Floats, log_shape: Floats) -> Floats:
    """Log survival to `time`, which is in units of the scale."""
    log: Floats = -np.exp(np.minimum(np.exp(log_shape) * np.log(np.maximum(time, 1e-300)), 30))
    return np.where(time > 0, log, 0)


def _gamma(time: Floats, log_shape: Floats) -> Floats:
    """Log survival to `time`, which is in units of the mean."""
    shape, x = np.broadcast_arrays(np.exp(log_shape), np.exp(log_shape) * time)
    survival = gammaincc(shape, x)
    log: Floats = np.log(np.maximum(survival, 1e-300))
    far = survival < 1e-300
    shape, x = shape[far], x[far]
    log[far] = shape * np.log(x) - x - gammaln(shape) - np.log(x - shape + 1)
    return log


class _Cases(NamedTuple):
    start: Ints
    event: Ints
    end: Ints
    administrative: Flags

    def log_chance(self, to_last_day: Floats, past_last_day: Floats) -> Floats:
        """The log chance of each end, from log survival to the start and to the end of its last day."""
        leaving = np.log(np.maximum(-np.expm1(np.minimum(past_last_day - to_last_day, 0)), 1e-300))
        return to_last_day + np.where(self.administrative, 0, leaving)


class _Mixture(NamedTuple):
    """One of the paper's four models.

    Its predictors are the exponential's log mean, and, each linear in an age, the other part's log scale, the
    exponential's log odds and the other part's log shape.
    """

    name: str
    log_survival: Callable[[Floats, Floats], Floats]
    by_age: bool
    ages: Ints
    """The youngest and oldest age observed, to which the predictors' ages are scaled."""

    def covariates(self, cases: _Cases) -> tuple[Floats, Floats]:
        log_age = np.log1p(cases.start if self.by_age else cases.event)
        span = self.ages + np.array([0, 1])
        return np.interp(log_age, np.log1p(span), [-1, 1]), np.interp(cases.event, span, [-1, 1])

    def predictors(self, parameters: Floats, cases: _Cases) -> list[Floats]:
        log_age, age = self.covariates(cases)
        p = parameters
        return [p[:1], p[1] + p[2] * log_age, p[3] + p[4] * age, p[5] + p[6] * log_age]

    def acute(self, cases: _Cases, log_mean: Floats) -> Floats:
        rate, lag = np.exp(-log_mean), cases.end - cases.event
        return cases.log_chance(-rate * lag, -rate * (lag + 1))

    def other(self, cases: _Cases, log_scale: Floats, log_shape: Floats) -> Floats:
        rate = np.exp(-log_scale)

        def until(days: Ints) -> Floats:
            return self.log_survival(np.multiply(days, rate), log_shape)

        last, entry = (cases.end, until(cases.event)) if self.by_age else (cases.end - cases.event, 0)
        return cases.log_chance(until(last) - entry, until(last + 1) - entry)

    def log_weight(self, parameters: Floats, cases: _Cases) -> Floats:
        log_mean, log_scale, odds, log_shape = self.predictors(parameters, cases)
        return _mix(odds, self.acute(cases, log_mean), self.other(cases, log_scale, log_shape))

    def likelihood(self, parameters: Floats, cases: _Cases) -> tuple[float, Floats]:
        """The log-likelihood and its gradient. Differencing by predictor, not by parameter, saves most of the work."""
        log_mean, log_scale, odds, log_shape = self.predictors(parameters, cases)
        acute, other, step = self.acute(cases, log_mean), self.other(cases, log_scale, log_shape), 1e-5
        value = _mix(odds, acute, other)
        share = np.exp(log_expit(odds) + acute - value)
        by_mean = share * (self.acute(cases, log_mean + step) - acute) / step
        by_scale = (1 - share) * (self.other(cases, log_scale + step, log_shape) - other) / step
        by_odds = share - np.exp(log_expit(odds))
        by_shape = (1 - share) * (self.other(cases, log_scale, log_shape + step) - other) / step
        log_age, age = self.covariates(cases)
        terms = [by_mean, by_scale, by_scale * log_age, by_odds, by_odds * age, by_shape, by_shape * log_age]
        return float(value.sum()), np.sum(terms, axis=1)

    def fit(self, cases: _Cases) -> tuple[float, Floats]:
        """The log-likelihood at the best parameters, and those."""
        usual_stay = np.sum(cases.end - cases.event + 1) / max(np.sum(~cases.administrative), 1)
        start = np.array([np.log(10), np.log(usual_stay), 0, -2, 0, 0, 0])

        def loss(parameters: Floats) -> tuple[float, Floats]:
            value, gradient = self.likelihood(parameters, cases)
            pull = (parameters - start) / _PRIOR_SD
            return (pull @ pull / 2 - value) / len(cases.end), (pull / _PRIOR_SD - gradient) / len(cases.end)

        bounds = np.column_stack([start - 2 * _PRIOR_SD, start + 2 * _PRIOR_SD])
        options = {"ftol": 1e-9, "maxcor": 30, "maxfun": 200}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        return float(self.log_weight(best, cases).sum()), best


def _mix(odds: Floats, acute: Floats, other: Floats) -> Floats:
    mixed: Floats = np.logaddexp(log_expit(odds) + acute, log_expit(-odds) + other)
    return mixed


@dataclass(frozen=True)
class Censoring:
    """The chosen model's weights. Each case's are held at knots that thin out backward from its last day."""

    name: str
    _end: Ints
    _knots: Ints
    _weight: Floats
    _slope: Floats
    _cumulative: Floats

    def weights(self, case: Ints, first_age: Ints, last_age: Ints) -> Floats:
        """The weight of each interval within its case's observation. A case's days weigh 1 on average."""
        end = self._end[case]
        return self._last_days(case, end - first_age + 1) - self._last_days(case, end - last_age)

    def _last_days(self, case: Ints, days: Ints) -> Floats:
        knot = np.searchsorted(self._knots[:-1], days, side="right") - 1
        cell = case.astype(np.intp) * (len(self._knots) - 1) + knot
        rest = _geometric_sum(self._slope.take(cell), days - self._knots[knot])
        return self._cumulative.take(cell) + self._weight.take(cell) * rest


def fit_censoring(start_age: Ints, event_age: Ints, end_age: Ints, administrative: Flags) -> Censoring:
    """Fit the four mixtures to one row per case, and keep the best by AIC.

    `event_age` is that of the first event. `administrative` marks the ends that are only the study's or the database's.
    """
    cases = _Cases(start_age, event_age, end_age, administrative)
    if administrative.all():
        return _tabulate("none", cases, lambda days: np.zeros(days.event.shape))
    ages = np.array([start_age.min(), end_age.max()])
    mixtures = [
        _Mixture(f"exponential and {family} by {clock}", log_survival, clock == "age", ages)
        for family, log_survival in (("Weibull", _weibull), ("gamma", _gamma))
        for clock in ("age", "interval")
    ]
    sample = _thinned(cases)
    # All four have seven parameters, so the likeliest has the least AIC.
    (_, parameters), best = max(((mixture.fit(sample), mixture) for mixture in mixtures), key=lambda fit: fit[0][0])
    return _tabulate(best.name, cases, lambda days: best.log_weight(parameters, days))


def _thinned(cases: _Cases) -> _Cases:
    """Evenly spaced cases in order of time from event to end, which keeps that distribution all but exact."""
    order = np.lexsort((cases.start, cases.event, cases.end - cases.event, cases.administrative))
    size = min(len(order), _MOST_FITTED_CASES)
    rows = order[((np.arange(size) + 0.5) * len(order) / size).astype(int)]
    return _Cases(cases.start[rows], cases.event[rows], cases.end[rows], cases.administrative[rows])


def _tabulate(name: str, cases: _Cases, log_weight: Callable[[_Cases], Floats]) -> Censoring:
    """Sum the weights, taking their log as linear between knots."""
    length = cases.end.astype(np.int64) - cases.start + 1
    powers = np.arange(np.log(length.max(initial=1)) / np.log(_KNOT_GROWTH) + 2)
    knots = np.unique(np.append(0, np.ceil(_KNOT_GROWTH**powers).astype(np.int64)))
    lag = np.minimum(knots, length[:, None])
    log = np.empty(lag.shape)
    for first in range(0, len(length), _CHUNK):
        rows = slice(first, first + _CHUNK)
        start, end = cases.start[rows, None], cases.end[rows, None]
        log[rows] = log_weight(_Cases(start, np.maximum(end - lag[rows], start), end, cases.administrative[rows, None]))
    log = np.maximum(log - log.max(axis=1, keepdims=True), _LEAST_LOG_WEIGHT)
    days = np.diff(lag)
    weight, slope = np.exp(log[:, :-1]), np.diff(log) / np.maximum(days, 1)
    spans = weight * _geometric_sum(slope, days)
    scale = (length / spans.sum(axis=1))[:, None]
    return Censoring(name, cases.end, knots, weight * scale, slope, (np.cumsum(spans, axis=1) - spans) * scale)


def _geometric_sum(slope: Floats, days: Ints) -> Floats:
    """Σ exp(slope × d) for d from 0 to days − 1."""
    total: Floats = days * exprel(slope * days) / exprel(slope)
    return total
