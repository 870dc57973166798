"""The `rxvigil` command. Modules of the command line import the pipelines late, so that `--help` is instant."""

import click

from rxvigil.cli import looking, process, stages, starting
from rxvigil.cli.failures import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="rxvigil", message="rxvigil %(version)s")
def rxvigil() -> None:
    """Drug safety studies on OMOP claims data: self-controlled case series and high-dimensional propensity scores.

    Start with `rxvigil demo`, then `rxvigil init`.

    \b
    Exit codes: 0 done; 2 wrong call or study file; 3 unusable data;
    4 an analysis could not be estimated; 74 a file could not be written;
    75 another run holds the output folder.
    """


for command in (
    starting.demo,
    starting.init,
    looking.concepts,
    looking.check,
    looking.status,
    *stages.COMMANDS,
    starting.simulate,
    starting.schema,
    starting.completion,
):
    rxvigil.add_command(command)


def main() -> None:
    process.run(rxvigil)
