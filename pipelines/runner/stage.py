"""What a design tells the runner about a stage, and what the runner gives the stage to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import JsonValue

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.table import Table

Task = TypeVar("Task")
Answer = TypeVar("Answer")


class Workspace(Protocol):
    @property
    def folder(self) -> Path:
        """Where the stage writes. It becomes `private/STAGE` once the stage has finished."""

    @property
    def scratch(self) -> Path:
        """For spill files; under `private/`, and emptied after the run."""

    @property
    def resources(self) -> Resources: ...

    def folder_of(self, stage: str) -> Path:
        """The finished folder of a stage that this one needs."""

    def save(self, table: Table) -> None:
        """Add a result table. It replaces a table of the same name from an earlier stage."""

    def load(self, stage: str, name: str) -> Table:
        """A result table, unmasked, from a stage that this one needs."""

    def note(self, message: str) -> None:
        """Tell the user something, now and whenever this stage's results are shown. No small counts."""

    def unestimated(self, message: str) -> None:
        """Say that an analysis could not be estimated. The run goes on and exits 4."""

    def map(
        self,
        label: str,
        work: Callable[[Task], Answer],
        tasks: Sequence[Task],
        *,
        resumable: bool = False,
        bytes_each: int = 0,
    ) -> list[Answer]:
        """Run tasks on threads or the cluster, with progress under `label`, and give their answers in order.

        `work` is a module-level function or a `partial` of one, whose bound data is sent to each worker once.
        Each task has one BLAS thread. With `resumable`, finished answers survive a killed run; `label` must then be
        unique within the stage. `bytes_each` is a task's peak memory, which caps how many run at once.
        """


@dataclass(frozen=True)
class Stage:
    """Rebuilt when its settings, its inputs, its code or the content of a stage that it needs has changed."""

    name: str
    build: Callable[[Workspace], None]
    """A module-level function or a `partial` of one. Its module, and all that it imports, is the stage's code."""
    settings: Mapping[str, JsonValue]
    needs: Sequence[str] = ()
    inputs: Mapping[str, JsonValue] = field(default_factory=dict)
    """Fingerprints of outside data by name. `None` is a source that has none, and so is read on every run."""
