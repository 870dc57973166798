"""Runs independent pieces of work on whichever of the run's cores are idle.

Calls nest. A stage's tasks take the cores first, and a task that finds one idle shares its own pieces with it. How
work is cut into pieces never depends on the cores, so neither do the answers.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Semaphore, Thread
from typing import TypeVar

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

_idle: ContextVar[Semaphore | None] = ContextVar("idle cores", default=None)


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Outside this, all work stays on the calling thread."""
    token = _idle.set(Semaphore(count - 1))
    try:
        yield
    finally:
        _idle.reset(token)


def in_parallel(work: Callable[[Piece], Answer], pieces: Iterable[Piece], most: int | None = None) -> list[Answer]:
    """The answers in order, from at `most` so many threads. A failure is the one that a single thread would meet."""
    numbered = list(enumerate(pieces))
    idle, waiting = _idle.get(), iter(numbered)
    answers: dict[int, Answer] = {}
    failures: dict[int, BaseException] = {}

    def drain() -> None:
        while not failures and (taken := next(waiting, None)):
            number, piece = taken
            try:
                answers[number] = work(piece)
            except BaseException as failure:
                failures[number] = failure

    def help_out(cores: Semaphore) -> None:
        drain()
        cores.release()

    helpers: list[Thread] = []
    while idle and len(helpers) + 1 < min(len(numbered), most or len(numbered)) and idle.acquire(blocking=False):
        helpers.append(Thread(target=copy_context().run, args=(help_out, idle), daemon=True))
        helpers[-1].start()
    drain()
    if idle and helpers:
        # While this thread waits, its core is idle too.
        idle.release()
        for helper in helpers:
            helper.join()
        idle.acquire()
    if failures:
        raise failures[min(failures)]
    return [answers[number] for number in range(len(numbered))]
