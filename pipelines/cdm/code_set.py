"""How a study selects records."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from rxvigil.pipelines.study.section import OneOrMore, Section

Domain = Literal["condition", "drug", "procedure"]
Setting = Literal["inpatient", "emergency", "outpatient"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Concept = Annotated[Id | Text, Field(union_mode="left_to_right")]
"""A concept's id, or its exact name in any letter case."""


def _check_code(code: str) -> str:
    stem = code.removesuffix("*")
    if "*" in stem or not stem.strip("."):
        raise ValueError(f"'{code}' is not a code; * may only end one, as in 531*")
    return code


class CodeSet(Section):
    concepts: Annotated[tuple[Concept, ...], OneOrMore] = ()
    """Concept ids, or exact names in any letter case. Descendants are included."""
    codes: Annotated[tuple[Annotated[Text, AfterValidator(_check_code)], ...], OneOrMore] = ()
    """Source codes. Dots and letter case are ignored, and a final * makes a prefix."""
    cohort: Id | None = None
    """The id of a cohort in the CDM's cohort table."""
    domain: Domain | None = None
    """Where to look; by default the concepts' own domain, else what suits the set's use."""
    settings: Annotated[tuple[Setting, ...], OneOrMore] = ()
    """The care settings to keep; by default all."""

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if self.cohort is None and not (self.concepts or self.codes):
            raise ValueError("a code set needs concepts, codes or a cohort")
        if self.cohort is not None and (self.concepts or self.codes or self.domain or self.settings):
            raise ValueError("a cohort stands alone; for a union, write a list of code sets")
        return self


CodeSets = Annotated[tuple[CodeSet, ...], Field(min_length=1), OneOrMore]
"""One code set, or a list that stands for their union."""
