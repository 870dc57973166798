"""`earlier/`: each set of results that a later run changed, with its manifest."""

import shutil
from collections.abc import Mapping
from datetime import UTC, datetime

from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.results.writer import read_tables
from rxvigil.pipelines.runner.digests import first_damaged, seal
from rxvigil.pipelines.runner.folder import OutputFolder, flush
from rxvigil.pipelines.runner.manifest import read_publication


def keep_outgoing(folder: OutputFolder, tables: Mapping[str, str]) -> None:
    """Copy `results/`, unless replacing it with these tables loses nothing."""
    if not folder.results.is_dir():
        return
    found = {name: sealed["sha256"] for name, sealed in seal(folder.results).items()}
    if old := read_publication(folder.manifest):
        untouched = found.items() <= {name: sealed["sha256"] for name, sealed in old["files"].items()}.items()
        if untouched and old["tables"].items() <= tables.items():
            return
    written = datetime.fromtimestamp(folder.results.stat().st_mtime, UTC)
    target = folder.earlier / written.strftime("%Y-%m-%dT%H%M%S.%fZ")
    if target.exists():  # a run was stopped after copying them
        return
    copy = shutil.copytree(folder.results, folder.scratch / "outgoing", symlinks=True)
    if old:
        shutil.copy2(folder.manifest, copy)
    flush(*(copy / name for name in found))
    folder.earlier.mkdir(exist_ok=True)
    copy.rename(target)


def last_different(folder: OutputFolder, design: str, tables: Mapping[str, str]) -> Results | None:
    """The newest complete results of this design that differ from these tables."""
    for manifest in sorted(folder.earlier.glob("*/manifest.json"), reverse=True):
        old = read_publication(manifest)
        if not old or not old["complete"] or old["design"] != design:
            continue
        if old["tables"] != tables and not first_damaged(manifest.parent, old["files"]):
            return read_tables(manifest.parent)
    return None
