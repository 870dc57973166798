"""The keys of an hd-PS study."""

from datetime import date
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from rxvigil.pipelines.cdm.code_set import CodeSets, Text
from rxvigil.pipelines.cdm.settings import MAIN, Cover, Databases
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.section import OneOrMore, Section, StudyPath
from rxvigil.sccs_core.propensity.adjustment import Adjustment
from rxvigil.sccs_core.propensity.cohort import Strategy
from rxvigil.sccs_core.propensity.resampling import Scheme

Value = TypeVar("Value")


def _distinct(values: tuple[Value, ...]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(values))


def _rising(span: tuple[Value, Value]) -> tuple[Value, Value]:
    if span[1] < span[0]:  # type: ignore[operator]
        raise ValueError("the end comes before the start")
    return span


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Several = Annotated[tuple[Value, ...], OneOrMore, AfterValidator(_distinct)]
NamedSets = Annotated[dict[Name, CodeSets], Field(max_length=1000)]
Days = Annotated[int, Field(ge=1, le=36_500)]
Years = Annotated[int, Field(ge=0, le=200)]
Dimension = Literal[
    "inpatient_diagnoses", "outpatient_diagnoses", "inpatient_procedures", "outpatient_procedures", "drugs"
]


class Criteria(Section):
    age: Annotated[tuple[Years, Years], AfterValidator(_rising)] | None = None
    """The least and greatest age on the index date, in completed years."""
    washout: CodeSets | None = None
    """Drugs, besides the two arms' own, of which the baseline must hold no fill."""
    require: NamedSets = Field(default_factory=dict)
    """What the baseline must hold, each by name."""
    exclude: NamedSets = Field(default_factory=dict)
    """What the baseline must not hold, each by name."""


class PatientTable(Section):
    path: StudyPath
    id: Text
    treatment: Text
    """The column that is 1 for the treatment and 0 for the comparator."""
    outcome: Text
    """The column that is 1 for an event and 0 for none."""
    demographics: Several[Text] = ()
    predefined: Several[Text] = ()
    negative_controls: Several[Text] = ()
    """Columns, like `outcome`, of events that the treatment does not cause."""
    categorical: Several[Text] = ()
    """Those of `demographics` and `predefined` whose numbers stand for categories."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.id, self.treatment, self.outcome, *self.demographics, *self.predefined, *self.negative_controls

    @model_validator(mode="after")
    def _each_column_has_one_use(self) -> Self:
        names = [column.lower() for column in self.columns]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"the column '{repeated}' is named twice; give it one use")
        if strays := set(self.categorical) - {*self.demographics, *self.predefined}:
            raise ValueError(f"categorical: '{min(strays)}' is not under `demographics` or `predefined`; add it there")
        return self


class DimensionTable(Section):
    path: StudyPath
    id: Text
    code: Text


class ReadyTables(Section):
    patients: PatientTable
    """One row for each patient."""
    dimensions: Annotated[dict[Name, DimensionTable], Field(max_length=100)] = Field(default_factory=dict)
    """By name, tables with a row for each time that a patient had a code at baseline."""


class Selection(Section):
    top_codes: int = Field(200, ge=1, le=100_000)
    """The codes kept from each dimension."""
    min_patients: int = Field(100, ge=0)
    """The fewest patients that a code may have."""
    k: int = Field(500, ge=0, le=5000)
    """The covariates selected."""
    rank_by: Literal["bias", "exposure", "outcome"] = "bias"
    rules: Literal["standard", "thesis"] = "standard"
    zero_cell_correction: bool = False
    """Add 0.1 to the events and patients of each risk, so that a covariate with no events can be ranked."""
    intensity: bool = False
    """Also adjust for the quartile of each dimension's records and distinct codes."""
    path: bool = True
    """Also estimate with fewer covariates, to show how the estimate moves as k grows."""


class CodeMap(Section):
    map: StudyPath
    """A file with a header and two columns: the code, then its group."""


