"""What a study design offers the commands. Each design's package has a `design.py` with one, named DESIGN."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.table import Results, Table
from rxvigil.pipelines.runner.stage import Stage
from rxvigil.pipelines.study.base import Study

AnyStudy = TypeVar("AnyStudy", bound=Study)


@dataclass(frozen=True)
class Panel:
    """One block of the terminal summary: a small table of plain text, and sentences under it."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Design(Generic[AnyStudy]):
    model: type[AnyStudy]
    plan: Callable[[AnyStudy], Sequence[Stage]]
    """The study's stages, each after those that it needs."""
    check: Callable[[AnyStudy, Resources, Path], Sequence[Table]]
    """What the study's definitions match in its data, given a scratch folder. Fits nothing."""
    summarise: Callable[[AnyStudy, Results], Sequence[Panel]]
    """The main results, from whichever tables the stages run so far have published."""
    report: Callable[[AnyStudy, Results, Sequence[str], Path], None] | None = None
    """Writes report.html and figures/ into a folder, from the published tables and the stages' notes."""
    changes: Callable[[Results, Results], Sequence[Table]] | None = None
    """Tables that compare the earlier results with the new ones."""
