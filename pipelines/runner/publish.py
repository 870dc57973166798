"""Masks the current stages' tables, writes them with the report, and swaps the whole set in as `results/`."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa

from rxvigil.pipelines import designs
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.results.store import stored_table
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.results.writer import write_table
from rxvigil.pipelines.runner import history
from rxvigil.pipelines.runner.code import code_digest
from rxvigil.pipelines.runner.digests import digest, file_digest, first_damaged, seal
from rxvigil.pipelines.runner.folder import OutputFolder, flush, write_json
from rxvigil.pipelines.runner.job import Job
from rxvigil.pipelines.runner.ledger import Ledger
from rxvigil.pipelines.runner.manifest import Publication, describe, now, read_publication, resolved
from rxvigil.pipelines.runner.record import table_path
from rxvigil.pipelines.runner.swap import swap_in


def standing_publication(job: Job, ledger: Ledger, folder: OutputFolder) -> Publication | None:
    """What is in `results/`, if publishing again would give the same."""
    old = read_publication(folder.manifest)
    return old if old and old["key"] == _key(job, ledger) and not first_damaged(folder.results, old["files"]) else None


def publish(job: Job, ledger: Ledger, folder: OutputFolder) -> Publication:
    draft = folder.scratch / "results"
    draft.mkdir()
    publication = _write_results(job, ledger, folder, draft)
    manifest = folder.scratch / folder.manifest.name
    write_json(manifest, describe(job.study, ledger, publication))
    if folder.results.is_dir():
        shutil.copymode(folder.results, draft)
    flush(*(draft / name for name in publication["files"]), draft, manifest)
    # Two names cannot change at once, and a manifest that is missing for an instant misleads nobody.
    folder.manifest.unlink(missing_ok=True)
    swap_in(draft, folder.results)
    manifest.rename(folder.manifest)
    flush(folder.root)
    return publication


def _key(job: Job, ledger: Ledger) -> str:
    stages = {name: [it.key, it.content, it.notes, it.unestimated] for name, it in ledger.current.items()}
    return digest([resolved(job.study), stages, code_digest(__name__, designs.MODULES[job.study.design])])


def _write_results(job: Job, ledger: Ledger, folder: OutputFolder, draft: Path) -> Publication:
    records = ledger.current
    paths = {name: table_path(folder.private / stage, name) for stage in records for name in records[stage].tables}
    results = _write_tables(map(stored_table, paths.values()), job, draft)
    tables = {name: file_digest(draft / f"{name}.csv") for name in results}
    complete = len(records) == len(ledger.plan)

    history.keep_outgoing(folder, tables)
    if complete and job.design.changes and (earlier := history.last_different(folder, job.study.design, tables)):
        results |= _write_tables(job.design.changes(earlier, results), job, draft)

    notes = list(dict.fromkeys(note for record in records.values() for note in record.notes))
    unestimated = list(dict.fromkeys(message for record in records.values() for message in record.unestimated))
    if job.design.report:
        job.design.report(
            job.study, results, [*(f"Not estimated: {message}" for message in unestimated), *notes], draft
        )
    return Publication(
        key=_key(job, ledger),
        design=job.study.design,
        published=now(),
        complete=complete,
        tables=tables,
        files=seal(draft),
        notes=notes,
        unestimated=unestimated,
        summary=[asdict(panel) for panel in job.design.summarise(job.study, results)],
    )


def _write_tables(tables: Iterable[Table], job: Job, draft: Path) -> dict[str, pa.Table]:
    results = {table.name: mask(table, job.study.min_cell_count) for table in tables}
    for name, masked in results.items():
        write_table(masked, draft, name)
    return results
