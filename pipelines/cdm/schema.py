"""The CDM columns that are read, under names that are the same in every version and record table."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["id", "number", "date", "text"]


@dataclass(frozen=True)
class Column:
    kind: Kind
    names: tuple[str, ...]
    """What the CDM versions call it, in order of preference."""
    required: bool


def _required(kind: Kind, *names: str) -> Column:
    return Column(kind, names, required=True)


def _optional(kind: Kind, *names: str) -> Column:
    return Column(kind, names, required=False)


_PERSON = {"person_id": _required("id", "person_id")}


def _span(prefix: str, *, end_required: bool) -> dict[str, Column]:
    start, end = f"{prefix}_start_date", f"{prefix}_end_date"
    return _PERSON | {
        "start_date": _required("date", start, f"{start}time"),
        "end_date": Column("date", (end, f"{end}time"), end_required),
    }


def _coded(domain: str) -> dict[str, Column]:
    return {
        "concept_id": _required("number", f"{domain}_concept_id"),
        "type_id": _optional("number", f"{domain}_type_concept_id"),
        "source_value": _optional("text", f"{domain}_source_value"),
        "source_concept_id": _optional("number", f"{domain}_source_concept_id"),
        "visit_id": _optional("id", "visit_occurrence_id"),
    }


TABLES: dict[str, dict[str, Column]] = {
    "person": _PERSON
    | {
        "gender": _optional("number", "gender_concept_id"),
        "year": _required("number", "year_of_birth"),
        "month": _optional("number", "month_of_birth"),
        "day": _optional("number", "day_of_birth"),
        "race": _optional("number", "race_concept_id"),
    },
    "death": _PERSON | {"death_date": _required("date", "death_date", "death_datetime")},
    "observation_period": _span("observation_period", end_required=True),
    "payer_plan_period": _span("payer_plan_period", end_required=True)
    | {"plan": _optional("text", "plan_source_value"), "payer": _optional("text", "payer_source_value")},
    "visit_occurrence": _span("visit", end_required=False)
    | {
        "visit_id": _required("id", "visit_occurrence_id"),
        "concept_id": _required("number", "visit_concept_id", "place_of_service_concept_id"),
    },
    "condition_occurrence": _span("condition", end_required=False) | _coded("condition"),
    "procedure_occurrence": _PERSON
    | _coded("procedure")
    | {
        "start_date": _required("date", "procedure_date", "procedure_datetime"),
        "end_date": _optional("date", "procedure_end_date"),
    },
    "drug_exposure": _span("drug_exposure", end_required=False)
    | _coded("drug")
    | {"days_supply": _optional("number", "days_supply")},
    "drug_era": _span("drug_era", end_required=True) | _coded("drug"),
    "cohort": _span("cohort", end_required=False)
    | {
        "person_id": _required("id", "subject_id"),
        "concept_id": _required("number", "cohort_definition_id", "cohort_concept_id"),
    },
    "concept": {
        "concept_id": _required("number", "concept_id"),
        "name": _required("text", "concept_name"),
        "folded_name": _required("text", "concept_name"),
        "domain": _optional("text", "domain_id"),
        "vocabulary": _required("text", "vocabulary_id"),
        "class": _required("text", "concept_class_id", "concept_class"),
        "code": _optional("text", "concept_code"),
        "standard": _optional("text", "standard_concept"),
        "level": _optional("number", "concept_level"),
    },
    "concept_ancestor": {
        "ancestor_id": _required("number", "ancestor_concept_id"),
        "concept_id": _required("number", "descendant_concept_id"),
        "steps": _required("number", "min_levels_of_separation"),
    },
    "cdm_source": {"version": _optional("text", "cdm_version")},
}

VOCABULARY_TABLES = ("concept", "concept_ancestor")


def kinds_of(table: str) -> dict[str, Kind]:
    """The kind of each column that is read, by the CDM's own names."""
    return {name: column.kind for column in TABLES[table].values() for name in column.names}
