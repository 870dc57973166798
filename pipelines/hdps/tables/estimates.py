"""The tables of effects: each database alone and pooled, the negative controls, and the estimate as k grows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from math import isclose, nan

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.hdps.model.analysis import CRUDE, Analysis, Method, Tallies, methods_of
from rxvigil.pipelines.hdps.model.cohorts import Key, Population
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.hdps.tables.masking import DIFFERENCE, effect_guards, effects_table, least_cell
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.propensity.effect import Effect, estimate, pool

ESTIMANDS = {"crude": "unadjusted", "deciles": "conditional", "matching": "att", "weighting": "ate"}
CALIBRATED = ("calibrated_rr", "calibrated_lower", "calibrated_upper", "calibrated_p")
KAPLAN_MEIER = ("km_rr", "km_lower", "km_upper")
FIGURES = [field.name for field in fields(Effect) if field.name != "status"]
IDENTITY = (*Key._fields, "strategy", "adjustment")


def identity(row: Row) -> tuple[str, ...]:
    return tuple(row[name] for name in IDENTITY)


def effect_of(tallies: Sequence[Tallies], method: Method) -> Effect:
    """Of one database, or of several pooled. One with an empty arm has no tallies."""
    found = [each[method] for each in tallies]
    if not found:
        return Effect("empty_arm")
    return Effect("not_converged") if None in found else estimate(pool([each for each in found if each]))


class Estimator:
    def __init__(self, study: HdpsStudy, populations: Mapping[Key, Population]) -> None:
        self._study, self._populations = study, populations
        self._members = {key: [key] for key in populations}
        for key in populations if len(study.database_names) > 1 else ():
            self._members.setdefault(key._replace(database=POOLED), []).append(key)

    def estimates(self, analyses: Mapping[Key, Analysis]) -> list[Row]:
        """Not yet calibrated."""
        methods = methods_of(self._study)
        rows = list(self._rows({key: each.tallies for key, each in analyses.items()}, methods))
        by_survival = self._rows({key: each.kaplan_meier for key, each in analyses.items()}, methods)
        for row, other in zip(rows, by_survival, strict=True):
            row |= {name: other[name.removeprefix("km_")] if self._study.cdm else nan for name in KAPLAN_MEIER}
            row |= dict.fromkeys(CALIBRATED, nan)
        return rows

    def controls(self, tallies: Mapping[tuple[Key, str], Tallies]) -> list[Row]:
        by_control: dict[str, dict[Key, Tallies]] = defaultdict(dict)
        for (key, control), each in tallies.items():
            by_control[control][key] = each
        methods = methods_of(self._study)
        return [row for control, each in by_control.items() for row in self._rows(each, methods, control)]

    def path(self, analyses: Mapping[Key, Analysis], paths: Mapping[Key, Mapping[int, Tallies]]) -> Table:
        study = self._study
        steps = {k: {key: path[k] for key, path in paths.items()} for k in next(iter(paths.values()))}
        steps[study.selection.k] = {key: each.tallies for key, each in analyses.items()}
        methods = [(study.leading_strategy, adjustment) for adjustment in study.adjustments]
        rows = [row | {"k": k} for k, each in steps.items() for row in self._rows(each, methods)]
        return effects_table("selection_path", rows, omit=["estimand", "log_se", *DIFFERENCE])

    def _rows(self, tallies: Mapping[Key, Tallies], methods: Sequence[Method], control: str = "") -> Iterator[Row]:
        for key, members in self._members.items():
            populations = [self._populations[member] for member in members]
            smallest = min(
                least_cell(each.cohort.treated, each.controls[control] if control else each.cohort.event)
                for each in populations
            )
            found = [tallies[member] for member in members if member in tallies]
            crude = effect_of(found, CRUDE)
            for method in methods:
                effect = effect_of(found, method)
                row: Row = dict(zip(IDENTITY, (*key, *method), strict=True))
                row |= {"outcome": control} if control else {"estimand": ESTIMANDS[method[1]]}
                row |= {name: float(getattr(effect, name)) for name in FIGURES} | {"status": effect.status}
                # With nothing to adjust for, an adjusted estimate is the crude one.
                is_crude = method == CRUDE or (effect.status == "ok" and isclose(effect.rr, crude.rr))
                yield row | effect_guards(smallest, found, method, is_crude)
