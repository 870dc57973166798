"""A study of `design: sccs`."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, StringConstraints, Tag, model_validator

from rxvigil.pipelines.cdm.code_set import CodeSets, Concept, Text
from rxvigil.pipelines.cdm.settings import Cover, Databases
from rxvigil.pipelines.sccs.study.exposure import AFTER_DAY_0, Exposure, RiskWindow
from rxvigil.pipelines.sccs.study.priors import Bootstrap, CrossValidation, PriorSettings
from rxvigil.pipelines.sccs.study.time_effects import Age, Calendar, Season
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.section import OneOrMore, Section, StudyPath

ALL = "all"
"""The group of every outcome, in a study that names no groups; its aggregated outcome has this name too."""

Name = Annotated[Text, StringConstraints(max_length=200)]
Days = Annotated[int, Field(ge=0, le=36_500)]
Years = Annotated[int, Field(ge=0, le=150)]
ModelName = Literal["separate", "aggregated", "hierarchical"]


def _in_order(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("put the earlier or smaller value first")
    return pair


def _one_pair_or_more(given: Any) -> Any:
    return [given] if isinstance(given, list) and given and not isinstance(given[0], list) else given


def _pairs_of(item: Any) -> Any:
    return BeforeValidator(_one_pair_or_more, json_schema_input_type=list[tuple[item, item]] | tuple[item, item])


def _switch(given: Any) -> Any:
    return {"true": {}, "false": None}.get(str(given).lower(), given)


def _atc_in_lower_case(given: Any) -> Any:
    if not (level := re.fullmatch(r"atc ?(\d?)", str(given).lower())):
        return given
    if level[1] not in ("1", "2", "3", "4"):
        raise ValueError("give an ATC level from atc1 to atc4, or a file")
    return f"atc{level[1]}"


class Cohort(Section):
    age: Annotated[tuple[Years, Years], AfterValidator(_in_order)] | None = None
    """Keep only the time at these ages in completed years, both included."""
    sex: Literal["female", "male"] | None = None
    indication: CodeSets | None = None
    """Keep only the time from its first record on or, for a cohort, within the cohort's rows."""


class ChildrenOf(Section):
    children_of: Concept
    """A concept each of whose direct children is an outcome."""


class NegativeControls(Section):
    drugs: CodeSets | None = None
    """Drugs that are believed to cause none of the outcomes."""
    outcomes: dict[Name, CodeSets] = Field({}, max_length=1000)
    """Outcomes that none of the drugs or exposures is believed to cause."""


class Signals(Section):
    threshold: float = Field(1.25, ge=1, le=20)
    """Pairs are ranked by the probability that their ratio is above this."""
    false_discovery_rate: float = Field(0.05, gt=0, lt=1)
    """A pair is a signal while the expected rate down to its rank stays within this."""


Group = Annotated[
    Annotated[tuple[Name, ...], Field(min_length=1), Tag("as a list")] | Annotated[ChildrenOf, Tag("as a concept")],
    Discriminator(lambda given: "as a list" if isinstance(given, list | tuple) else "as a concept"),
]
Drugs = Annotated[
    Annotated[Literal["all", "none"], Tag("as a word")] | Annotated[CodeSets, Tag("as a code set")],
    Discriminator(lambda given: "as a word" if isinstance(given, str) else "as a code set"),
]
DrugClasses = Annotated[
    Literal["atc1", "atc2", "atc3", "atc4"] | StudyPath,
    Field(union_mode="left_to_right"),
    BeforeValidator(_atc_in_lower_case),
]


