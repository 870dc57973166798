"""The `signals` stage: weighs the estimates against the diagnostics, the controls and the other databases."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.cdm.cdm import open_cdm
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import screened_outcomes
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.screening.calibration import calibrate
from rxvigil.pipelines.sccs.screening.heterogeneity import heterogeneity_table
from rxvigil.pipelines.sccs.screening.marks import Marks
from rxvigil.pipelines.sccs.screening.onset import onset_table
from rxvigil.pipelines.sccs.screening.pairs import Pairs, by_row
from rxvigil.pipelines.sccs.screening.signal_list import signal_list
from rxvigil.pipelines.sccs.screening.verdicts import diagnostics_table
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.sccs_core.arrays import Flags


def weigh(study: SccsStudy, workspace: Workspace) -> None:
    extract = Extract(workspace.folder_of("extract"))
    catalogue, fitted = extract.catalogue, "bootstrap" if study.bootstrap.replicates else "fit"
    table = workspace.load(fitted, "estimates")
    estimates, pairs = table.rows, Pairs(catalogue, table.rows)
    screened = pairs.of_drugs(screened_outcomes(study, catalogue))
    diagnostics = workspace.load("diagnostics", "diagnostics").rows.to_pylist() if study.diagnostics else []
    probes = workspace.load("diagnostics", "probes").rows if study.diagnostics and screened.any() else None

    if study.negative_controls.drugs or study.negative_controls.outcomes:
        calibration = calibrate(pairs, _control_drugs(study, catalogue, workspace), workspace.note)
        for name, values in calibration.columns.items():
            estimates = estimates.append_column(name, pa.array(by_row(values, pairs.cells, np.nan)))
        diagnostics += calibration.diagnostics
        workspace.save(diagnostics_table(diagnostics))
        workspace.save(Table("negative_controls", calibration.controls))
    marks = Marks(pairs, diagnostics, probes)
    estimates = estimates.append_column("diagnostics", marks.of(pairs.cells))
    workspace.save(replace(table, rows=estimates))
    if study.contrasts:
        rows = workspace.load(fitted, "contrasts").rows
        both = (pairs.axes.cells(rows, "_cases_of", side) for side in ("_term", "_reference"))
        workspace.save(Table("contrasts", rows.append_column("diagnostics", marks.of(*both))))

    signals = (
        signal_list(study.signals, pairs, screened, estimates, probes) if study.signals and screened.any() else None
    )
    across_databases = heterogeneity_table(pairs) if len(catalogue.cases) > 1 else None
    for found in filter(None, (signals, across_databases, onset_table(study, extract, signals))):
        workspace.save(found)


def _control_drugs(study: SccsStudy, catalogue: Catalogue, workspace: Workspace) -> Flags:
    """By term. They are looked up here, and not in the extract, so that changing them refits nothing."""
    ingredients: list[int] = []
    if controls := study.negative_controls.drugs:
        with open_cdm(next(iter(study.cdm.values())), workspace.resources, workspace.scratch) as cdm:
            (ingredients,) = cdm.ingredients({"negative_controls": controls}).values()
        if not set(ingredients) & set(catalogue.drugs):
            raise DataError("negative_controls: no case took any of these drugs, or `drugs` leaves them out.")
    return np.concatenate([np.zeros(len(catalogue.exposures), bool), np.isin(catalogue.drugs, ingredients)])
