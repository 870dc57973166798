"""The `Workspace` that a stage is given while it is built."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.store import store_table, stored_table
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.checkpoint import checkpoint
from rxvigil.pipelines.runner.digests import digest
from rxvigil.pipelines.runner.progress import Progress
from rxvigil.pipelines.runner.record import table_path
from rxvigil.pipelines.runner.stage import Answer, Task
from rxvigil.pipelines.runner.threads import Pool
from rxvigil.pipelines.study.secrets import without_passwords


@dataclass
class StageWorkspace:
    folder: Path
    scratch: Path
    checkpoints: Path
    needed: Mapping[str, Path]
    resources: Resources
    pool: Pool
    progress: Progress
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def folder_of(self, stage: str) -> Path:
        return self.needed[stage]

    def save(self, table: Table) -> None:
        path = table_path(self.folder, table.name)
        path.parent.mkdir(exist_ok=True)
        store_table(table, path)
        self.tables.append(table.name)

    def load(self, stage: str, name: str) -> Table:
        return stored_table(table_path(self.folder_of(stage), name))

    def note(self, message: str) -> None:
        self.notes.append(without_passwords(message))
        self.progress.say(message)

    def unestimated(self, message: str) -> None:
        self.failures.append(without_passwords(message))
        self.progress.say(message)

    def map(
        self,
        label: str,
        work: Callable[[Task], Answer],
        tasks: Sequence[Task],
        *,
        resumable: bool = False,
        bytes_each: int = 0,
    ) -> list[Answer]:
        answers: dict[int, Answer] = {}
        kept = checkpoint(self.checkpoints / digest([label, len(tasks)]), answers) if resumable else nullcontext()
        with kept as keep, self.progress.working(label, len(tasks)) as advance:

            def deliver(number: int, answer: Answer) -> None:
                answers[number] = answer
                if keep:
                    keep(number, answer)
                advance(1)

            if answers:
                self.progress.say(f"{label}: resuming with {len(answers)} of {len(tasks)} done")
                advance(len(answers))
            if left := {number: task for number, task in enumerate(tasks) if number not in answers}:
                self.pool.run(work, left, deliver, bytes_each)
        return [answers[number] for number in range(len(tasks))]
