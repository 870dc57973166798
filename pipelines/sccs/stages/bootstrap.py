"""The `bootstrap` stage: percentile intervals from resampled persons, at the chosen variances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.model.analysis import Analysis, list_analyses, model_of, prior_of, source_of
from rxvigil.pipelines.sccs.model.columns import Source
from rxvigil.pipelines.sccs.model.scheduling import Mapper, share_out
from rxvigil.pipelines.sccs.stages.cross_validation import chosen_variances
from rxvigil.pipelines.sccs.stages.fit import stored_modes
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.contrasts import MISSING, Contrast, contrast_columns, list_contrasts
from rxvigil.pipelines.sccs.tables.rows import as_ratios
from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.case_series.resampling import batches, fit_replicates, percentile_interval


@dataclass(frozen=True)
class Draws:
    """By replicate, or as two bounds; in the order of the analysis's rows in each table."""

    estimates: Floats
    contrasts: Floats
    unconverged: int


@dataclass(frozen=True)
class Resampler:
    study: SccsStudy
    source: Source
    variances: Mapping[str, Mapping[str, float]]
    modes: Mapping[Analysis, Floats]
    contrasts: list[Contrast]

    def intervals(self, mapper: Mapper, analyses: Sequence[Analysis]) -> list[Draws]:
        lanes = batches(self.study.bootstrap.replicates)
        answers = mapper("replicates", self.draw, [(analysis, batch) for analysis in analyses for batch in lanes])
        return [
            Draws(
                np.array(percentile_interval(np.hstack([draws.estimates for draws in own]))),
                np.array(percentile_interval(np.hstack([draws.contrasts for draws in own]))),
                sum(draws.unconverged for draws in own),
            )
            for own in (answers[first : first + len(lanes)] for first in range(0, len(answers), len(lanes)))
        ]

    def draw(self, task: tuple[Analysis, range]) -> Draws:
        analysis, lanes = task
        model = model_of(self.source, analysis)
        prior = prior_of(self.study, analysis, model.tree, self.variances[str(analysis)])
        beta, converged = fit_replicates(model.likelihood, prior, self.modes[analysis], lanes, self.study.seed)
        beta[:, ~converged] = np.nan
        pairs = np.concatenate(list(contrast_columns(model, self.contrasts)))
        present = pairs[:, 0] != MISSING
        differences = np.full((len(pairs), len(lanes)), np.nan, np.float32)
        with np.errstate(invalid="ignore"):
            differences[present] = beta[pairs[present, 0]] - beta[pairs[present, 1]]
        return Draws(beta[model.term >= 0], differences, int(np.sum(~converged)))


def bootstrap(study: SccsStudy, workspace: Workspace) -> None:
    source = source_of(study, workspace)
    catalogue = source.extract.catalogue
    analyses, contrasts = list_analyses(study, catalogue), list_contrasts(study, catalogue)
    resampler = Resampler(study, source, chosen_variances(workspace), stored_modes(workspace, analyses), contrasts)
    found = share_out(workspace, "bootstraps", resampler.intervals, analyses)
    workspace.save(_with_bounds(workspace.load("fit", "estimates"), [one.estimates for one in found]))
    if contrasts:
        workspace.save(_with_bounds(workspace.load("fit", "contrasts"), [one.contrasts for one in found]))
    for analysis, one in zip(analyses, found, strict=True):
        if one.unconverged:
            workspace.note(f"{one.unconverged} replicates of {analysis} did not converge, and are left out.")


def _with_bounds(table: Table, bounds: Sequence[Floats]) -> Table:
    """The rows that have no coefficient come last, and stay empty."""
    rows, (lower, upper) = table.rows, np.hstack(bounds)
    for name, values in as_ratios({"boot_lower": lower, "boot_upper": upper}).items():
        column = pa.array(np.pad(values, (0, len(rows) - len(values)), constant_values=np.nan))
        rows = rows.set_column(rows.column_names.index(name), name, column)
    return replace(table, rows=rows)
