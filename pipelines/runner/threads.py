"""Runs tasks on this machine's threads."""

import os
from collections.abc import Callable, Mapping
from typing import Protocol

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.runner.stage import Answer, Task
from rxvigil.sccs_core.parallel import in_parallel, using_cores


class Pool(Protocol):
    def run(
        self,
        work: Callable[[Task], Answer],
        tasks: Mapping[int, Task],
        deliver: Callable[[int, Answer], None],
        bytes_each: int,
    ) -> None:
        """Deliver each task's answer under its number, in any order and from any thread."""


class Threads:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def run(
        self,
        work: Callable[[Task], Answer],
        tasks: Mapping[int, Task],
        deliver: Callable[[int, Answer], None],
        bytes_each: int,
    ) -> None:
        at_once = tasks_that_fit(self._resources.memory_bytes, bytes_each)
        with using_cores(self._resources.threads):
            in_parallel(lambda number: deliver(number, work(tasks[number])), tasks, at_once)


def tasks_that_fit(memory_bytes: int | None, bytes_each: int) -> int:
    """Tasks get half of the memory; the rest is for the data that they share."""
    memory = memory_bytes or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, memory // 2 // max(bytes_each, 1))
