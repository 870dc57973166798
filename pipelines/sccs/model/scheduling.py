"""Divides a stage's work among threads or workers at the grain that suits the study."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from rxvigil.pipelines.runner.stage import Answer, Task, Workspace
from rxvigil.pipelines.sccs.model.analysis import Analysis

MANY_ANALYSES = 10
Result = TypeVar("Result")


class Mapper(Protocol):
    def __call__(self, label: str, work: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]: ...


def share_out(
    workspace: Workspace,
    label: str,
    work: Callable[[Mapper, Sequence[Analysis]], list[Result]],
    analyses: Sequence[Analysis],
) -> list[Result]:
    """A few analyses share out their folds or replicates. Of many, each is one task, so few are in memory at once."""
    if len(analyses) <= MANY_ANALYSES:
        return work(partial(workspace.map, resumable=True), analyses)
    return workspace.map(label, partial(_alone, work), analyses, resumable=True)


def _alone(work: Callable[[Mapper, Sequence[Analysis]], list[Result]], analysis: Analysis) -> Result:
    return work(_in_turn, [analysis])[0]


def _in_turn(label: str, work: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
    return [work(task) for task in tasks]
