"""The `diagnostics` stage: checks the design's assumptions for each outcome that is fitted."""

from functools import partial

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.model.analysis import list_analyses, screened_outcomes, source_of
from rxvigil.pipelines.sccs.screening.probe_fit import check_outcome
from rxvigil.pipelines.sccs.screening.verdicts import diagnostics_table
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.rows import stacked

BYTES_FOR_EACH_CASE = 5000
"""Three windows for each of some twenty eras, as they are read and as they are laid out."""


def diagnose(study: SccsStudy, workspace: Workspace) -> None:
    source = source_of(study, workspace)
    catalogue = source.extract.catalogue
    tasks = dict.fromkeys(
        (analysis.database, outcome)
        for analysis in list_analyses(study, catalogue)
        for outcome in analysis.outcomes
        if outcome not in catalogue.control_outcomes
    )
    work = partial(check_outcome, study, source, screened_outcomes(study, catalogue))
    most_cases = max(catalogue.cases_of(*task) for task in tasks)
    memory = max(8 * len(catalogue.terms) ** 2, BYTES_FOR_EACH_CASE * most_cases)
    checked = workspace.map("probe fits", work, list(tasks), resumable=True, bytes_each=memory)
    workspace.save(diagnostics_table([row for one in checked for row in one.diagnostics]))
    if probes := [one.probes for one in checked if one.probes is not None]:
        workspace.save(Table("probes", stacked(probes)))
