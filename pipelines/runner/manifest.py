"""`manifest.json`: what the results are, and all that is needed to make them again."""

import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

from rxvigil.pipelines.runner.digests import Seal, digest
from rxvigil.pipelines.runner.folder import FORMAT_VERSION, read_json
from rxvigil.pipelines.runner.ledger import Ledger
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.secrets import without_passwords

PACKAGES = ("rxvigil", "duckdb", "numpy", "pyarrow", "scipy")


class Publication(TypedDict):
    key: str
    """A hash of all that the results were made from."""
    design: str
    published: str
    complete: bool
    """Whether every stage of the study is in them."""
    tables: Mapping[str, str]
    """The hash of each stage table's CSV file."""
    files: Mapping[str, Seal]
    notes: Sequence[str]
    unestimated: Sequence[str]
    summary: Sequence[Mapping[str, Any]]


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def resolved(study: Study) -> Any:
    return _scrubbed(study.model_dump(mode="json", exclude={"output"}))


def describe(study: Study, ledger: Ledger, publication: Publication) -> dict[str, Any]:
    stages = [stage for stage in ledger.plan if stage.name in ledger.current]
    return {
        "format_version": FORMAT_VERSION,
        "study": resolved(study),
        "seed": study.seed,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "inputs": _scrubbed({name: value for stage in stages for name, value in stage.inputs.items()}),
        "stages": {name: {"finished": it.finished, "seconds": it.seconds} for name, it in ledger.current.items()},
        "results": publication,
        "results_checksum": digest(publication),
    }


def read_publication(manifest: Path) -> Publication | None:
    """None if the manifest is missing or damaged."""
    content = read_json(manifest)
    publication: Publication | None = content.get("results")
    return publication if content.get("results_checksum") == digest(publication) else None


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {without_passwords(key): _scrubbed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrubbed(item) for item in value]
    return without_passwords(value) if isinstance(value, str) else value
