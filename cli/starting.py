"""Commands for getting started."""

import json
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from rxvigil.cli import options
from rxvigil.cli.progress import progress_display
from rxvigil.cli.stages import finish, show_outcome
from rxvigil.cli.terminal import show
from rxvigil.pipelines import designs
from rxvigil.pipelines.resources import Resources

MAX_PERSONS = 50_000_000

_design = click.option(
    "--design", type=click.Choice(list(designs.SIMULATORS), case_sensitive=False), default="sccs", show_default=True
)


@click.command()
@click.option("--output", type=options.FOLDER, default="runs/demo", show_default=True, metavar="DIR")
@options.threads
@options.quiet
def demo(output: Path, threads: int, quiet: bool) -> None:
    """Simulate claims and run a study of each design on them."""
    from rxvigil.pipelines.runner.job import load_job
    from rxvigil.pipelines.runner.run import run
    from rxvigil.pipelines.starters import demo_studies

    runs = []
    with progress_display(quiet) as progress, progress.working("demo"):
        for design, study in demo_studies(output):
            progress.say(f"Running {study}")
            job = load_job(study)
            runs.append((design, study, job, run(job, Resources(threads), progress)))
    for design, study, job, outcome in [] if quiet else runs:
        click.secho(f"== The {design} demo, on simulated data ==\n", bold=True)
        show_outcome(outcome, job.output)
        show(f"Study:   {study}")
        click.echo()
    finish(*(outcome for *_, outcome in runs))


@click.command()
@click.argument("study", type=click.Path(dir_okay=False, path_type=Path), default="study.yaml")
@_design
def init(study: Path, design: str) -> None:
    """Write a commented study file to start from.

    STUDY is by default study.yaml.
    """
    from rxvigil.pipelines.starters import write_starter

    write_starter(design, study)
    show(f"Wrote {study}. Edit it, then try: rxvigil check {study}")


@click.command()
@click.argument("folder", type=options.FOLDER)
@_design
@click.option("--persons", type=click.IntRange(1, MAX_PERSONS), metavar="N", help="By default, as in the demo.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N")
def simulate(folder: Path, design: str, persons: int | None, seed: int) -> None:
    """Write a synthetic CDM with known effects."""
    from rxvigil.pipelines import starters

    starters.simulate(design, folder, seed=seed, **({"persons": persons} if persons else {}))
    show(f"Wrote a simulated CDM to {folder}")


@click.command()
def schema() -> None:
    """Print the study file's JSON Schema, for editors."""
    from rxvigil.pipelines.study.schema import study_schema

    click.echo(json.dumps(study_schema({name: designs.find_design(name).model for name in designs.MODULES}), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for tab completion in a shell.

    For bash, add to ~/.bashrc: eval "$(rxvigil completion bash)"
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(context.find_root().command, {}, "rxvigil", "_RXVIGIL_COMPLETE").source())