class SccsStudy(Study):
    design: Literal["sccs"]
    cdm: Databases
    outcomes: dict[Name, CodeSets] = Field({}, max_length=20_000)
    outcome_groups: dict[Name, Group] = Field({}, max_length=20_000)
    """Each group is aggregated, and has a hierarchy, of its own. By default all outcomes are one group."""
    episode_gap_days: Days = 30
    """A record at most this many days after the one before is the same event."""
    first_event_only: bool = False
    naive_days: Days = 0
    """Days dropped from the start of each observation period."""
    cohort: Cohort = Cohort.model_construct()
    study_periods: Annotated[tuple[Annotated[tuple[date, date], AfterValidator(_in_order)], ...], _pairs_of(date)] = ()
    """Keep only the time within these first and last dates."""
    cover: Cover | None = None
    """Keep only the time under these rows of payer_plan_period."""
    exclude_hospital_days: bool = False
    """Leave out hospital stays after the day of admission, since claims hold no inpatient dispensing."""
    drugs: Drugs = "all"
    """One shrunk term for each of these ingredients."""
    drug_window: RiskWindow = AFTER_DAY_0
    drug_classes: DrugClasses | None = None
    """Let drugs share a class effect: an ATC level, or a two-column file of drugs and their classes."""
    exposures: dict[Name, Exposure] = Field({}, max_length=200)
    """Named terms that are not shrunk. Their ingredients leave `drugs`."""
    contrasts: Annotated[tuple[tuple[Name, Name], ...], _pairs_of(str), Field(max_length=200)] = ()
    """Pairs of drugs or exposures, each reported as the first against the second."""
    age: Age = None
    season: Season = None
    calendar: Calendar = None
    event_dependent_observation: bool = False
    """Correct for observation that ends because of the event."""
    models: Annotated[tuple[ModelName, ...], OneOrMore] = ()
    """By default all three, or separate for an outcome that stands alone."""
    prior: PriorSettings = PriorSettings.model_construct()
    cross_validation: CrossValidation = CrossValidation.model_construct()
    bootstrap: Bootstrap = Bootstrap.model_construct()
    diagnostics: bool = True
    negative_controls: NegativeControls = NegativeControls.model_construct()
    signals: Annotated[Signals | None, BeforeValidator(_switch, json_schema_input_type=Signals | bool)] = (
        Signals.model_construct()
    )
    """false turns the signal list off."""

    @property
    def needs_age(self) -> bool:
        return bool(self.age or self.cohort.age or self.event_dependent_observation)

    @property
    def exposure_sets(self) -> dict[str, tuple[Exposure, ...]]:
        """The exposures as named code sets, which is how the CDM layer takes them."""
        return {name: (exposure,) for name, exposure in self.exposures.items()}

    @property
    def first_with_same_eras(self) -> list[int]:
        """By exposure: the first that lays its window on the same eras."""
        eras = [exposure.eras for exposure in self.exposures.values()]
        return [eras.index(own) for own in eras]

    @model_validator(mode="after")
    def _outcomes_are_coherent(self) -> Self:
        listed = [name for group in self.outcome_groups.values() if isinstance(group, tuple) for name in group]
        if unknown := [name for name in listed if name not in self.outcomes]:
            raise ValueError(f"outcome_groups lists '{unknown[0]}', which is not under `outcomes`")
        if not self.outcomes and not self.outcome_groups:
            raise ValueError("name at least one outcome under `outcomes`")
        names = [*self.outcomes, *self.negative_controls.outcomes, *(self.outcome_groups or [ALL])]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(
                f"'{twice}' names two outcomes, groups or controls ('{ALL}' is the default group); rename one"
            )
        return self

    @model_validator(mode="after")
    def _terms_are_coherent(self) -> Self:
        if self.drugs == "none" and not self.exposures:
            raise ValueError("with `drugs: none` there is nothing to estimate; add `exposures`")
        if numbered := [name for name in self.exposures if name.lstrip("-").isdigit()]:
            raise ValueError(f"the exposure '{numbered[0]}' would be taken for a concept id; name it with a word")
        if self.drug_classes and self.prior.family == "laplace":
            raise ValueError("drug_classes needs `family: normal` under `prior`")
        if self.prior.class_variance and not self.drug_classes:
            raise ValueError("class_variance has no effect without `drug_classes`")
        if any(one.lower() == other.lower() for one, other in self.contrasts):
            raise ValueError("a contrast needs two different terms")
        return self
