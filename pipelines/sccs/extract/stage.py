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
from rxvigil.pipelines.sccs.extract.outcomes import Outcomes, list_outcomes
from rxvigil.pipelines.sccs.extract.windows import PERSONS_IN_SHARD, Laid, Shard, lay_windows
from rxvigil.pipelines.sccs.study.study import SccsStudy

WHOLE_MACHINE = 2**60
"""A shard's queries use every thread and all of DuckDB's memory, so a machine takes one shard at a time."""


Flows = dict[str, dict[str, list[Step]]]
"""By database and outcome."""


def extract(study: SccsStudy, workspace: Workspace) -> None:
    with ExitStack() as stack:
        cdms = {
            name: stack.enter_context(open_cdm(database, workspace.resources, workspace.scratch))
            for name, database in study.cdm.items()
        }
        outcomes = list_outcomes(study, next(iter(cdms.values())))
        files = {name: Files.of(workspace.folder, name) for name in cdms}
        flows = {name: find_cases(study, outcomes, cdm, files[name]) for name, cdm in cdms.items()}
        _require_cases(flows, list(outcomes.studied))
        shards = [shard for name, cdm in cdms.items() for shard in _shards(study, name, cdm, files[name])]
        work = partial(lay_windows, study, workspace.resources, workspace.scratch)
        laid = workspace.map("drug eras", work, shards, bytes_each=WHOLE_MACHINE)
        drugs = sorted({drug for shard in laid for drug in shard.drugs})
        _catalogue(study, outcomes, flows, drugs, cdms, workspace).write(workspace.folder)

    readers: dict[str, list[Cdm | Laid]] = {name: [cdm] for name, cdm in cdms.items()}
    for shard, done in zip(shards, laid, strict=True):
        readers[shard.database].append(done)
    for name, parts in readers.items():
        for note in dict.fromkeys(note for part in parts for note in part.notes):
            workspace.note(f"{name}: {note}" if len(cdms) > 1 else note)
    exposures, first = list(study.exposures.values()), study.first_with_same_eras
    at_risk = {first[number] for number, exposure in enumerate(exposures) if not exposure.window.precedes_exposure}
    for number in sorted(set(first) - at_risk):
        name = list(study.exposures)[number]
        workspace.note(
            f"{name} only precedes exposure, and no window follows it, so the time on it counts as baseline."
        )
    workspace.save(quality_table({name: [part.quality for part in parts] for name, parts in readers.items()}))
    # An aggregated outcome's counts, less its larger members', would give away those of a small one.
    shown: dict[tuple[str, ...], list[Step]] = {
        (name, outcome): flows[name][outcome] for name in flows for outcome in outcomes.studied
    }
    workspace.save(attrition(["database", "outcome"], ["persons", "events"], shown))


def _catalogue(
    study: SccsStudy, outcomes: Outcomes, flows: Flows, drugs: list[int], cdms: dict[str, Cdm], workspace: Workspace
) -> Catalogue:
    """The first database that names a drug gives its name, and the first of all gives the classes."""
    if not drugs and not study.exposures:
        raise DataError("No case has a day exposed to any of `drugs`. `rxvigil check` shows what the study matches.")
    names = {drug: str(drug) for drug in drugs}
    for cdm in reversed(cdms.values()):
        names |= cdm.concept_names(drugs)
    first = next(iter(cdms.values()))
    classes = classify(study.drug_classes, names, first, workspace.note) if study.drug_classes else {}
    return Catalogue(
        cases=_persons(flows, -1),
        affected=_persons(flows, OBSERVED_STEP),
        populations={name: cdm.population_size() for name, cdm in cdms.items()},
        outcomes=list(outcomes.studied),
        groups=outcomes.groups,
        control_outcomes=list(outcomes.controls),
        exposures=list(study.exposures),
        drugs=drugs,
        drug_names=[names[drug] for drug in drugs],
        drug_classes=[classes.get(drug) for drug in drugs],
    )


def _persons(flows: Flows, step: int) -> dict[str, dict[str, int]]:
    return {name: {outcome: steps[step][1][0] for outcome, steps in flow.items()} for name, flow in flows.items()}


def _shards(study: SccsStudy, database: str, cdm: Cdm, files: Files) -> list[Shard]:
    leaving = cdm.ingredients(study.exposure_sets) if study.exposures and study.drugs != "none" else {}
    ingredients = sorted({drug for drugs in leaving.values() for drug in drugs})
    person = pq.ParquetFile(files.table("periods")).read(["person"])["person"]
    count = person[-1].as_py() // PERSONS_IN_SHARD + 1 if len(person) else 0
    return [Shard(database, files, number, ingredients) for number in range(count)]


def _require_cases(flows: Flows, outcomes: list[str]) -> None:
    if any(cases[outcome] for cases in _persons(flows, -1).values() for outcome in outcomes):
        return
    steps = next(iter(flows.values()))[outcomes[0]]
    number, description = next((n, description) for n, (description, left) in enumerate(steps) if not left[0])
    cause = f"none is left after the step '{description}'" if number else "it matches no record"
    which = f"No outcome has a case. For {outcomes[0]}," if len(outcomes) > 1 else f"{outcomes[0]} has no case:"
    raise DataError(f"{which} {cause}. `rxvigil check` shows what each definition matches.")
