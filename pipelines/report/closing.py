"""The parts that are the same in every report: the run's notes, the data's quality, and how to run it again."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import yaml

from rxvigil.pipelines.cdm.settings import is_server
from rxvigil.pipelines.report.page import Block, Code, Finding, Listing, listing
from rxvigil.pipelines.report.wording import listed
from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.runner.manifest import PACKAGES
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.secrets import without_passwords

MOST_NOTES = 8
MOST_LINES = 120
UNFINISHED = Finding(
    "This study has not been run to the end.",
    "The report holds only what its finished stages have made. `rxvigil run` completes it.",
)
UNCALIBRATED = Finding(
    "Bias was not measured.", "That takes several negative controls. The intervals allow for chance alone."
)


def run_notes(notes: Sequence[str]) -> Iterator[Finding]:
    missing = [note for note in notes if "Not estimated" in note]
    if missing:
        yield Finding("Some analyses have no answer.", "", _first(missing))
    if others := [note for note in notes if "Not estimated" not in note]:
        yield Finding("Notes from the run.", " ".join(_first(others)))


def _first(notes: list[str]) -> list[str]:
    return notes[:MOST_NOTES] + [f"`manifest.json` has {len(notes) - MOST_NOTES:,} more."] * (len(notes) > MOST_NOTES)


def data_quality(results: Results) -> list[Listing]:
    columns = {"Database": "database", "Table": "table", "Finding": "finding", "Count": "count"}
    return listing("Records that were dropped, merged or cut", results["data_quality"], columns, "data_quality")


def masking(study: Study) -> str:
    if study.min_cell_count < 2:
        return "No count was masked."
    return (
        f"Counts from 1 to {study.min_cell_count - 1} are shown as <{study.min_cell_count}, and a dash stands for a"
        " figure that is missing or would give such a count away."
    )


def rerun(study: Study) -> Iterator[Block]:
    versions = [f"{name} {version(name)}" for name in PACKAGES]
    yield (
        f"Made by {versions[0]} on Python {platform.python_version()}, with {listed(versions[1:])}. Save the study"
        " below as `study.yaml`, put back where its files and servers are, and run `rxvigil run study.yaml`. Keys"
        " that it leaves out have that version's defaults. `manifest.json`, beside the results, has every setting,"
        " the full paths and the inputs' fingerprints."
    )
    settings = study.model_dump(mode="json", exclude={"output"}, exclude_defaults=True) | {"seed": study.seed}
    lines = yaml.safe_dump(
        _portable(settings), sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    ).splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"# Cut short: manifest.json has the other {len(lines) - MOST_LINES:,} lines."]
    yield Code("\n".join(lines))


def _portable(value: Any) -> Any:
    """A report is passed around, so it names files and databases but not their folders, hosts or users."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    if not isinstance(value, str):
        return value
    if is_server(value):
        return f"postgresql://HOST{urlsplit(value).path}"
    return PurePath(value).name if PurePath(value).is_absolute() else without_passwords(value)
