"""What a run tells whoever is watching."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol


class Progress(Protocol):
    def say(self, message: str) -> None: ...

    def working(self, label: str, total: int | None = None) -> AbstractContextManager[Callable[[int], None]]:
        """Show that something is under way. It gives a function, safe on any thread, that adds finished tasks."""
