"""Options that several commands share."""

import os
import re
from pathlib import Path

import click

from rxvigil.cli.failures import WANTS_JSON

MIN_MEMORY = 256 * 10**6
MAX_THREADS = 1024


def _bytes(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", text.strip().upper())
    if not match:
        raise click.BadParameter("give a size with its unit, such as 4GB or 512MiB")
    size = int(float(match[1]) * (1024 if match[3] else 1000) ** (2 + "MGT".index(match[2])))
    if size < MIN_MEMORY:
        raise click.BadParameter(f"a run needs at least {MIN_MEMORY // 10**6}MB")
    return size


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _remember_json(context: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    context.meta[WANTS_JSON] = wanted
    return wanted


FOLDER = click.Path(file_okay=False, path_type=Path)

study = click.argument("study", type=click.Path(dir_okay=False, path_type=Path))
output = click.option("--output", type=FOLDER, metavar="DIR", help="The output folder, in place of the study's.")
cdm = click.option(
    "--cdm",
    type=click.Path(),
    multiple=True,
    metavar="SOURCE",
    help="The data, in place of the study's; NAME=SOURCE for one of several databases.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, MAX_THREADS), default=_cores, metavar="N", help="By default, one for each core."
)
memory_limit = click.option(
    "--memory-limit", "memory", callback=_bytes, metavar="SIZE", help="A ceiling for the process, such as 4GB."
)
quiet = click.option("--quiet", "-q", is_flag=True, help="Print nothing unless something is wrong.")
as_json = click.option("--json", "as_json", is_flag=True, callback=_remember_json, help="Print the answer as JSON.")
