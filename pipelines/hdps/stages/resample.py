"""The `resample` stage: how the estimate fares in smaller, rarer and less exposed versions of each cohort."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import NamedTuple, get_args

import numpy as np

from rxvigil.pipelines.hdps.model.analysis import compare, methods_of
from rxvigil.pipelines.hdps.model.cohorts import Key, Population, bytes_to_analyse, load_populations
from rxvigil.pipelines.hdps.study import HdpsStudy, Resampling
from rxvigil.pipelines.hdps.tables.estimates import effect_of
from rxvigil.pipelines.hdps.tables.masking import NO_COUNT, least_cell, resampling_table
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.propensity import resampling
from rxvigil.sccs_core.propensity.resampling import Scheme

FIGURES = ("geometric_mean_rr", "low_rr", "high_rr", "log_distance", "distance_change")


class Condition(NamedTuple):
    database: str
    period: str
    scheme: Scheme | None
    """None for the whole cohort."""
    share: float


def resample(study: HdpsStudy, settings: Resampling, workspace: Workspace) -> None:
    study = study.model_copy(update={"adjustments": (settings.adjustment,)})
    populations = load_populations(study, workspace.folder_of("extract"))
    cohorts = dict.fromkeys(
        key[:2]
        for key in populations
        if key.database in (settings.databases or [key.database]) and key.period in (settings.periods or [key.period])
    )
    draws: list[tuple[Scheme | None, float]] = [(None, 1.0), *product(settings.schemes, settings.shares)]
    conditions = [Condition(*cohort, *draw) for cohort in cohorts for draw in draws]
    tasks = [(each, number) for each in conditions for number in range(settings.replicates if each.scheme else 1)]
    work, memory = partial(replicate, study, populations), bytes_to_analyse(study, populations)
    log_ratios: dict[Condition, list[Floats]] = {condition: [] for condition in conditions}
    for (condition, _), answer in zip(
        tasks, workspace.map("Replicates", work, tasks, resumable=True, bytes_each=memory), strict=True
    ):
        log_ratios[condition].append(answer)

    plain = next(place for place, scenario in enumerate(study.scenarios.values()) if not scenario.groupings)
    leading = methods_of(study).index((study.leading_strategy, settings.adjustment))
    rows: list[Row] = []
    for condition, answers in log_ratios.items():
        whole = log_ratios[condition._replace(scheme=None, share=1.0)][0][plain]
        reference = float(np.log(settings.reference) if settings.reference else whole[leading])
        cohort = populations[Key(*condition[:2], next(iter(study.scenarios)))].cohort
        smallest = least_cell(cohort.treated, cohort.event)
        guards = {"_events": smallest, "_reference": smallest if np.isclose(reference, whole[0]) else NO_COUNT}
        rows += (row | guards for row in _summarise(study, condition, np.array(answers), reference, plain, smallest))
    workspace.save(resampling_table(rows))


def replicate(study: HdpsStudy, populations: Mapping[Key, Population], task: tuple[Condition, int]) -> Floats:
    """Log ratios by scenario and method, or NaN where there is no ordinary estimate. Scenarios share the draw."""
    ((database, period, scheme, share), number), methods = task, methods_of(study)
    log_ratios = np.full((len(study.scenarios), len(methods)), np.nan)
    for row, scenario in zip(log_ratios, study.scenarios, strict=True):
        cohort = populations[Key(database, period, scenario)].cohort
        if scheme and cohort.has_both_arms:
            rng = np.random.default_rng([study.seed, get_args(Scheme).index(scheme), round(share * 1e9), number])
            cohort = resampling.resample(cohort, scheme, share, rng)
        tallies = [compare(study, cohort)] if cohort.has_both_arms else []
        effects = [effect_of(tallies, method) for method in methods]
        row[:] = [np.log(effect.rr) if effect.status == "ok" else np.nan for effect in effects]
    return log_ratios


def _summarise(
    study: HdpsStudy, condition: Condition, log_ratios: Floats, reference: float, plain: int, smallest: int
) -> Iterator[Row]:
    for (place, scenario), (column, method) in product(enumerate(study.scenarios), enumerate(methods_of(study))):
        summary, unaggregated = (
            resampling.summarise(log_ratios[:, each, column], reference) for each in (place, plain)
        )
        change = summary.distance / unaggregated.distance - 1 if unaggregated.distance else np.nan
        is_crude = np.allclose(log_ratios[:, place, column], log_ratios[:, place, 0], equal_nan=True)
        yield (
            condition._asdict()
            | {
                "scheme": condition.scheme or "full",
                "scenario": scenario,
                "strategy": method[0],
                "adjustment": method[1],
            }
            | {"replicates": len(log_ratios), "estimated": summary.estimated, "reference": float(np.exp(reference))}
            | dict(zip(FIGURES, (*summary.ratios, summary.distance, change), strict=True))
            | {"_crude": smallest if is_crude else NO_COUNT}
        )
