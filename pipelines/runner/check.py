"""Looks at a study's data without running the study."""

import pyarrow as pa

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.runner.folder import OutputFolder
from rxvigil.pipelines.runner.job import Job


def check(job: Job, resources: Resources) -> dict[str, pa.Table]:
    """The design's tables, masked. The output folder is held because spill files must stay under `private/`."""
    folder = OutputFolder(job.output)
    job.design.plan(job.study)
    with folder.workroom():
        tables = job.design.check(job.study, resources, folder.scratch)
    return {table.name: mask(table, job.study.min_cell_count) for table in tables}
