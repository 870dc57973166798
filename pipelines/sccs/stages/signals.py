"""The `signals` stage: weighs the estimates against the diagnostics, the controls and the other databases."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.cdm.cdm import open_cdm
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import cases_of
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.stages import verdicts
from rxvigil.pipelines.sccs.stages.calibration import calibrate
from rxvigil.pipelines.sccs.stages.contrasts import list_contrasts
from rxvigil.pipelines.sccs.stages.diagnostics import Row, diagnostics_table
from rxvigil.pipelines.sccs.stages.onset import onset_table
from rxvigil.pipelines.sccs.stages.pairs import Pairs, by_row
from rxvigil.pipelines.sccs.stages.rows import TermNames, block
from rxvigil.pipelines.sccs.stages.signal_list import signal_list
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.sccs_core.arrays import Flags
from rxvigil.sccs_core.evidence.heterogeneity import heterogeneity

CHECKS = [*verdicts.THRESHOLDS, "day_0"]
MOST_ONSETS = 24
LEADING_PAIRS = 4


def weigh(study: SccsStudy, workspace: Workspace) -> None:
    extract = Extract(workspace.folder_of("extract"))
    catalogue = extract.catalogue
    table = workspace.load("bootstrap" if study.bootstrap.replicates else "fit", "estimates")
    estimates, pairs = table.rows, Pairs(catalogue, table.rows)
    diagnostics = workspace.load("diagnostics", "diagnostics").rows.to_pylist() if study.diagnostics else []
    any_drug = np.isfinite(pairs.mode[:, : len(catalogue.outcomes), len(catalogue.exposures) :]).any()
    probes = workspace.load("diagnostics", "probes").rows if study.diagnostics and any_drug else None

    if study.negative_controls.drugs or study.negative_controls.outcomes:
        calibration = calibrate(pairs, _control_drugs(study, catalogue, workspace), workspace.note)
        for name, values in calibration.columns.items():
            estimates = estimates.append_column(name, pa.array(by_row(values, pairs.cells)))
        diagnostics += calibration.diagnostics
        workspace.save(diagnostics_table(diagnostics))
        workspace.save(Table("negative_controls", calibration.controls))
    estimates = estimates.append_column("diagnostics", _marks(pairs, diagnostics, probes))
    workspace.save(replace(table, rows=estimates))
    if len(catalogue.cases) > 1:
        workspace.save(_heterogeneity(pairs))

    signals = signal_list(study.signals, pairs, estimates, probes) if study.signals and any_drug else None
    if signals:
        workspace.save(signals)
    database = pairs.axes.databases[-1]
    if onset := onset_table(extract, database, _featured(study, catalogue, database, signals)):
        workspace.save(onset)


def _control_drugs(study: SccsStudy, catalogue: Catalogue, workspace: Workspace) -> Flags:
    """By term."""
    ingredients: list[int] = []
    if controls := study.negative_controls.drugs:
        with open_cdm(next(iter(study.cdm.values())), workspace.resources, workspace.scratch) as cdm:
            (ingredients,) = cdm.ingredients({"negative_controls": controls}).values()
        if not set(ingredients) & set(catalogue.drugs):
            raise DataError("negative_controls: no case took any of these drugs, or `drugs` leaves them out.")
    return np.concatenate([np.zeros(len(catalogue.exposures), bool), np.isin(catalogue.drugs, ingredients)])


def _marks(pairs: Pairs, diagnostics: list[Row], probes: pa.Table | None) -> pa.Array:
    """By estimate: `pass`, `not_assessed`, or `failed: ` and the names of its outcome's and its term's failures."""
    axes = pairs.axes
    failures, assessed = np.zeros(axes.shape, np.int64), np.zeros(axes.shape, bool)
    outcomes, terms = (
        {name: number for number, name in enumerate(names)} for names in (axes.outcomes, pairs.catalogue.terms)
    )
    for row in diagnostics:
        term = slice(None) if row["term"] is None else terms[str(row["term"])]
        own = axes.databases.index(str(row["database"])), outcomes[str(row["outcome"])], term
        failures[own] |= (row["verdict"] == verdicts.FAIL) << CHECKS.index(str(row["diagnostic"]))
        assessed[own] |= row["verdict"] != verdicts.NOT_ASSESSED
    if probes is not None:
        reasons = probes["reason"].fill_null("").combine_chunks().dictionary_encode()
        bits = [
            sum(1 << CHECKS.index(name) for name in reason.split("; ") if name)
            for reason in reasons.dictionary.to_pylist()
        ]
        failures.ravel()[axes.cells(probes, "outcome")] |= np.array(bits)[reasons.indices.to_numpy()]
    kinds, kind = np.unique(by_row(np.where(assessed, failures, -1), pairs.cells, -1), return_inverse=True)
    return pa.array([_mark(int(bits)) for bits in kinds]).take(kind)


def _mark(bits: int) -> str:
    if bits <= 0:
        return verdicts.NOT_ASSESSED if bits else verdicts.PASS
    return "failed: " + "; ".join(name for place, name in enumerate(CHECKS) if bits >> place & 1)


def _heterogeneity(pairs: Pairs) -> Table:
    log_rr, se = (np.moveaxis(values[:-1], 0, -1) for values in (pairs.log_rr, pairs.se))
    databases = np.isfinite(log_rr).sum(axis=-1)
    outcome, term = own = np.nonzero(databases > 1)
    figures = heterogeneity(log_rr[own], se[own])._asdict()
    names = {"outcome": pa.array(pairs.axes.outcomes).take(outcome)} | TermNames(pairs.catalogue)(term)
    return Table("heterogeneity", block(len(term), **names, databases=databases[own], **figures))


def _featured(study: SccsStudy, catalogue: Catalogue, database: str, signals: Table | None) -> dict[str, list[int]]:
    """The study's named terms on its outcomes, then the first pairs of each list."""
    named: dict[object, int] = {}
    for number, exposure in enumerate(study.exposures.values()):
        named.setdefault(exposure.eras, number)
    terms = [*named.values(), *(term for contrast in list_contrasts(study, catalogue) for term in contrast)]
    found = [
        (outcome, term) for outcome in catalogue.outcomes if cases_of(catalogue, database, outcome) for term in terms
    ]
    found = found[: MOST_ONSETS - 2 * LEADING_PAIRS]
    if signals:
        rows = signals.rows.select(["database", "list", "signal", "outcome", "_term"])
        rows = rows.filter(pc.equal(rows["database"], database))
        for leading in (rows["signal"], pc.equal(rows["list"], "set_apart")):
            found += [(row["outcome"], row["_term"]) for row in rows.filter(leading)[:LEADING_PAIRS].to_pylist()]
    wanted = defaultdict(list)
    for outcome, term in dict.fromkeys(found):
        wanted[outcome].append(term)
    return wanted
