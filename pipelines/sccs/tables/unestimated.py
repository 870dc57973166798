"""What a study asked for and its data could not give: as rows with a status, and as messages."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import Analysis, wanted_analyses
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.fitted import Fitted
from rxvigil.pipelines.sccs.tables.rows import block, keys
from rxvigil.sccs_core.case_series.estimates import NOT_CONVERGED, NOT_IDENTIFIABLE


class _Gap(NamedTuple):
    """An outcome that has no term for these exposures, or no term at all."""

    analysis: Analysis
    outcome: str
    exposures: list[str]
    has_cases: bool


def _gaps(study: SccsStudy, catalogue: Catalogue, fits: Mapping[Analysis, Fitted]) -> Iterator[_Gap]:
    for wanted in wanted_analyses(study, catalogue):
        for outcome in wanted.outcomes:
            fitted = fits.get(wanted.alone(outcome))
            terms = fitted.outcomes[outcome].terms if fitted else np.empty(0, np.int64)
            absent = [name for number, name in enumerate(catalogue.exposures) if number not in terms]
            if absent or not len(terms):
                yield _Gap(wanted, outcome, absent, fitted is not None)


def rows_without_estimates(
    study: SccsStudy, catalogue: Catalogue, fits: Mapping[Analysis, Fitted]
) -> Iterator[pa.Table]:
    for gap in _gaps(study, catalogue, fits):
        names = pa.array(gap.exposures) if gap.exposures else pa.nulls(1, pa.string())
        status = "not_identifiable" if gap.has_cases else "no_cases"
        yield block(len(names), **keys(gap.analysis, gap.outcome), term=names, label=names, status=status)


def failures(study: SccsStudy, catalogue: Catalogue, fits: Mapping[Analysis, Fitted]) -> Iterator[str]:
    """A negative control with no estimate is only one control fewer."""

    def place(analysis: Analysis, outcome: str) -> str:
        return outcome + (f" in {analysis.database}" if len(catalogue.cases) > 1 else "")

    for gap in _gaps(study, catalogue, fits):
        if gap.outcome not in catalogue.control_outcomes:
            where, terms = place(gap.analysis, gap.outcome), ", ".join(gap.exposures) or "any drug"
            yield f"no case of {where} has a day exposed to {terms}" if gap.has_cases else f"{where} has no cases"
    for analysis, fitted in fits.items():
        for outcome, own in fitted.outcomes.items():
            if outcome in catalogue.control_outcomes:
                continue
            where = place(analysis, outcome)
            if (own.estimates.status == NOT_CONVERGED).any():
                yield f"the {analysis.model} fit of {where} did not converge"
            for term in own.terms[own.estimates.status == NOT_IDENTIFIABLE]:
                yield f"the cases of {where} cannot tell {catalogue.labels[term]} from their other time or terms"
