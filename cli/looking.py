"""Commands that look at a study or its data, and change no result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rxvigil.cli import options
from rxvigil.cli.terminal import printable, show, show_panel, warn
from rxvigil.pipelines.errors import WARNING, DataError
from rxvigil.pipelines.resources import Resources

if TYPE_CHECKING:
    import pyarrow as pa

ROWS_SHOWN = 60
ROWS_OF_A_SET = 12


@click.command()
@options.study
@options.output
@options.cdm
@options.as_json
def status(study: Path, output: Path | None, cdm: tuple[str, ...], as_json: bool) -> None:
    """Say which stages are current, and why the others are not."""
    from rxvigil.pipelines.runner import run
    from rxvigil.pipelines.runner.job import load_job

    job = load_job(study, output, cdm)
    reasons = run.status(job)
    if as_json:
        stages = [{"stage": name, "current": not reason, "reason": reason} for name, reason in reasons.items()]
        answer = {"output": str(job.output), "current": not any(reasons.values()), "stages": stages}
        click.echo(json.dumps(answer, indent=2))
    else:
        rows = [[name, "out of date" if reason else "current", reason or ""] for name, reason in reasons.items()]
        show_panel(f"Stages in {job.output}", ["stage", "state", "why"], rows)


@click.command()
@options.study
@options.output
@options.cdm
@options.threads
@options.memory_limit
@options.quiet
@options.as_json
def check(
    study: Path, output: Path | None, cdm: tuple[str, ...], threads: int, memory: int | None, quiet: bool, as_json: bool
) -> None:
    """Validate a study and count what its definitions match."""
    from rxvigil.pipelines.results.text import plain_rows
    from rxvigil.pipelines.runner.check import check
    from rxvigil.pipelines.runner.job import load_job

    tables = check(load_job(study, output, cdm), Resources(threads, memory))
    if as_json:
        click.echo(json.dumps({name: plain_rows(rows) for name, rows in tables.items()}, indent=2, default=str))
    elif not quiet:
        for name, rows in tables.items():
            if name != "problems":
                _show_rows(
                    name.replace("_", " ").capitalize(), rows, ROWS_OF_A_SET if name == "code_sets" else ROWS_SHOWN
                )
    notes: list[str] = tables["notes"]["note"].to_pylist() if "notes" in tables else []
    warn(dict.fromkeys(notes))
    if "problems" in tables:
        click.echo(printable(f"Error: {study} cannot be run. {tables['problems']['problem'][0]}"), err=True)
        click.get_current_context().exit(DataError.exit_code)
    if not (as_json or quiet):
        warned = any(WARNING in note for note in notes)
        show(f"{study} can be run, but see the warnings." if warned else f"{study} is valid, and its data can be read.")


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--cdm", type=click.Path(), metavar="SOURCE", help="The data whose vocabulary to search.")
@click.option(
    "--study",
    type=click.Path(dir_okay=False, path_type=Path),
    default="study.yaml",
    show_default=True,
    help="Without --cdm, search this study's first database.",
)
@click.option("--limit", type=click.IntRange(1, 100_000), default=25, show_default=True, metavar="N")
@options.as_json
def concepts(words: tuple[str, ...], cdm: str | None, study: Path, limit: int, as_json: bool) -> None:
    """Find concept ids by name, code or id."""
    from rxvigil.pipelines.concepts import search_concepts

    if cdm is None and not study.exists():
        raise click.UsageError(f"There is no {study}; say where to search with --cdm or --study.")
    found = search_concepts(" ".join(words), cdm, study, limit + 1)
    if as_json:
        click.echo(json.dumps(found[:limit].to_pylist(), indent=2))
    else:
        _show_rows(f"Concepts that match '{' '.join(words)}'", found, limit, "More match; add a word or raise --limit.")


def _show_rows(title: str, rows: "pa.Table", limit: int, if_more: str = "--json gives the other rows.") -> None:
    from rxvigil.pipelines.report.rows import grouped
    from rxvigil.pipelines.results.table import published_columns
    from rxvigil.pipelines.results.text import cell

    header = published_columns(rows)
    by_set = grouped(rows.to_pylist(), *(["database", "name"] if "asked_for" in header else []))
    lines = [[cell(row, name) for name in header] for each in by_set.values() for row in each[:limit]]
    show_panel(title, header, lines, [if_more] if len(rows) > len(lines) else [] if lines else ["None."])
