"""Progress on stderr: bars on a terminal, timestamped lines anywhere else, or nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

import click

from rxvigil.cli.terminal import printable
from rxvigil.pipelines.runner.progress import Progress

SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_display(quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Silence()
    elif sys.stderr.isatty():
        bars = Bars()
        with bars.display:
            yield bars
    else:
        yield Lines()


class Silence:
    def say(self, message: str) -> None:
        pass

    @contextmanager
    def working(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        yield lambda _: None


class Lines:
    def say(self, message: str) -> None:
        click.echo(f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {printable(message)}", err=True)

    @contextmanager
    def working(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        done, shown, lock = 0, time.monotonic(), Lock()

        def advance(tasks: int) -> None:
            nonlocal done, shown
            with lock:
                done += tasks
                if time.monotonic() - shown >= SECONDS_BETWEEN_LINES:
                    shown = time.monotonic()
                    self.say(f"{label}: {done} of {total}")

        yield advance


class Bars:
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def say(self, message: str) -> None:
        self.display.console.out(printable(message), style="dim", highlight=False)

    @contextmanager
    def working(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        bar = self.display.add_task(printable(label), total=total)
        try:
            yield lambda tasks: self.display.advance(bar, tasks)
        finally:
            self.display.remove_task(bar)
