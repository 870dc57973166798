"""The `cv` stage: chooses each variance that the study leaves open."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.model.analysis import Analysis, list_analyses, model_of, prior_of, source_of, variance_names
from rxvigil.pipelines.sccs.model.columns import Source
from rxvigil.pipelines.sccs.model.scheduling import Mapper, share_out
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.contrasts import list_contrasts
from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.case_series.resampling import batches, score_folds, training_weights
from rxvigil.sccs_core.case_series.search import Point, automatic_search, grid_search, shape

STARTING_VARIANCES = {"variance": 0.1, "pathology_variance": 0.05, "drug_variance": 0.002, "class_variance": 0.02}
"""Where one outcome dwarfs another, only the sum of the two variances shows; a low start then leaves it shared."""
KEYS = {"database": pa.string(), "model": pa.string(), "outcome": pa.string()}
HYPERPARAMETERS = pa.schema(
    KEYS | {"name": pa.string(), "value": pa.float64(), "chosen_by": pa.string(), "curve": pa.string()}
)
TRIED_POINTS = pa.schema(
    KEYS
    | {"step": pa.int64()}
    | dict.fromkeys([*STARTING_VARIANCES, "log_likelihood"], pa.float64())
    | {"chosen": pa.bool_(), "status": pa.string()}
)
DOUBTS = {
    "flat": "the cross-validation curve is flat",
    "at_bound": "the best variance is at the end of the range searched",
}


@dataclass(frozen=True)
class Folds:
    """One batch of folds under one prior."""

    analysis: Analysis
    variances: Mapping[str, float]
    lanes: range
    start: Floats | None


@dataclass(frozen=True)
class Scored:
    log_likelihood: float
    converged: bool
    beta: Floats


class Tuning:
    """One analysis's search, from the points that it asks for to the variances that it ends with."""

    def __init__(self, study: SccsStudy, source: Source, analysis: Analysis) -> None:
        self.analysis, self.settings = analysis, study.cross_validation
        self.given = {
            name: getattr(study.prior, name) for name in variance_names(study, source.extract.catalogue, analysis)
        }
        self.open = [name for name, value in self.given.items() if value is None]
        self.low, self.high = map(math.log10, self.settings.range)
        self.scores: dict[Point, float] = {}
        self.converged: dict[Point, bool] = {}
        self._fits: dict[Point, list[Floats]] = {}
        if self.settings.search == "grid":
            self._search = grid_search(len(self.open), self.low, self.high, self.settings.grid_points)
        else:
            start = tuple(math.log10(STARTING_VARIANCES[name]) for name in self.open)
            self._search = automatic_search(start, self.low, self.high)
        self.wanted = next(self._search) if self.open else []

    @property
    def best(self) -> Point:
        return max(self.scores, key=self.scores.__getitem__, default=())

    def variances(self, point: Point) -> dict[str, float]:
        return self.given | {name: float(f"{10**value:.6g}") for name, value in zip(self.open, point, strict=True)}

    def tasks(self, point: Point) -> list[Folds]:
        """Each fold starts from its own fit at the nearest point, which never saw the people that it leaves out."""
        nearest = min(self._fits, key=partial(math.dist, point), default=None)
        return [
            Folds(self.analysis, self.variances(point), lanes, None if nearest is None else self._fits[nearest][number])
            for number, lanes in enumerate(batches(self.settings.folds * self.settings.repeats))
        ]

    def learn(self, answers: Mapping[Point, Sequence[Scored]]) -> None:
        for point, scored in answers.items():
            self.scores[point] = sum(one.log_likelihood for one in scored) / self.settings.repeats
            self.converged[point] = all(one.converged for one in scored)
            self._fits[point] = [one.beta for one in scored]
        self._fits = {point: self._fits[point] for point in (self.best, *answers)}
        try:
            self.wanted = self._search.send([self.scores[point] for point in answers])
        except StopIteration:
            self.wanted, self._fits = [], {}


@dataclass(frozen=True)
class Tuned:
    variances: dict[str, float]
    hyperparameters: list[dict[str, object]]
    tried: list[dict[str, object]]


