"""Turns each failure that is not a bug into one message and an exit code."""

import errno
import json
import os
import sys
from contextlib import suppress
from typing import Any

import click

from rxvigil.cli.terminal import printable
from rxvigil.pipelines.errors import DataError, RxvigilError

WANTS_JSON = "rxvigil.json"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            explained = _explain(error)
            if explained is None:
                raise
        message, code = explained
        with suppress(OSError):  # the log may be on the full disk
            click.echo("\n".join(map(printable, f"Error: {message}".split("\n"))), err=True)
            if ctx.meta.get(WANTS_JSON):
                click.echo(json.dumps({"exit_code": code, "error": printable(message)}))
        raise click.exceptions.Exit(code)


def _explain(error: Exception) -> tuple[str, int] | None:
    if isinstance(error, RxvigilError):
        return str(error), error.exit_code
    duckdb = sys.modules.get("duckdb")
    # DuckDB and Arrow give the system's reason only in words.
    if isinstance(error, (OSError, duckdb.Error) if duckdb else OSError):
        for reason in map(os.strerror, _NO_ROOM):
            if reason in str(error):
                remedy = "Earlier results are whole; make room on the output folder's disk and run again"
                return f"the disk is full ({reason}). {remedy}", os.EX_IOERR
    if isinstance(error, OSError) and error.errno in _NOT_ALLOWED:
        return f"{error.filename}: {error.strerror}; check the path and its permissions", click.UsageError.exit_code
    if isinstance(error, (MemoryError, duckdb.OutOfMemoryException) if duckdb else MemoryError):
        return "the data does not fit in memory; raise --memory-limit or lower --threads", DataError.exit_code
    return None
