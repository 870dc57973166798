"""The `fit` stage: every analysis at its chosen variances, and each outcome once more under the wide prior."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import WIDE, Analysis, list_analyses, source_of
from rxvigil.pipelines.sccs.stages.cross_validation import chosen_variances
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.contrasts import Contrast, list_contrasts
from rxvigil.pipelines.sccs.tables.fitted import Fitted, FittedOutcome, fit_analysis
from rxvigil.pipelines.sccs.tables.rows import COUNTS, TermNames, block, keys, ratios, stacked, statuses, with_counts
from rxvigil.pipelines.sccs.tables.unestimated import failures, rows_without_estimates
from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.estimates import NOT_CONVERGED, Estimates


def fit_all(study: SccsStudy, workspace: Workspace) -> None:
    source = source_of(study, workspace)
    catalogue = source.extract.catalogue
    analyses, contrasts = list_analyses(study, catalogue), list_contrasts(study, catalogue)
    # Fits of the same cases are neighbours, so that the cases are laid out once.
    tasks = list(dict.fromkeys(fit for one in analyses for fit in (one, *map(one.alone, one.outcomes))))
    work = partial(fit_analysis, study, source, chosen_variances(workspace), contrasts)
    largest = max(len(analysis.outcomes) for analysis in analyses)
    matrices = 8 * len(catalogue.terms) ** 2 * (1 if largest == 1 else largest + 3)
    fits = dict(zip(tasks, workspace.map("fits", work, tasks, resumable=True, bytes_each=matrices), strict=True))

    np.save(workspace.folder / "modes.npy", np.concatenate([fits[analysis].beta for analysis in analyses]))
    np.save(workspace.folder / "sizes.npy", [len(fits[analysis].beta) for analysis in analyses])
    rows = _Rows(catalogue, fits, contrasts)
    blocks = [rows.estimates(analysis, outcome) for analysis in analyses for outcome in analysis.outcomes]
    workspace.save(with_counts("estimates", stacked([*blocks, *rows_without_estimates(study, catalogue, fits)])))
    for message in dict.fromkeys(failures(study, catalogue, fits)):
        workspace.unestimated(f"{message}.")
    if contrasts:
        compared = (rows.contrasts(analysis, outcome) for analysis in analyses for outcome in analysis.outcomes)
        workspace.save(Table("contrasts", stacked(compared)))
    for name in fits[analyses[0]].tables:
        if blocks := [one for analysis in analyses for one in fits[analysis].tables[name]]:
            workspace.save(Table(name, stacked(blocks)))


def stored_modes(workspace: Workspace, analyses: Sequence[Analysis]) -> dict[Analysis, Floats]:
    modes, sizes = (np.load(workspace.folder_of("fit") / name) for name in ("modes.npy", "sizes.npy"))
    return dict(zip(analyses, np.split(modes, np.cumsum(sizes)[:-1]), strict=True))


class _Rows:
    """Sets each estimate beside the wide one of the same outcome and term."""

    def __init__(self, catalogue: Catalogue, fits: Mapping[Analysis, Fitted], contrasts: list[Contrast]) -> None:
        self._catalogue, self._names = catalogue, TermNames(catalogue)
        self._fits, self._pairs = fits, np.array(contrasts, np.int64).reshape(-1, 2)

    def _both(self, analysis: Analysis, outcome: str) -> tuple[FittedOutcome, FittedOutcome]:
        return self._fits[analysis].outcomes[outcome], self._fits[analysis.alone(outcome)].outcomes[outcome]

    def estimates(self, analysis: Analysis, outcome: str) -> pa.Table:
        own, wide = self._both(analysis, outcome)
        return block(
            len(own.terms),
            **keys(analysis, outcome),
            **self._names(own.terms),
            **_numbers(own.estimates, wide.estimates),
            exposed_cases=own.exposed_cases,
            exposed_events=own.exposed_events,
            **{f"_least_{name}": self._least_part(analysis.database, outcome, own.terms, name) for name in COUNTS},
            group=analysis.name if analysis.model != "separate" else pa.nulls(len(own.terms), pa.string()),
            _term=own.terms,
            _cases_of=outcome,
            _wide_log_rr=wide.estimates.value,
            _wide_variance=wide.estimates.variance,
        )

    def contrasts(self, analysis: Analysis, outcome: str) -> pa.Table:
        own, wide = self._both(analysis, outcome)
        reference = self._names(self._pairs[:, 1])
        return block(
            len(self._pairs),
            **keys(analysis, outcome),
            **self._names(self._pairs[:, 0]),
            reference=reference["term"],
            reference_label=reference["label"],
            **_numbers(own.contrasts, wide.contrasts),
            _term=self._pairs[:, 0],
            _reference=self._pairs[:, 1],
            _cases_of=outcome,
        )

    def _least_part(self, database: str, outcome: str, terms: Ints, count: str) -> Ints:
        """By term: the least count above zero among the databases and outcomes that add up to this one."""
        least = np.full(len(self._catalogue.terms), np.iinfo(np.int64).max)
        for name in self._catalogue.parts_of(database):
            for member in {outcome, *self._catalogue.groups.get(outcome, ())}:
                if fitted := self._fits.get(Analysis(name, WIDE, member, (member,))):
                    own = fitted.outcomes[member]
                    counts = getattr(own, count)
                    np.minimum.at(least, own.terms[counts > 0], counts[counts > 0])
        return np.where(least[terms] == np.iinfo(np.int64).max, 0, least[terms])


def _numbers(own: Estimates, wide: Estimates) -> dict[str, object]:
    unsure = own._replace(status=np.where(wide.status == NOT_CONVERGED, NOT_CONVERGED, own.status))
    unfilled = np.full(len(own.value), np.nan)
    return {
        "log_rr": own.value,
        **ratios(own),
        **ratios(wide, "wide_"),
        "boot_lower": unfilled,
        "boot_upper": unfilled,
        "status": statuses(unsure),
    }