Cut = Literal["none", "icd3", "icd4"]
Ccs = Literal["ccs1", "ccs2", "ccs3", "ccs4"]
Atc = Literal["atc1", "atc2", "atc3", "atc4", "atc5"]
Grouping = Cut | Ccs | Atc | CodeMap


class Scenario(Section):
    diagnoses: Literal[Cut, Ccs] | CodeMap = "none"
    procedures: Cut | CodeMap = "none"
    drugs: Literal["none", Atc] | CodeMap = "none"
    dimensions: dict[Name, Literal[Cut, Ccs, Atc] | CodeMap] = Field(default_factory=dict)
    """Groupings for single dimensions, by name."""

    def grouping(self, dimension: str) -> Grouping:
        """The dimension's own, or that of the kind in which its name ends."""
        kinds: dict[str, Grouping] = {"diagnoses": self.diagnoses, "procedures": self.procedures, "drugs": self.drugs}
        return self.dimensions.get(dimension) or kinds.get(dimension.rpartition("_")[2], "none")

    def unused(self, dimensions: list[str]) -> set[str]:
        """The keys that apply to none of these dimensions."""
        kinds = {kind for kind in ("diagnoses", "procedures", "drugs") if getattr(self, kind) != "none"}
        return (kinds - {name.rpartition("_")[2] for name in dimensions}) | (self.dimensions.keys() - dimensions)

    @property
    def groupings(self) -> list[Grouping]:
        return [
            each for each in (self.diagnoses, self.procedures, self.drugs, *self.dimensions.values()) if each != "none"
        ]


class Aggregation(Scenario):
    ccs_file: StudyPath | None = None
    """AHRQ's multi-level CCS file for ICD-9-CM diagnoses, as published."""
    scenarios: Annotated[dict[Name, Scenario], Field(max_length=50)] = Field(default_factory=dict)
    """Several ways to group, by name, to be analysed side by side."""
    trace: Annotated[Several[Text], Field(max_length=100)] = ()
    """Codes or ingredient names to follow up the levels."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.scenarios and self.groupings:
            raise ValueError("with `scenarios`, put every grouping inside a scenario")
        if prefix := next((code for code in self.trace if "*" in code), None):
            raise ValueError(f"`trace` does not support prefixes such as '{prefix}'; give whole codes")
        scenarios: list[Scenario] = [self, *self.scenarios.values()]
        used = [str(grouping) for each in scenarios for grouping in each.groupings]
        if self.ccs_file is None and any(grouping.startswith("ccs") for grouping in used):
            raise ValueError("CCS levels need `ccs_file`, the path of AHRQ's ccs_multi_dx_tool_2015.csv")
        return self


class Resampling(Section):
    replicates: int = Field(100, ge=1, le=10_000)
    shares: Annotated[Several[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1, max_length=20)] = (0.5, 0.2)
    """The shares to keep: of the patients, the cases or the treated."""
    schemes: Annotated[Several[Scheme], Field(min_length=1)] = get_args(Scheme)
    adjustment: Adjustment = "deciles"
    databases: Several[Name] = ()
    """The databases to resample; by default all."""
    periods: Several[Name] = ()
    """The periods to resample; by default all."""
    reference: float | None = Field(None, gt=0)
    """The risk ratio to measure distance from; by default the whole cohort's, with no aggregation."""


