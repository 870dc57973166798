"""Lets the tasks of one process share what is costly to build, since a task itself carries only names."""

from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial, wraps
from threading import Lock
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Built = TypeVar("Built")


def shared(most: int) -> Callable[[Callable[Arguments, Built]], Callable[Arguments, Built]]:
    """Like `lru_cache`, except that a second thread waits for the first one's answer."""

    def decorate(build: Callable[Arguments, Built]) -> Callable[Arguments, Built]:
        guard = Lock()

        @lru_cache(most)
        def slot(*arguments: Hashable) -> tuple[Lock, Callable[[], Built]]:
            return Lock(), cache(partial(cast(Callable[..., Built], build), *arguments))

        @wraps(build)
        def get(*arguments: Hashable) -> Built:
            with guard:
                lock, value = slot(*arguments)
            with lock:
                return value()

        return cast(Callable[Arguments, Built], get)

    return decorate
