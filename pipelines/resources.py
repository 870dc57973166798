"""What a run may use. None of it changes a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    threads: int = 1
    memory_bytes: int | None = None
    """The whole process's ceiling, of which DuckDB gets a share."""
    scheduler: str | None = None
    """A Dask scheduler's address; tasks run on local threads without one."""