class HdpsStudy(Study):
    design: Literal["hdps"]
    cdm: Databases | None = None
    tables: ReadyTables | None = None
    """Ready patient and dimension tables, in place of `cdm` and all that is defined on it."""
    treatment: CodeSets | None = None
    comparator: CodeSets | None = None
    outcome: CodeSets | None = None
    baseline_days: Days = 180
    follow_up_days: Days = 60
    cover: Cover | None = None
    """Cuts observation to these rows of payer_plan_period."""
    cohort: Criteria = Criteria.model_construct()
    periods: Annotated[dict[Name, Annotated[tuple[date, date], AfterValidator(_rising)]], Field(max_length=100)] = (
        Field(default_factory=dict)
    )
    """By name, the first and last index date of cohorts to analyse apart."""
    demographics: Several[Literal["age", "sex", "index_year", "race"]] = ("age", "sex", "index_year")
    predefined: NamedSets = Field(default_factory=dict)
    """The investigator's covariates: a record of each at baseline."""
    dimensions: Several[Dimension] = (
        "inpatient_diagnoses",
        "outpatient_diagnoses",
        "inpatient_procedures",
        "outpatient_procedures",
        "drugs",
    )
    negative_controls: NamedSets = Field(default_factory=dict)
    """Outcomes that the treatment does not cause, to calibrate the estimates with."""
    selection: Selection = Selection.model_construct()
    aggregation: Aggregation = Aggregation.model_construct()
    strategies: Annotated[Several[Strategy], Field(min_length=1)] = get_args(Strategy)
    adjustments: Annotated[Several[Adjustment], Field(min_length=1)] = get_args(Adjustment)
    trim: float | None = Field(None, ge=0, lt=0.5)
    """Drop scores below this quantile of the treated, or above the opposite one of the comparators."""
    resample: Resampling | None = None
    """The resampling experiment; `{}` runs it as in the dissertation."""

    @property
    def database_names(self) -> list[str]:
        return list(self.cdm or [MAIN])

    @property
    def least_named(self) -> int:
        """The fewest patients in a category that is named. Only a ready table's labels are free text."""
        return self.min_cell_count if self.tables else 0

    @property
    def dimension_names(self) -> list[str]:
        return sorted(self.tables.dimensions if self.tables else self.dimensions)

    @property
    def scenarios(self) -> dict[str, Scenario]:
        """Resampling compares each with no aggregation, so it adds that scenario if the study has none."""
        scenarios = self.aggregation.scenarios or {MAIN: self.aggregation}
        if self.resample and all(scenario.groupings for scenario in scenarios.values()):
            return {**scenarios, "unaggregated": Scenario()}
        return dict(scenarios)

    @property
    def leading_strategy(self) -> Strategy:
        """The one that adjusts for most."""
        return min(self.strategies, key=("semi_automated", "automated", "expert").index)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.tables is None:
            if missing := next((key for key in CDM_KEYS[:4] if getattr(self, key) is None), None):
                raise ValueError(f"the key '{missing}' is missing; with no CDM, give `tables`")
            if self.treatment == self.comparator:
                raise ValueError("the treatment and the comparator are the same")
        elif extra := next((key for key in CDM_KEYS if key in self.model_fields_set), None):
            raise ValueError(f"`{extra}` applies to a CDM, and this study has ready `tables`; remove one of them")
        return self

    @model_validator(mode="after")
    def _groupings_apply(self) -> Self:
        names = self.dimension_names
        if "unaggregated" in self.aggregation.scenarios and self.aggregation.scenarios["unaggregated"].groupings:
            raise ValueError("aggregation: the scenario called 'unaggregated' has groupings; rename it")
        for scenario in self.scenarios.values():
            if unused := scenario.unused(names):
                raise ValueError(
                    f"aggregation: '{min(unused)}' is no dimension of this study; under `dimensions`, name one of:"
                    f" {', '.join(names)}"
                )
            if self.tables and any(str(grouping).startswith("atc") for grouping in scenario.groupings):
                raise ValueError("aggregation: ATC levels need a CDM's vocabulary; with `tables`, give {map: FILE}")
        return self

    @model_validator(mode="after")
    def _resampled_cohorts_exist(self) -> Self:
        for key, known in (("databases", self.database_names), ("periods", self.periods or [MAIN])):
            if unknown := [name for name in getattr(self.resample, key, ()) if name not in known]:
                raise ValueError(f"resample: '{unknown[0]}' is not among the study's {key}: {', '.join(known)}")
        return self


CDM_KEYS = (
    *("cdm", "treatment", "comparator", "outcome", "baseline_days", "follow_up_days", "cover", "cohort", "periods"),
    *("demographics", "predefined", "dimensions", "negative_controls"),
)
"""The keys that define a cohort on a CDM. The first four are required."""
