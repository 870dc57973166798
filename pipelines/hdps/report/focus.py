"""Which of a study's many analyses its report leads with."""

import pyarrow as pa

from rxvigil.pipelines.cdm.code_set import CodeSets
from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.hdps.summary import failed_checks, many_leave
from rxvigil.pipelines.hdps.tables.estimates import identity
from rxvigil.pipelines.report.rows import Row, where
from rxvigil.pipelines.report.wording import listed, spaced
from rxvigil.pipelines.results.table import Results

MOST_COHORTS = 4
MEANINGS = {
    "balance": "the arms still differ after adjustment",
    "equipoise": "few patients could have had either drug",
    "power": "too few events",
    "systematic_error": "the controls show bias",
}


class Focus:
    """The leading analysis follows from the study file alone, so that it is never picked for its result."""

    def __init__(self, study: HdpsStudy, results: Results) -> None:
        self.study, self.results = study, results
        databases = study.database_names
        self.database = POOLED if len(databases) > 1 else databases[0]
        self._failed = failed_checks(results)
        self.scenario = next(iter(study.scenarios))
        self.method = {"strategy": study.leading_strategy, "adjustment": study.adjustments[0]}
        self.strategy = study.leading_strategy.replace("_", "-")
        self.prefix = "km_" if many_leave(results) else ""
        """Of the columns that hold the ratio to go by."""
        self.measure = "Kaplan–Meier risk ratio" if self.prefix else "Risk ratio"
        self.arms = {
            "treatment": _drugs(study.treatment, "treatment"),
            "comparator": _drugs(study.comparator, "comparator"),
        }
        if study.tables:
            column = study.tables.patients.treatment
            self.arms = {"treatment": f"{column} = 1", "comparator": f"{column} = 0"}

    def table(self, name: str, **wanted: object) -> pa.Table:
        """With no rows where the table has not been made."""
        return where(self.results[name], **wanted) if name in self.results else pa.table({})

    def leading(self, name: str, **wanted: object) -> pa.Table:
        """Rows of the leading scenario, strategy and adjustment, in every database and period."""
        return self.table(name, **({"scenario": self.scenario} | self.method | wanted))

    @property
    def method_name(self) -> str:
        scenario = f", in the scenario “{self.scenario}”" * (len(self.study.scenarios) > 1)
        return f"the {self.strategy} score with {self.method['adjustment']}{scenario}"

    def failures(self, row: Row) -> list[str]:
        return [MEANINGS[name] for name in self._failed.get(identity(dict(row)), ())]

    def cautions(self, row: Row) -> list[str]:
        return [spaced(row["status"])] * (row["status"] != "ok") + self.failures(row)


def _drugs(code_sets: CodeSets | None, arm: str) -> str:
    """By name, where the study gives names alone."""
    concepts = [concept for each in code_sets or () for concept in each.concepts]
    named = all(each.concepts and not each.codes for each in code_sets or ()) and all(
        isinstance(it, str) for it in concepts
    )
    return listed(concepts, "or", 3) if concepts and named else f"the {arm}"


def method_of(row: Row) -> str:
    return "crude" if row["adjustment"] == "crude" else f"{row['strategy'].replace('_', '-')}, {row['adjustment']}"
