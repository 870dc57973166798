"""The case series' stages, and the keys and inputs that each depends on."""

from functools import partial
from pathlib import Path

from pydantic import JsonValue

from rxvigil.pipelines.cdm.check import check_tables
from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.folder import fingerprint_file
from rxvigil.pipelines.cdm.settings import fingerprint
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.design import Design
from rxvigil.pipelines.runner.stage import Stage
from rxvigil.pipelines.sccs.extract.stage import extract
from rxvigil.pipelines.sccs.report.compose import report
from rxvigil.pipelines.sccs.screening.signal_list import signal_changes
from rxvigil.pipelines.sccs.stages.bootstrap import bootstrap
from rxvigil.pipelines.sccs.stages.cross_validation import cross_validate
from rxvigil.pipelines.sccs.stages.diagnostics import diagnose
from rxvigil.pipelines.sccs.stages.fit import fit_all
from rxvigil.pipelines.sccs.stages.signals import weigh
from rxvigil.pipelines.sccs.study.study import ChildrenOf, SccsStudy
from rxvigil.pipelines.sccs.summary import summarise

CASE_KEYS = ("cdm", "outcomes", "outcome_groups", "episode_gap_days", "first_event_only", "naive_days", "cohort")
TIME_KEYS = ("study_periods", "cover", "exclude_hospital_days", "event_dependent_observation")
TERM_KEYS = ("drugs", "drug_window", "drug_classes", "exposures")
MODEL_KEYS = ("age", "season", "calendar", "event_dependent_observation", "models")


def plan(study: SccsStudy) -> list[Stage]:
    data: dict[str, JsonValue] = {name: fingerprint(database) for name, database in study.cdm.items()}
    classes = {"drug_classes": fingerprint_file(study.drug_classes)} if isinstance(study.drug_classes, Path) else {}
    controls = study.negative_controls.model_dump(mode="json")
    extracted = study.settings(*CASE_KEYS, *TIME_KEYS, *TERM_KEYS)
    extracted |= {"negative_controls.outcomes": controls["outcomes"], "dates of birth": study.needs_age}
    stages = [
        Stage("extract", partial(extract, study), extracted, inputs=data | classes),
        Stage(
            "cv",
            partial(cross_validate, study),
            study.settings(*MODEL_KEYS, "prior", "cross_validation", "seed"),
            ["extract"],
        ),
        Stage("fit", partial(fit_all, study), study.settings(*MODEL_KEYS, "contrasts") | _prior_form(study), ["cv"]),
    ]
    fitted = stages[-1].settings
    if study.bootstrap.replicates:
        stages.append(
            Stage("bootstrap", partial(bootstrap, study), {**fitted, **study.settings("bootstrap", "seed")}, ["fit"])
        )
    if study.diagnostics:
        probed = study.settings(*MODEL_KEYS, "exposures", "drug_window", "first_event_only")
        stages.append(Stage("diagnostics", partial(diagnose, study), probed, ["extract"]))
    weighed = study.settings("signals", "negative_controls", "contrasts", "models", *TERM_KEYS)
    needs = [stage.name for stage in stages]
    return [*stages, Stage("signals", partial(weigh, study), weighed, needs, data if controls["drugs"] else {})]


def _prior_form(study: SccsStudy) -> dict[str, JsonValue]:
    """The variances reach later stages through `cv`."""
    return {"prior.family": study.prior.family, "prior.scale_by_outcomes": study.prior.scale_by_outcomes}


def check(study: SccsStudy, resources: Resources, scratch: Path) -> list[Table]:
    outcomes = study.outcomes | {
        name: (CodeSet(concepts=(group.children_of,)),)
        for name, group in study.outcome_groups.items()
        if isinstance(group, ChildrenOf)
    }
    named = {name.casefold() for name in study.exposures}
    compared = tuple(name for pair in study.contrasts for name in pair if name.casefold() not in named)
    records = outcomes | study.negative_controls.outcomes | {"cohort.indication": study.cohort.indication}
    drugs = study.exposure_sets | {
        "contrasts": (CodeSet(concepts=compared),) if compared else None,
        "drugs": None if isinstance(study.drugs, str) else study.drugs,
        "negative_controls.drugs": study.negative_controls.drugs,
    }
    return check_tables(
        study.cdm,
        resources,
        scratch,
        records={name: sets for name, sets in records.items() if sets},
        exposures={name: sets for name, sets in drugs.items() if sets},
        domains=("condition", "drug"),
        cover=study.cover,
        outcomes=outcomes,
    )


DESIGN = Design(SccsStudy, plan, check, summarise, report=report, changes=signal_changes)
