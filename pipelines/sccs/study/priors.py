"""Priors, and how their variances are chosen and their estimates resampled."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rxvigil.pipelines.study.section import Section

Variance = Annotated[float, Field(ge=1e-8, le=1e4)]


class PriorSettings(Section):
    """A variance that is left out is chosen by cross-validation."""

    family: Literal["normal", "laplace"] = "normal"
    """For the separate and aggregated models; the hierarchy is always normal."""
    variance: Variance | None = None
    """Of a drug's log ratio in the separate and aggregated models."""
    pathology_variance: Variance | None = None
    """Of the effect that a drug's outcomes share: 1 / tau_p."""
    drug_variance: Variance | None = None
    """Of an outcome's effect about the shared one: 1 / tau_d."""
    class_variance: Variance | None = None
    """Of the effect that the drugs of a class share; needs `drug_classes`."""
    scale_by_outcomes: bool = True
    """Divide drug_variance by the number of outcomes whose cases took the drug."""


class CrossValidation(Section):
    folds: int = Field(10, ge=2, le=100)
    repeats: int = Field(1, ge=1, le=100)
    """How many different splits into folds are averaged."""
    search: Literal["auto", "grid"] = "auto"
    range: tuple[Variance, Variance] = (1e-5, 10)
    """The least and the greatest variance to try."""
    grid_points: int = Field(10, ge=2, le=30)
    """Along each variance, evenly spaced on the log scale."""

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("range needs its smaller variance first")
        return self


class Bootstrap(Section):
    replicates: int = Field(200, ge=0, le=10_000)
    """0 turns the bootstrap off."""
