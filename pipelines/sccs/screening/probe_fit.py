"""One outcome's probe fit, apart from the study's own, and the checks that rest on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.sccs.extract.catalogue import WindowKind
from rxvigil.pipelines.sccs.extract.windows import PROBE_DAYS
from rxvigil.pipelines.sccs.model.columns import Columns, Source
from rxvigil.pipelines.sccs.screening import verdicts
from rxvigil.pipelines.sccs.screening.verdicts import CHECKS, Row, diagnostic
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.rows import TermNames, as_ratios, block
from rxvigil.sccs_core.arrays import Z95, Ints
from rxvigil.sccs_core.case_series.probes import events_by_month, fit_probes
from rxvigil.sccs_core.evidence.assumptions import minimum_detectable_ratio, time_stability
from rxvigil.sccs_core.parallel import in_parallel


@dataclass(frozen=True)
class Checked:
    diagnostics: list[Row]
    probes: pa.Table | None


def check_outcome(study: SccsStudy, source: Source, screened: list[str], task: tuple[str, str]) -> Checked:
    """The drugs are probed only on the `screened` outcomes."""
    database, outcome = task
    probed = _ProbeFit(study, source, database, outcome, by_drug=outcome in screened)
    keys = {"database": database, "outcome": outcome}
    return Checked([keys | row for row in probed.checks()], probed.drug_probes(keys))


class _ProbeFit:
    def __init__(self, study: SccsStudy, source: Source, database: str, outcome: str, *, by_drug: bool) -> None:
        self.study, self.catalogue = study, source.extract.catalogue
        # The study's own pre-exposure terms would repeat the probes.
        earlier = [number for number, one in enumerate(study.exposures.values()) if one.window.precedes_exposure]
        columns = Columns(source, database, outcome, without=earlier)
        self.cases, self.terms, self.first_probe = columns.cases, columns.terms, columns.count
        drugs = np.flatnonzero(self.terms >= len(study.exposures))

        (self.end_of_observation,) = columns.add(self.cases.last_observed(PROBE_DAYS), np.zeros(1, np.int64))
        starts, shared = np.unique(np.array(study.first_with_same_eras, np.int64), return_inverse=True)
        before = columns.add((one for number in starts for one in self.cases.of_exposure("before", number)), starts)
        self.before_exposure = before[shared]
        self.drugs = drugs if by_drug else drugs[:0]
        kinds: list[WindowKind] = ["before", "day_0"]
        self.before_drug, self.day_0 = (
            columns.add(windows, self.terms[self.drugs], new_family=True)
            for windows in in_parallel(lambda kind: list(self.cases.of_drugs(kind)) if by_drug else [], kinds)
        )
        self.series = columns.finish()
        shrunk = np.isin(np.arange(self.series.size), np.concatenate([drugs, self.before_drug, self.day_0]))
        self.fit = fit_probes(self.series, shrunk, np.append(self.end_of_observation, before))

    def checks(self) -> Iterator[Row]:
        yield self._against_band("end_of_observation", verdicts.END_OF_OBSERVATION, self.end_of_observation)
        yield self._stability()
        yield self._rarity()
        for name, column in zip(self.study.exposures, self.before_exposure, strict=True):
            yield self._against_band("pre_exposure", verdicts.PRE_EXPOSURE, column, name)
        for column, term in enumerate(self.terms[self.terms < len(self.study.exposures)]):
            yield self._power(column, self.catalogue.exposures[term])

    def _against_band(self, name: str, band: verdicts.Band, column: int, term: str | None = None) -> Row:
        fit = self.fit
        figure, lower, upper = np.exp([fit.value[column], fit.lower[column], fit.upper[column]])
        failed = bool(band.missed(fit.lower, fit.upper)[column]) if fit.converged and not np.isnan(figure) else None
        return diagnostic(name, figure, failed, term, lower=lower, upper=upper)

    def _stability(self) -> Row:
        strata, adjustment = self.cases.strata, self.fit.beta.copy()
        adjustment[self.first_probe : self.series.indicators] = 0
        monthly = events_by_month(
            self.series, adjustment, strata.event_day, int(strata.start.min()), int(strata.end.max())
        )
        ratio, p = time_stability(*monthly)
        return diagnostic("time_stability", ratio, None if np.isnan(ratio) else p <= verdicts.ALPHA, p=p)

    def _rarity(self) -> Row:
        """The share is rounded up to a whole percentage, since a finer one would give back a hidden count."""
        names = self.catalogue.parts_of(self.cases.database)
        population = sum(self.catalogue.populations[name] for name in names)
        percentage = math.ceil(
            100 * sum(self.catalogue.affected[name][self.cases.outcome] for name in names) / population
        )
        failed = self.study.first_event_only and percentage / 100 > verdicts.MOST_PREVALENCE
        return diagnostic("rare_outcome", percentage / 100, failed, _persons_in_a_step=math.ceil(population / 100))

    def _power(self, column: int, name: str) -> Row:
        """From the strata that have a day exposed."""
        timeline = self.series.timeline
        strata = np.unique(np.searchsorted(timeline.run_bounds, np.flatnonzero(timeline.column == column), "right") - 1)
        share = timeline.exposed_days[column] / timeline.days[strata].sum()
        (ratio,) = minimum_detectable_ratio(np.array([timeline.stratum_events[strata].sum()]), np.array([share]))
        return diagnostic("power", ratio, ratio > verdicts.LARGEST_DETECTABLE_RATIO, name)

    def drug_probes(self, keys: Row) -> pa.Table | None:
        fit, drugs, before = self.fit, self.drugs, self.before_drug
        if not len(drugs):
            return None
        # Where the drug's own window holds day 0, the probe's term is what that day adds to it.
        own = self.study.drug_window.holds_day_0
        day_0, variance = (values[self.day_0] + own * values[drugs] for values in (fit.beta, fit.variance))
        failed: Ints = verdicts.PRE_EXPOSURE.missed(fit.lower[before], fit.upper[before]) << CHECKS.index(
            "pre_exposure"
        )
        failed |= verdicts.day_0_stands_out(day_0, variance, fit.beta[drugs], fit.variance[drugs]) << CHECKS.index(
            "day_0"
        )
        kinds, kind = np.unique(failed, return_inverse=True)
        reach = Z95 * np.sqrt(variance)
        logs = {"before_rr": fit.beta[before], "before_lower": fit.lower[before], "before_upper": fit.upper[before]}
        logs |= {"day_0_rr": day_0, "day_0_lower": day_0 - reach, "day_0_upper": day_0 + reach}
        return block(
            len(drugs),
            **keys,
            **TermNames(self.catalogue)(self.terms[drugs]),
            **as_ratios(logs),
            verdict=np.where(failed, verdicts.FAIL, verdicts.PASS if fit.converged else verdicts.NOT_ASSESSED),
            reason=pa.array([verdicts.names_of(bits) or None for bits in kinds.tolist()], pa.string()).take(kind),
            _term=self.terms[drugs],
            _failed=failed,
        )
