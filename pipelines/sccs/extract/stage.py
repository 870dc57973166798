"""The `extract` stage."""

from contextlib import ExitStack
from functools import partial

import pyarrow.parquet as pq

from rxvigil.pipelines.cdm.cdm import Cdm, open_cdm
from rxvigil.pipelines.cdm.quality import quality_table
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.results.attrition import Step, attrition
from rxvigil.pipelines.runner.stage import Workspace
from rxvigil.pipelines.sccs.extract.cases import OBSERVED_STEP, find_cases
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue, Files
from rxvigil.pipelines.sccs.extract.classes import classify
from rxvigil.pipelines.sccs.extract.outcomes import list_outcomes
from rxvigil.pipelines.sccs.extract.windows import PERSONS_IN_SHARD, Shard, lay_windows
from rxvigil.pipelines.sccs.study.study import SccsStudy

WHOLE_MACHINE = 2**60
"""A shard's queries use every thread and all of DuckDB's memory, so a machine takes one shard at a time."""


def extract(study: SccsStudy, workspace: Workspace) -> None:
    with ExitStack() as stack:
        cdms = {
            name: stack.enter_context(open_cdm(database, workspace.resources, workspace.scratch))
            for name, database in study.cdm.items()
        }
        first = next(iter(cdms.values()))
        outcomes = list_outcomes(study, first)
        files = {name: Files.of(workspace.folder, name) for name in cdms}
        flows = {name: find_cases(study, outcomes, cdm, files[name]) for name, cdm in cdms.items()}
        cases = {name: _persons(flow, -1) for name, flow in flows.items()}
        if not any(counts[outcome] for counts in cases.values() for outcome in outcomes.studied):
            raise DataError(
                _why_no_cases(flows[next(iter(cdms))][next(iter(outcomes.studied))], list(outcomes.studied))
            )

        shards = [shard for name, cdm in cdms.items() for shard in _shards(study, name, cdm, files[name])]
        work = partial(lay_windows, study, workspace.resources, workspace.scratch)
        laid = workspace.map("drug eras", work, shards, bytes_each=WHOLE_MACHINE)
        drugs = sorted({drug for shard in laid for drug in shard.drugs})
        if not drugs and not study.exposures:
            raise DataError(
                "No case has a day exposed to any of `drugs`. `rxvigil check` shows what the study matches."
            )
        names = {drug: str(drug) for drug in drugs}
        for cdm in reversed(cdms.values()):
            names |= cdm.concept_names(drugs)
        classes = classify(study.drug_classes, names, first, workspace.note) if study.drug_classes else {}
        Catalogue(
            cases=cases,
            affected={name: _persons(flow, OBSERVED_STEP) for name, flow in flows.items()},
            populations={name: cdm.population_size() for name, cdm in cdms.items()},
            outcomes=list(outcomes.studied),
            groups=outcomes.groups,
            control_outcomes=list(outcomes.controls),
            exposures=list(study.exposures),
            drugs=drugs,
            drug_names=[names[drug] for drug in drugs],
            drug_classes=[classes.get(drug) for drug in drugs],
        ).write(workspace.folder)

        readers = {
            name: [cdm, *(done for shard, done in zip(shards, laid, strict=True) if shard.database == name)]
            for name, cdm in cdms.items()
        }
        for name, parts in readers.items():
            for note in dict.fromkeys(note for part in parts for note in part.notes):
                workspace.note(f"{name}: {note}" if len(cdms) > 1 else note)
        workspace.save(quality_table({name: [part.quality for part in parts] for name, parts in readers.items()}))
    # An aggregated outcome's counts, less its larger members', would give away those of a small one.
    by_outcome = {(name, outcome): flows[name][outcome] for name in flows for outcome in outcomes.studied}
    workspace.save(attrition(["database", "outcome"], ["persons", "events"], by_outcome))


def _persons(flow: dict[str, list[Step]], step: int) -> dict[str, int]:
    return {outcome: steps[step][1][0] for outcome, steps in flow.items()}


def _shards(study: SccsStudy, database: str, cdm: Cdm, files: Files) -> list[Shard]:
    exposures = {name: [exposure] for name, exposure in study.exposures.items()}
    leaving = cdm.ingredients(exposures) if exposures and study.drugs != "none" else {}
    ingredients = sorted({drug for drugs in leaving.values() for drug in drugs})
    person = pq.ParquetFile(files.table("periods")).read(["person"])["person"]
    count = person[-1].as_py() // PERSONS_IN_SHARD + 1 if len(person) else 0
    return [Shard(database, files, number, ingredients) for number in range(count)]


def _why_no_cases(steps: list[Step], outcomes: list[str]) -> str:
    number, description = next((n, description) for n, (description, left) in enumerate(steps) if not left[0])
    cause = f"none is left after the step '{description}'" if number else "it matches no record"
    which = f"No outcome has a case. For {outcomes[0]}," if len(outcomes) > 1 else f"{outcomes[0]} has no case:"
    return f"{which} {cause}. `rxvigil check` shows what each definition matches."