def cross_validate(study: SccsStudy, workspace: Workspace) -> None:
    source = source_of(study, workspace)
    analyses = list_analyses(study, source.extract.catalogue)
    list_contrasts(study, source.extract.catalogue)  # a misspelt one should not wait for the search
    tuned = share_out(workspace, "searches", partial(_search, study, source), analyses)
    chosen = {str(analysis): one.variances for analysis, one in zip(analyses, tuned, strict=True)}
    (workspace.folder / "variances.json").write_text(json.dumps(chosen, indent=1), encoding="utf-8")
    rows = [row for one in tuned for row in one.hyperparameters]
    workspace.save(Table("hyperparameters", pa.Table.from_pylist(rows, HYPERPARAMETERS)))
    workspace.save(
        Table("cross_validation", pa.Table.from_pylist([row for one in tuned for row in one.tried], TRIED_POINTS))
    )
    used = {name for one in tuned for name in one.variances}
    ignored = [name for name in STARTING_VARIANCES if getattr(study.prior, name) and name not in used]
    if ignored := ignored + ["family"] * (study.prior.family != "normal" and "variance" not in used):
        workspace.note(f"None of the study's models uses prior.{' or prior.'.join(ignored)}.")
    for curve, doubt in DOUBTS.items():
        if doubted := list(dict.fromkeys(f"{row['model']} {row['outcome']}" for row in rows if row["curve"] == curve)):
            more = f" and {len(doubted) - 3} more" if len(doubted) > 3 else ""
            workspace.note(f"For {', '.join(doubted[:3])}{more}, {doubt}; lean on the wide estimates.")


def chosen_variances(workspace: Workspace) -> dict[str, dict[str, float]]:
    """By the name of each analysis."""
    return dict(json.loads((workspace.folder_of("cv") / "variances.json").read_text(encoding="utf-8")))


def _search(study: SccsStudy, source: Source, mapper: Mapper, analyses: Sequence[Analysis]) -> list[Tuned]:
    """The searches advance in step, so that each round has folds enough for every core."""
    tunings = [Tuning(study, source, analysis) for analysis in analyses]
    for number in count(1):
        asked = {tuning: {point: tuning.tasks(point) for point in tuning.wanted} for tuning in tunings if tuning.wanted}
        if not asked:
            break
        tasks = [task for points in asked.values() for batch in points.values() for task in batch]
        answers = iter(mapper(f"search round {number}", partial(_score, study, source), tasks))
        for tuning, points in asked.items():
            tuning.learn({point: [next(answers) for _ in batch] for point, batch in points.items()})
    return [_describe(study, tuning) for tuning in tunings]


def _score(study: SccsStudy, source: Source, task: Folds) -> Scored:
    model = model_of(source, task.analysis)
    weights = training_weights(model.likelihood, study.cross_validation.folds, task.lanes, study.seed)
    prior = prior_of(study, task.analysis, model.tree, task.variances)
    scores, converged, beta = score_folds(model.likelihood, prior, weights, task.start)
    return Scored(float(np.sum(scores[: len(task.lanes)])), bool(converged.all()), beta)


def _describe(study: SccsStudy, tuning: Tuning) -> Tuned:
    analysis, best = tuning.analysis, tuning.best
    keys: dict[str, object] = {"database": analysis.database, "model": analysis.model, "outcome": analysis.name}
    variances = tuning.variances(best)
    curves = {name: shape(tuning.scores, axis, tuning.low, tuning.high) for axis, name in enumerate(tuning.open)}
    method = "grid" if tuning.settings.search == "grid" else "search"
    rows = [
        keys
        | {"name": name, "value": value, "chosen_by": method if name in curves else "study", "curve": curves.get(name)}
        for name, value in variances.items()
    ]
    if "drug_variance" in variances:
        spread_sd = math.sqrt(
            variances["drug_variance"] / (len(analysis.outcomes) if study.prior.scale_by_outcomes else 1)
        )
        rows.append(keys | {"name": "outcome_sd", "value": spread_sd, "chosen_by": "implied", "curve": None})
    tried = [
        keys
        | tuning.variances(point)
        | {"step": step, "log_likelihood": score, "chosen": point == best}
        | {"status": "ok" if tuning.converged[point] else "not_converged"}
        for step, (point, score) in enumerate(tuning.scores.items(), 1)
    ]
    return Tuned(variances, rows, tried)
