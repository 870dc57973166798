"""DuckDB connections, and the quoting of the names and paths that SQL cannot take as parameters."""

from pathlib import Path
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.resources import Resources

MEMORY_SHARE = 0.5
"""DuckDB overshoots its limit, and the arrays that it fills need room too."""


def connect(resources: Resources, scratch: Path) -> DuckDBPyConnection:
    """An in-memory database that spills under `scratch` and never downloads an extension."""
    scratch.mkdir(parents=True, exist_ok=True)
    config: dict[str, str | bool | int | float | list[str]] = {
        "threads": resources.threads,
        "temp_directory": str(scratch / f"spill-{uuid4().hex}"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "enable_external_file_cache": False,
        "python_enable_replacements": False,
    }
    if resources.memory_bytes:
        config["memory_limit"] = f"{int(resources.memory_bytes * MEMORY_SHARE)}B"
    db = duckdb.connect(config=config)
    db.execute("SET enable_progress_bar = false")
    return db


def identifier(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def any_rows(db: DuckDBPyConnection, rows: str) -> bool:
    return bool(db.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall())


def rename(db: DuckDBPyConnection, table: str, into: str) -> None:
    db.execute(f"DROP TABLE IF EXISTS {identifier(into)}; ALTER TABLE {identifier(table)} RENAME TO {identifier(into)}")
