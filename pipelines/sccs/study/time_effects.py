"""How age, season and calendar time enter the model."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from rxvigil.pipelines.study.section import OneOrMore, Section

MOST_GROUPS = 500


def _rising(values: Sequence[Any]) -> Sequence[Any]:
    if list(values) != sorted(set(values)):
        raise ValueError("give each group's first value once, in rising order")
    return values


_Cuts = (OneOrMore, Field(max_length=MOST_GROUPS), AfterValidator(_rising))


class AgeGroups(Section):
    groups_days: Annotated[tuple[Annotated[int, Field(gt=0, le=60_000)], ...], *_Cuts] = ()
    """The age in days on the first day of each group but the youngest."""
    groups_years: Annotated[tuple[Annotated[int, Field(gt=0, le=150)], ...], *_Cuts] = ()
    """The age in years at which each group but the youngest starts."""

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if bool(self.groups_days) == bool(self.groups_years):
            raise ValueError("give either groups_days or groups_years, or write `age: spline`")
        return self


class SeasonGroups(Section):
    groups_months: Annotated[tuple[Annotated[int, Field(ge=1, le=12)], ...], *_Cuts, Field(min_length=2)]
    """The month in which each season starts, January being 1."""


class CalendarGroups(Section):
    groups_dates: Annotated[tuple[date, ...], *_Cuts, Field(min_length=1)]
    """The first day of each stretch of time but the earliest."""


def _no_limits(given: Any) -> Any:
    if isinstance(given, list):
        raise ValueError("this key adjusts for age, as `spline` or `{groups_years: [...]}`; limits go under `cohort`")
    return given


_Spline = Annotated[Literal["spline", "none"], Tag("as a spline")]
_Form = Discriminator(lambda given: "as a spline" if isinstance(given, str) else "as groups")
_Word = AfterValidator(lambda effect: None if effect == "none" else effect)
Age = Annotated[
    Annotated[_Spline | Annotated[AgeGroups, Tag("as groups")], _Form] | None, _Word, BeforeValidator(_no_limits)
]
Season = Annotated[Annotated[_Spline | Annotated[SeasonGroups, Tag("as groups")], _Form] | None, _Word]
Calendar = Annotated[Annotated[_Spline | Annotated[CalendarGroups, Tag("as groups")], _Form] | None, _Word]
