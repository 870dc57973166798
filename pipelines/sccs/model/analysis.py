"""The fits that a study asks for, and the likelihood and prior of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np

from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.model.columns import Columns, Source
from rxvigil.pipelines.sccs.model.sharing import shared
from rxvigil.pipelines.sccs.model.time_effects import Curve, TimeSettings
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.sccs_core.arrays import Ints
from rxvigil.sccs_core.case_series.likelihood import Likelihood, Series
from rxvigil.sccs_core.case_series.prior import NO_CLASS, Prior, Tree, Variances

WIDE = "wide"
"""The model that fits an outcome alone under a normal prior of variance 1."""


@dataclass(frozen=True)
class Analysis:
    database: str
    model: str
    name: str
    """An outcome's, or a group's."""
    outcomes: tuple[str, ...]
    """Those whose cases it fits, which leaves out any that has none."""

    def __str__(self) -> str:
        return f"{self.database}/{self.model}/{self.name}"

    def alone(self, outcome: str) -> "Analysis":
        return Analysis(self.database, WIDE, outcome, (outcome,))


def source_of(study: SccsStudy, workspace: Workspace) -> Source:
    time = TimeSettings(study.age, study.season, study.calendar)
    return Source(Extract(workspace.folder_of("extract")), time, study.event_dependent_observation)


def wanted_analyses(study: SccsStudy, catalogue: Catalogue) -> Iterator[Analysis]:
    """Every analysis that is reported, with all its outcomes, whether or not they have cases."""
    models = study.models or ("separate", "aggregated", "hierarchical")
    groups = {name: members for name, members in catalogue.groups.items() if study.models or len(members) > 1}
    grouped = {outcome for members in groups.values() for outcome in members}
    for database in catalogue.databases:
        for outcome in (*catalogue.outcomes, *catalogue.control_outcomes):
            if "separate" in models or outcome not in grouped:
                yield Analysis(database, "separate", outcome, (outcome,))
        for name, members in groups.items():
            if "aggregated" in models:
                yield Analysis(database, "aggregated", name, (name if len(members) > 1 else members[0],))
            if "hierarchical" in models:
                yield Analysis(database, "hierarchical", name, tuple(members))


def list_analyses(study: SccsStudy, catalogue: Catalogue) -> list[Analysis]:
    return [
        Analysis(wanted.database, wanted.model, wanted.name, outcomes)
        for wanted in wanted_analyses(study, catalogue)
        if (outcomes := tuple(name for name in wanted.outcomes if catalogue.cases_of(wanted.database, name)))
    ]


def screened_outcomes(study: SccsStudy, catalogue: Catalogue) -> list[str]:
    """Those that every drug is probed and ranked on: the study's own, or their groups where nothing else is fitted."""
    fitted = {outcome for analysis in wanted_analyses(study, catalogue) for outcome in analysis.outcomes}
    groups = [name for name, members in catalogue.groups.items() if not fitted.issuperset(members)]
    return [outcome for outcome in (*catalogue.outcomes, *groups) if outcome in fitted]


@dataclass(frozen=True)
class Outcome:
    series: Series
    terms: Ints
    curves: list[Curve]


_in_use: WeakValueDictionary[tuple[Source, str, str], Outcome] = WeakValueDictionary()


@shared(2)
def _outcome(source: Source, database: str, name: str) -> Outcome:
    """Kept for as long as any model holds it, so that a hierarchy and its outcomes' own models share one copy."""
    if outcome := _in_use.get((source, database, name)):
        return outcome
    columns = Columns(source, database, name)
    series = columns.finish()
    outcome = _in_use[source, database, name] = Outcome(series, columns.terms, columns.curves(series))
    return outcome


@dataclass(frozen=True)
class Model:
    outcomes: list[Outcome]
    likelihood: Likelihood
    term: Ints
    """By coefficient: the term's number in the catalogue; a time effect's is negative, and its own."""
    tree: Tree


def model_of(source: Source, analysis: Analysis) -> Model:
    return _model(source, analysis.database, analysis.outcomes)


@shared(10)
def _model(source: Source, database: str, names: tuple[str, ...]) -> Model:
    catalogue = source.extract.catalogue
    outcomes = [_outcome(source, database, name) for name in names]
    likelihood = Likelihood([outcome.series for outcome in outcomes])
    term = -1 - np.arange(likelihood.size)
    for outcome, own in zip(outcomes, likelihood.slices, strict=True):
        term[own][: len(outcome.terms)] = outcome.terms
    drug = term - len(catalogue.exposures)
    classes = None
    if any(catalogue.drug_classes):
        labels, numbers = np.unique([label or "" for label in catalogue.drug_classes], return_inverse=True)
        classes = np.where(labels[numbers] == "", NO_CLASS, numbers)[np.maximum(drug, 0)]
    return Model(outcomes, likelihood, term, Tree(term, drug >= 0, likelihood.real_valued, classes))


def variance_names(study: SccsStudy, catalogue: Catalogue, analysis: Analysis) -> list[str]:
    """The study-file keys of the variances that the analysis depends on."""
    hierarchical = analysis.model == "hierarchical"
    names = ["pathology_variance" if hierarchical else "variance"] if catalogue.drugs else []
    return names + ["drug_variance"] * hierarchical + ["class_variance"] * bool(catalogue.drugs and study.drug_classes)


def is_laplace(study: SccsStudy, analysis: Analysis) -> bool:
    return study.prior.family == "laplace" and analysis.model in ("separate", "aggregated")


def prior_of(study: SccsStudy, analysis: Analysis, tree: Tree, values: Mapping[str, float]) -> Prior:
    term = values.get("variance", values.get("pathology_variance", 1.0))
    if is_laplace(study, analysis):
        return Prior.laplace(tree, term)
    variances = Variances(term, values.get("drug_variance", 0.0), values.get("class_variance", 0.0))
    return Prior.normal(tree, variances, study.prior.scale_by_outcomes)
