"""The case series' assumptions, with OHDSI's thresholds."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.arrays import Z95, Flags, Floats
from rxvigil.sccs_core.evidence.assumptions import STABLE_RATIO

Row = dict[str, Any]

PASS, FAIL, NOT_ASSESSED = "pass", "fail", "not_assessed"
ALPHA = 0.05
MOST_PREVALENCE = 0.1
LARGEST_DETECTABLE_RATIO = 10
LARGEST_SYSTEMATIC_ERROR = 0.25
FEWEST_CONTROLS = 5
HIGHEST_DAY_0 = 4


class Band(NamedTuple):
    """Ratios near enough to 1. An assumption holds when its probe's interval reaches them."""

    low: float
    high: float

    def missed(self, lower: Floats, upper: Floats) -> Flags:
        return np.asarray((lower > np.log(self.high)) | (upper < np.log(self.low)))

    def __str__(self) -> str:
        return f"interval overlaps {self.low:g} to {self.high:g}"


PRE_EXPOSURE = Band(0.8, 1.25)
END_OF_OBSERVATION = Band(0.5, 2)
THRESHOLDS = {
    "pre_exposure": str(PRE_EXPOSURE),
    "end_of_observation": str(END_OF_OBSERVATION),
    "time_stability": f"not significantly above {STABLE_RATIO:.2f}",
    "rare_outcome": f"at most {MOST_PREVALENCE:g}, with first_event_only",
    "power": f"at most {LARGEST_DETECTABLE_RATIO}",
    "systematic_error": f"under {LARGEST_SYSTEMATIC_ERROR}, from at least {FEWEST_CONTROLS} controls",
}
CHECKS = [*THRESHOLDS, "day_0"]
"""A set of them is a number with a bit for each, in this order."""


def names_of(checks: int) -> str:
    return "; ".join(name for place, name in enumerate(CHECKS) if checks >> place & 1)


def day_0_stands_out(day_0: Floats, day_0_variance: Floats, on_drug: Floats, on_drug_variance: Floats) -> Flags:
    """A drug that acts at once raises day 0 as much as the days after; one that treats the event raises it far more.

    One that is given for early symptoms raises both, so a very high ratio on day 0 fails by itself.
    """
    excess = day_0 - np.maximum(on_drug, 0)
    spread = np.sqrt(day_0_variance + np.where(on_drug > 0, on_drug_variance, 0))
    very_high = day_0 - Z95 * np.sqrt(day_0_variance) > np.log(HIGHEST_DAY_0)
    return np.asarray(very_high | (excess - Z95 * spread > np.log(PRE_EXPOSURE.high)))


def diagnostic(name: str, figure: float, failed: bool | None, term: str | None = None, **more: object) -> Row:
    """A row of `diagnostics`. With no `term` it concerns all of an outcome's estimates."""
    verdict = NOT_ASSESSED if failed is None else FAIL if failed else PASS
    return {
        "term": term,
        "diagnostic": name,
        "figure": figure,
        "threshold": THRESHOLDS[name],
        "verdict": verdict,
    } | more


def diagnostics_table(rows: list[Row]) -> Table:
    schema = pa.schema(
        dict.fromkeys(["database", "outcome", "term", "diagnostic"], pa.string())
        | dict.fromkeys(["figure", "lower", "upper", "p"], pa.float64())
        | {"threshold": pa.string(), "verdict": pa.string(), "_persons_in_a_step": pa.int64()}
    )
    return Table("diagnostics", pa.Table.from_pylist(rows, schema), derived={"figure": ["_persons_in_a_step"]})
