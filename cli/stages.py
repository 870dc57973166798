"""`run`, and the commands that run one stage."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rxvigil.cli import options
from rxvigil.cli.progress import progress_display
from rxvigil.cli.terminal import printable, show, show_panel, warn
from rxvigil.pipelines.errors import WARNING
from rxvigil.pipelines.resources import Resources

if TYPE_CHECKING:
    from rxvigil.pipelines.runner.run import Outcome

UNESTIMATED = 4


def _stage_command(name: str, target: str | None, purpose: str) -> click.Command:
    forced = "this stage even if it is" if target else "every stage, even those that are"

    @click.command(name, help=purpose, short_help=purpose)
    @options.study
    @options.output
    @options.cdm
    @options.threads
    @options.memory_limit
    @click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
    @click.option("--force", is_flag=True, help=f"Rebuild {forced} current.")
    @options.quiet
    @options.as_json
    def command(
        study: Path,
        output: Path | None,
        cdm: tuple[str, ...],
        threads: int,
        memory: int | None,
        scheduler: str | None,
        force: bool,
        quiet: bool,
        as_json: bool,
    ) -> None:
        from rxvigil.pipelines.runner.job import load_job
        from rxvigil.pipelines.runner.run import run

        job = load_job(study, output, cdm, target)
        with progress_display(quiet) as progress:
            outcome = run(job, Resources(threads, memory, scheduler), progress, target, force)
        if as_json:
            click.echo(json.dumps(_as_data(outcome, job.output), indent=2))
        elif not quiet:
            show_outcome(outcome, job.output)
        finish(outcome)

    return command


def finish(*outcomes: "Outcome") -> None:
    """Give the warnings and what could not be estimated, even under --quiet, and exit accordingly."""
    warn(note for outcome in outcomes for note in outcome.publication["notes"])
    unestimated = [message for outcome in outcomes for message in outcome.publication["unestimated"]]
    for message in unestimated:
        click.echo(f"Not estimated: {printable(message)}", err=True)
    click.get_current_context().exit(UNESTIMATED if unestimated else 0)


def show_outcome(outcome: "Outcome", output: Path) -> None:
    publication = outcome.publication
    for panel in publication["summary"]:
        show_panel(**panel)
    for note in publication["notes"]:
        if WARNING not in note:
            show(f"Note: {note}")
    click.echo(printable(f"Results: {output / 'results'}"))
    if "report.html" in publication["files"]:
        click.echo(printable(f"Report:  {output / 'results' / 'report.html'}"))


def _as_data(outcome: "Outcome", output: Path) -> dict[str, object]:
    publication = outcome.publication
    return {
        "exit_code": UNESTIMATED if publication["unestimated"] else 0,
        "results": str(output / "results"),
        "files": list(publication["files"]),
        "built": outcome.built,
        "complete": publication["complete"],
        "unestimated": publication["unestimated"],
        "notes": publication["notes"],
        "summary": publication["summary"],
    }


COMMANDS = (
    _stage_command("run", None, "Run every stage that is missing or out of date."),
    _stage_command("extract", "extract", "Build the study's cohorts from the data."),
    _stage_command("cv", "cv", "Choose the prior's variances by cross-validation."),
    _stage_command("fit", "fit", "Fit the models."),
    _stage_command("bootstrap", "bootstrap", "Add bootstrap intervals."),
    _stage_command("diagnostics", "diagnostics", "Check the case series' assumptions."),
    _stage_command("signals", "signals", "Calibrate and mark the estimates, and rank the signals."),
    _stage_command("resample", "resample", "Run the hd-PS resampling experiment."),
    _stage_command("report", None, "Bring everything up to date and write the report."),
)
