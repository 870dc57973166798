"""Calibrates each wide estimate against the negative controls that share its outcome or its term."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.sccs.screening import verdicts
from rxvigil.pipelines.sccs.screening.pairs import Pairs
from rxvigil.pipelines.sccs.tables.rows import TermNames, as_ratios, block, stacked
from rxvigil.sccs_core.arrays import Z95, Flags, Floats, Ints
from rxvigil.sccs_core.evidence.calibration import fit_null

COLUMNS = ("calibrated_rr", "calibrated_lower", "calibrated_upper", "calibrated_p")


@dataclass(frozen=True)
class Calibration:
    columns: dict[str, Floats]
    """Shaped as the pairs are."""
    diagnostics: list[verdicts.Row]
    controls: pa.Table


class _Family(NamedTuple):
    """Outcomes and terms that share a null."""

    outcomes: Ints
    terms: Ints
    controls: tuple[int | Flags, int | Flags]
    """An index into outcomes by terms."""
    term: str | None
    """The name of the one term, where control outcomes give the null."""


def calibrate(pairs: Pairs, control_drugs: Flags, note: Callable[[str], None]) -> Calibration:
    """`control_drugs` is by term. Control outcomes serve the exposures, and the drugs too if none is a control."""
    axes = pairs.axes
    control_outcomes = np.isin(axes.outcomes, pairs.catalogue.control_outcomes)
    found = np.full((len(COLUMNS), *axes.shape), np.nan)
    rows, unused = [], set()
    for database, name in enumerate(axes.databases):
        log_rr, se = pairs.log_rr[database], pairs.se[database]
        for outcomes, terms, controls, term in _families(pairs, control_drugs, control_outcomes):
            null = fit_null(log_rr[controls], se[controls])
            enough = null is not None and null.controls >= verdicts.FEWEST_CONTROLS
            if null and enough:
                own = np.ix_(outcomes, terms)
                calibrated = null.calibrate(log_rr[own], se[own])
                found[:, database, own[0], own[1]] = [*np.exp(calibrated[:3]), calibrated.p]
            else:
                unused.add(name)
            error = null.systematic_error if null and enough else np.nan
            failed = error >= verdicts.LARGEST_SYSTEMATIC_ERROR if enough else None
            rows += [
                {"database": name, "outcome": axes.outcomes[outcome]}
                | verdicts.diagnostic("systematic_error", error, failed, term)
                for outcome in outcomes[~control_outcomes[outcomes]]
                if term is None or pairs.row[database, outcome, terms[0]] >= 0
            ]
    if unused:
        note(f"Estimates with fewer than {verdicts.FEWEST_CONTROLS} informative negative controls are not calibrated.")
    columns = dict(zip(COLUMNS, found, strict=True))
    return Calibration(columns, rows, _controls(pairs, control_outcomes[:, None] | control_drugs, columns))


def _families(pairs: Pairs, control_drugs: Flags, control_outcomes: Flags) -> Iterator[_Family]:
    terms, outcomes = np.arange(pairs.axes.terms), np.arange(len(pairs.axes.outcomes))
    by_term = terms[: len(pairs.catalogue.exposures)] if control_drugs.any() else terms
    if not control_outcomes.any():
        by_term = terms[:0]
    for term, name in zip(by_term.tolist(), pairs.catalogue.terms, strict=False):
        yield _Family(outcomes, terms[[term]], (control_outcomes, term), name)
    if control_drugs.any():
        for outcome in outcomes[~control_outcomes].tolist():
            yield _Family(outcomes[[outcome]], terms[len(by_term) :], (outcome, control_drugs), None)


def _controls(pairs: Pairs, is_control: Flags, columns: dict[str, Floats]) -> pa.Table:
    names, blocks = TermNames(pairs.catalogue), []
    for database, name in enumerate(pairs.axes.databases):
        outcome, term = own = np.nonzero(is_control & np.isfinite(pairs.log_rr[database]))
        log_rr, se = pairs.log_rr[database][own], pairs.se[database][own]
        blocks.append(
            block(
                len(term),
                database=name,
                outcome=pa.array(pairs.axes.outcomes).take(outcome),
                **names(term),
                log_rr=log_rr,
                se=se,
                **as_ratios({"rr": log_rr, "lower": log_rr - Z95 * se, "upper": log_rr + Z95 * se}),
                **{column: values[database][own] for column, values in columns.items()},
            )
        )
    return stacked(blocks)
