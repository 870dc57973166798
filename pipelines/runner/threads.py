"""Runs tasks on this machine's threads."""

import os
from collections.abc import Callable, Mapping
from threading import Thread
from typing import Protocol

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.runner.stage import Answer, Task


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
        waiting = iter(list(tasks.items()))
        failures: dict[int, BaseException] = {}

        def drain() -> None:
            for number, task in waiting:
                try:
                    deliver(number, work(task))
                except BaseException as failure:
                    failures[number] = failure
                if failures:
                    return

        at_once = min(len(tasks), self._resources.threads, tasks_that_fit(self._resources.memory_bytes, bytes_each))
        helpers = [Thread(target=drain, daemon=True) for _ in range(at_once - 1)]
        for helper in helpers:
            helper.start()
        drain()
        for helper in helpers:
            helper.join()
        if failures:
            raise failures[min(failures)]  # the one that a single thread would have met


def tasks_that_fit(memory_bytes: int | None, bytes_each: int) -> int:
    """Tasks get half of the memory; the rest is for the data that they share."""
    memory = memory_bytes or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, memory // 2 // max(bytes_each, 1))
