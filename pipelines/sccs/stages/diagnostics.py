"""The `diagnostics` stage: a probe fit for each outcome, apart from the study's own, and the checks that rest on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.windows import PROBE_DAYS
from rxvigil.pipelines.sccs.model.analysis import list_analyses, source_of
from rxvigil.pipelines.sccs.model.cases import POOLED, Cases
from rxvigil.pipelines.sccs.model.columns import Columns, Source
from rxvigil.pipelines.sccs.stages import verdicts
from rxvigil.pipelines.sccs.stages.rows import TermNames, as_ratios, block, stacked
from rxvigil.pipelines.sccs.stages.verdicts import diagnostic
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.sccs_core.arrays import Z95, Floats, Ints
from rxvigil.sccs_core.case_series.likelihood import Series
from rxvigil.sccs_core.case_series.probes import Probed, events_by_month, fit_probes
from rxvigil.sccs_core.case_series.timeline import Windows
from rxvigil.sccs_core.evidence.assumptions import minimum_detectable_ratio, time_stability

Row = dict[str, object]
DIAGNOSTICS = pa.schema(
    dict.fromkeys(["database", "outcome", "term", "diagnostic"], pa.string())
    | dict.fromkeys(["figure", "lower", "upper", "p"], pa.float64())
    | {"threshold": pa.string(), "verdict": pa.string(), "_cases": pa.int64()}
)


@dataclass(frozen=True)
class Checked:
    diagnostics: list[Row]
    probes: pa.Table | None


def diagnostics_table(rows: list[Row]) -> Table:
    return Table("diagnostics", pa.Table.from_pylist(rows, DIAGNOSTICS), ["_cases"], {"figure": ["_cases"]})


def diagnose(study: SccsStudy, workspace: Workspace) -> None:
    source = source_of(study, workspace)
    catalogue = source.extract.catalogue
    tasks = dict.fromkeys(
        (analysis.database, outcome)
        for analysis in list_analyses(study, catalogue)
        for outcome in analysis.outcomes
        if outcome not in catalogue.control_outcomes
    )
    matrix = 8 * len(catalogue.terms) ** 2
    checked = workspace.map(
        "probe fits", partial(_check, study, source), list(tasks), resumable=True, bytes_each=matrix
    )
    workspace.save(diagnostics_table([row for one in checked for row in one.diagnostics]))
    if probes := [one.probes for one in checked if one.probes is not None]:
        workspace.save(Table("probes", stacked(probes)))


def _check(study: SccsStudy, source: Source, task: tuple[str, str]) -> Checked:
    database, outcome = task
    catalogue, exposures = source.extract.catalogue, list(study.exposures.values())
    # The study's own pre-exposure terms would repeat the probes.
    earlier = [number for number, exposure in enumerate(exposures) if exposure.window.precedes_exposure]
    columns = Columns(source, database, outcome, without=earlier)
    cases, study_columns = columns.cases, columns.count
    drugs = np.flatnonzero(columns.terms >= len(exposures))

    strata = cases.strata
    each = np.arange(len(strata))
    columns.add([Windows(each, each * 0, np.maximum(strata.end - PROBE_DAYS + 1, strata.start), strata.end)])
    probe_of = [[other.eras for other in exposures].index(exposure.eras) for exposure in exposures]
    probed = np.unique(np.array(probe_of, np.int64))
    columns.add((windows for number in probed for windows in cases.of_exposure("before", number)), probed)
    flat_probes = np.arange(study_columns, columns.count)
    by_drug = outcome in catalogue.outcomes and len(drugs) > 0
    if by_drug:
        for kind in ("before", "day_0"):
            columns.start_family()
            columns.add(cases.of_drugs(kind), columns.terms[drugs])
    series = columns.finish()

    shrunk = np.zeros(series.size, bool)
    shrunk[drugs] = shrunk[flat_probes[-1] + 1 : series.indicators] = True
    fit = fit_probes(series, shrunk, flat_probes)
    adjustment = fit.beta.copy()
    adjustment[study_columns : series.indicators] = 0
    rows = [
        _against_band("end_of_observation", verdicts.END_OF_OBSERVATION, fit, flat_probes[0]),
        _stability(cases, series, adjustment),
        _rarity(study, source, database, outcome),
    ]
    for number, name in enumerate(study.exposures):
        column = flat_probes[1 + np.searchsorted(probed, probe_of[number])]
        rows.append(_against_band("pre_exposure", verdicts.PRE_EXPOSURE, fit, column, name))
    rows += _power(series, columns.terms, catalogue.exposures)
    keys = {"database": database, "outcome": outcome}
    named = keys | TermNames(catalogue)(columns.terms[drugs]) | {"_term": columns.terms[drugs]}
    return Checked([keys | row for row in rows], _drug_probes(study, fit, drugs, named) if by_drug else None)


def _against_band(name: str, band: verdicts.Band, fit: Probed, column: int, term: str | None = None) -> Row:
    figure, lower, upper = np.exp([fit.value[column], fit.lower[column], fit.upper[column]])
    failed = bool(band.missed(fit.lower, fit.upper)[column]) if fit.converged and not np.isnan(figure) else None
    return diagnostic(name, figure, failed, term, lower=lower, upper=upper)


def _stability(cases: Cases, series: Series, beta: Floats) -> Row:
    strata = cases.strata
    monthly = events_by_month(series, beta, strata.event_day, int(strata.start.min()), int(strata.end.max()))
    ratio, p = time_stability(*monthly)
    return diagnostic("time_stability", ratio, None if np.isnan(ratio) else p <= verdicts.ALPHA, p=p)


def _rarity(study: SccsStudy, source: Source, database: str, outcome: str) -> Row:
    catalogue = source.extract.catalogue
    names = [name for name in catalogue.cases if database in (name, POOLED)]
    affected = sum(catalogue.affected[name][outcome] for name in names)
    share = affected / sum(catalogue.populations[name] for name in names)
    parts = [catalogue.affected[name][member] for name in names for member in catalogue.groups.get(outcome, [outcome])]
    failed = study.first_event_only and share > verdicts.MOST_PREVALENCE
    return diagnostic("rare_outcome", float(f"{share:.2g}"), failed, _cases=min(filter(None, parts)))


def _power(series: Series, terms: Ints, exposures: list[str]) -> Iterator[Row]:
    """From the strata that have a day exposed."""
    timeline = series.timeline
    for column, term in enumerate(terms[terms < len(exposures)]):
        strata = np.unique(np.searchsorted(timeline.run_bounds, np.flatnonzero(timeline.column == column), "right") - 1)
        share = timeline.exposed_days[column] / timeline.days[strata].sum()
        (ratio,) = minimum_detectable_ratio(np.array([timeline.stratum_events[strata].sum()]), np.array([share]))
        yield diagnostic("power", ratio, ratio > verdicts.LARGEST_DETECTABLE_RATIO, exposures[term])


def _drug_probes(study: SccsStudy, fit: Probed, drugs: Ints, keys: dict[str, object]) -> pa.Table:
    before, day_0 = np.arange(len(fit.variance) - 2 * len(drugs), len(fit.variance)).reshape(2, -1)
    # Where the drug's own window holds day 0, the probe's term is what that day adds to it.
    own = study.drug_window.holds_day_0
    first_day, spread = fit.beta[day_0] + own * fit.beta[drugs], fit.variance[day_0] + own * fit.variance[drugs]
    early = verdicts.PRE_EXPOSURE.missed(fit.lower[before], fit.upper[before])
    same_day = verdicts.day_0_stands_out(first_day, spread, fit.beta[drugs], fit.variance[drugs])
    reasons = pa.array([None, "pre_exposure", "day_0", "pre_exposure; day_0"]).take(early + 2 * same_day)
    logs = {"before_rr": fit.beta[before], "before_lower": fit.lower[before], "before_upper": fit.upper[before]}
    logs |= {
        f"day_0_{name}": first_day + side * Z95 * np.sqrt(spread)
        for name, side in (("rr", 0), ("lower", -1), ("upper", 1))
    }
    verdict = pa.array([verdicts.PASS if fit.converged else verdicts.NOT_ASSESSED, verdicts.FAIL]).take(
        (early | same_day) * 1
    )
    return block(len(drugs), **keys, **as_ratios(logs), verdict=verdict, reason=reasons)
