"""The new-user, active-comparator cohort of a CDM, and its codes at baseline."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.cdm.cdm import Cdm
from rxvigil.pipelines.cdm.code_set import CodeSet, Domain
from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.hdps.extract.extracted import array, column_name
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.results.attrition import Step
from rxvigil.pipelines.sql import Steps
from rxvigil.sccs_core.arrays import Flags, Ints

SQL = Steps(__package__, "initiators")
DIMENSIONS: dict[Domain, tuple[str, str]] = {
    "condition": ("inpatient_diagnoses", "outpatient_diagnoses"),
    "procedure": ("inpatient_procedures", "outpatient_procedures"),
    "drug": ("drugs", "drugs"),
}
PATIENTS_AT_ONCE = 150_000
"""Whole histories are read to find the baseline's part, so a large cohort is taken in batches."""
Sets = dict[str, tuple[CodeSet, ...]]


def drug_sets(study: HdpsStudy) -> Sets:
    named = {"treatment": study.treatment, "comparator": study.comparator, "washout": study.cohort.washout}
    return {name: sets for name, sets in named.items() if sets}


def record_sets(study: HdpsStudy) -> Sets:
    """Each under its key in the study file."""
    controls = _under("negative_controls", study.negative_controls)
    return {"outcome": study.outcome or (), **_criteria(study), **_under("predefined", study.predefined), **controls}


def _criteria(study: HdpsStudy) -> Sets:
    return _under("require", study.cohort.require) | _under("exclude", study.cohort.exclude)


def _under(key: str, sets: Mapping[str, tuple[CodeSet, ...]]) -> Sets:
    return {f"{key}.{name}": parts for name, parts in sets.items()}


def _periods(study: HdpsStudy) -> dict[str, tuple[date, date]]:
    return study.periods or {MAIN: (date.min, date.max)}


def find_cohort(cdm: Cdm, study: HdpsStudy) -> dict[str, list[Step]]:
    """Make the table `cohort`, and give each period's attrition."""
    db, baseline = cdm.db, study.baseline_days
    cdm.records("drug_fills", drug_sets(study), "drug")
    SQL.create(db, "users")
    cdm.periods("observed", "users", study.cover)
    cdm.persons("people", "users")
    cdm.keep_observed("drug_fills", "observed", "fills of the study's drugs", study.cover)
    SQL.create(db, "starts", baseline=baseline, follow_up=study.follow_up_days)
    SQL.create(db, "starters")
    cdm.records("code_set_records", record_sets(study), "condition", "users")
    cdm.keep_observed("code_set_records", "observed", "records of the study's code sets", study.cover)
    SQL.create(db, "findings", baseline=baseline)
    youngest, oldest = study.cohort.age or (0, 10_000)
    criteria = {"criteria": list(_criteria(study)), "required": len(study.cohort.require)}
    SQL.create(db, "screened", youngest=youngest, oldest=oldest, **criteria)
    firsts, lasts = map(list, zip(*_periods(study).values(), strict=True))
    SQL.create(db, "cohort", firsts=firsts, lasts=lasts)
    return {period: _attrition(cdm, study, *span) for period, span in _periods(study).items()}


def _attrition(cdm: Cdm, study: HdpsStudy, first: date, last: date) -> list[Step]:
    steps = [
        "Filled either drug while observed",
        f"Observed for the {study.baseline_days} days before",
        "No fill of either drug" + (", or of a washout drug," if study.cohort.washout else "") + " in those days",
        "Started only one of the two",
        "Aged {} to {}".format(*study.cohort.age) if study.cohort.age else "Age known",
        *(f"With {name}" for name in study.cohort.require),
        *(f"Without {name}" for name in study.cohort.exclude),
    ]
    counts = SQL.query(cdm.db, "passed", first=first, last=last).fetchall()
    return [
        (step, [sum(people for passed, people in counts if passed is None or passed >= number)])
        for number, step in enumerate(steps)
    ]


def describe_patients(cdm: Cdm, study: HdpsStudy) -> pa.Table:
    """The rows of patients.parquet."""
    cohort = SQL.rows(cdm.db, "patients")

    def found(name: str) -> tuple[Flags, Ints]:
        """Who has the set at baseline, and their first day with it in follow-up, or 0."""
        rows = SQL.query(cdm.db, "found", name=name).fetchnumpy()
        at_baseline, day = np.zeros(len(cohort), bool), np.zeros(len(cohort), np.int32)
        at_baseline[rows["patient"]], day[rows["patient"]] = rows["at_baseline"], rows["event_day"]
        return at_baseline, day

    (_, event_day), seen, index = found("outcome"), array(cohort["seen_days"]), array(cohort["index_date"])
    columns = {name: cohort[name] for name in ("person_id", "id_hash", "index_date", "treated")}
    columns["event"], columns["days"] = event_day > 0, np.where(event_day > 0, event_day, seen)
    columns["left_early"] = (event_day == 0) & (seen < study.follow_up_days)
    for name, (first, last) in _periods(study).items():
        columns[column_name("period", name)] = (index >= np.datetime64(first)) & (index <= np.datetime64(last))
    for name in study.demographics:
        columns[column_name("demographics", name)] = cohort[name]
    for name in study.predefined:
        columns[column_name("predefined", name)] = found(f"predefined.{name}")[0]
    for name in study.negative_controls:
        columns[column_name("control", name)] = found(f"negative_controls.{name}")[1] > 0
    return pa.table(columns)


def arm_ingredients(cdm: Cdm, study: HdpsStudy) -> dict[str, list[int]]:
    return cdm.ingredients({"treatment": study.treatment or (), "comparator": study.comparator or ()})


def overlap(cdm: Cdm, arms: Mapping[str, list[int]]) -> str:
    """Names the ingredients of both arms, if there are any. That is no fault where doses or forms are compared."""
    if not (shared := sorted(set(arms["treatment"]) & set(arms["comparator"]))):
        return ""
    names = cdm.concept_names(shared)
    listed = ", ".join(names.get(drug, f"concept {drug}") for drug in shared)
    return f"The treatment and the comparator both hold {listed}; whoever starts on a drug in both is left out."


def add_baseline_codes(cdm: Cdm, study: HdpsStudy, arms: Mapping[str, list[int]]) -> None:
    """Fill `baseline_codes`. The arms' own ingredients stay out, in whatever form, and so out of every group."""
    places = {name: place for place, name in enumerate(study.dimension_names)}
    own_drugs = [drug for drugs in arms.values() for drug in drugs]
    for first in range(0, len(cdm.db.table("cohort")), PATIENTS_AT_ONCE):
        SQL.create(cdm.db, "batch", first=first, size=PATIENTS_AT_ONCE)
        for domain, (inpatient, outpatient) in DIMENSIONS.items():
            if inpatient in places or outpatient in places:
                cdm.coded_records("coded", domain, "batch")
                SQL.query(
                    cdm.db,
                    "add_baseline_codes",
                    inpatient=places.get(inpatient),
                    outpatient=places.get(outpatient),
                    baseline=study.baseline_days,
                    own_drugs=own_drugs if domain == "drug" else [],
                )
