"""Which of a study's many estimates its report dwells on."""

from functools import cached_property
from math import inf

import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.report.rows import Row, distinct, firsts, head, highest, numbers, where
from rxvigil.pipelines.report.wording import spaced
from rxvigil.pipelines.results.table import Results, mask_column
from rxvigil.pipelines.sccs.screening.pairs import PREFERRED_MODELS
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.summary import MEANINGS

MOST_NAMED = 24
LEADING_PAIRS = 6
REASONS = {"mostly_prior": " (few data)", "prior_only": " (no data)"}


class Focus:
    def __init__(self, study: SccsStudy, results: Results) -> None:
        self.study, self.results = study, results
        self.database = POOLED if len(study.cdm) > 1 else next(iter(study.cdm))
        """The one that the answer is read from."""
        attrition = results["attrition"]
        self.cases = where(attrition, step=pc.max(attrition["step"]).as_py())
        self.outcomes: list[str] = distinct(self.cases, "outcome")

    def table(self, name: str, **wanted: object) -> pa.Table:
        """Rows of the leading database; none where the table has not been made."""
        return where(self.results[name], database=self.database, **wanted) if name in self.results else pa.table({})

    def preferred(self, name: str, **wanted: object) -> pa.Table:
        """For each outcome, the rows of the model that borrows most rightly."""
        if name not in self.results:
            return pa.table({})
        found, left = [], self.outcomes
        for model in PREFERRED_MODELS[:-1]:
            found.append(self.table(name, model=model, outcome=left, **wanted))
            left = sorted(set(left) - set(distinct(found[-1], "outcome")))
        if self.study.models and set(self.study.models) == {"aggregated"}:
            found.append(self.table(name, model="aggregated", **wanted))
        return pa.concat_tables(found)

    @cached_property
    def named(self) -> pa.Table:
        """The preferred estimates of the exposures, and of the drugs in a contrast."""
        contrasts = head(firsts(self.results["contrasts"], "term", "reference")) if "contrasts" in self.results else []
        terms = [*self.study.exposures, *(row[side] for row in contrasts for side in ("term", "reference"))]
        found = self.preferred("estimates", term=terms)
        if not len(found):
            return found
        found = firsts(found, "term", "outcome")
        return found.take(pc.sort_indices(pc.index_in(found["term"], pa.array(terms))))

    @cached_property
    def featured(self) -> list[Row]:
        """The named pairs, or else those that come nearest to showing harm."""
        if len(self.named):
            return head(strongest(self.named, MOST_NAMED))
        ranked = self.table("signals", list="ranked")
        return head(ranked if len(ranked) else strongest(self.preferred("estimates"), LEADING_PAIRS), LEADING_PAIRS)

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The outcomes of each hierarchy."""
        groups: dict[str, list[str]] = {}
        if "estimates" in self.results:
            keys = self.results["estimates"].select(["database", "model", "group", "outcome"])
            for row in head(firsts(where(keys, database=self.database, model="hierarchical"), "group", "outcome")):
                if row["group"]:
                    groups.setdefault(row["group"], []).append(row["outcome"])
        return groups

    @cached_property
    def sizes(self) -> dict[str, float]:
        """The most persons that each outcome can have, as far as the masked counts tell."""
        sizes = dict.fromkeys(self.outcomes, 0.0)
        for row in head(self.cases):
            hidden = self.study.min_cell_count if row[mask_column("persons")] else inf
            sizes[row["outcome"]] += hidden if row["persons"] is None else row["persons"]
        return sizes


def strongest(rows: pa.Table, most: int) -> pa.Table:
    """All the rows if they are few, or else those with the highest wide lower bound."""
    return rows if len(rows) <= most else highest(rows, numbers(rows, "wide_lower"), most)


def failures(mark: str | None) -> list[str]:
    """What the checks mean that an estimate's `diagnostics` names as failed."""
    return [MEANINGS[name] for name in (mark or "").partition("failed: ")[2].split("; ") if name]


def cautions(row: Row) -> list[str]:
    return [spaced(row["status"]) + REASONS.get(row["status"], "")] * (row["status"] != "ok") + failures(
        row.get("diagnostics")
    )


def caution_cell(row: Row) -> str:
    return "; ".join(cautions(row))
