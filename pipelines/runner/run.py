"""Brings a study's stages up to date, and publishes them."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.runner.digests import digest, seal
from rxvigil.pipelines.runner.folder import OutputFolder, remove
from rxvigil.pipelines.runner.job import Job
from rxvigil.pipelines.runner.ledger import Ledger
from rxvigil.pipelines.runner.manifest import Publication, now
from rxvigil.pipelines.runner.progress import Progress
from rxvigil.pipelines.runner.publish import publish, standing_publication
from rxvigil.pipelines.runner.record import Record
from rxvigil.pipelines.runner.stage import Stage
from rxvigil.pipelines.runner.swap import swap_in
from rxvigil.pipelines.runner.threads import Pool, Threads
from rxvigil.pipelines.runner.workspace import StageWorkspace


@dataclass(frozen=True)
class Outcome:
    built: list[str]
    publication: Publication


def run(job: Job, resources: Resources, progress: Progress, target: str | None = None, force: bool = False) -> Outcome:
    """Run `target` and what it needs, or else every stage. `force` rebuilds the target, or else every stage."""
    folder = OutputFolder(job.output)
    ledger = Ledger(job.design.plan(job.study), folder)
    wanted = ledger.leading_to(target)
    built = []
    with folder.workroom(), _pool(resources, folder, progress) as pool:
        builder = _Builder(folder, ledger, resources, pool, progress)
        for stage in ledger.plan:
            forced = force and target in (None, stage.name)
            reason = "forced" if forced else ledger.review(stage)
            if reason and stage.name in wanted:
                progress.say(f"{stage.name}: starting ({reason})")
                ledger.current[stage.name] = builder.build(stage, resume=not forced)
                built.append(stage.name)
        if publication := None if force else standing_publication(job, ledger, folder):
            progress.say("The results are up to date")
        else:
            with progress.working("results"):
                publication = publish(job, ledger, folder)
    return Outcome(built, publication)


def status(job: Job) -> dict[str, str | None]:
    """Why each stage, and last the report, is out of date; None for those that are current. Writes nothing."""
    folder = OutputFolder(job.output)
    folder.verify()
    ledger = Ledger(job.design.plan(job.study), folder)
    reasons = {stage.name: ledger.review(stage) for stage in ledger.plan}
    if waiting := [name for name, reason in reasons.items() if reason]:
        return reasons | {"report": f"it needs {', '.join(waiting)}, not yet current"}
    standing = standing_publication(job, ledger, folder)
    return reasons | {"report": None if standing else "results/ is missing, altered or out of date"}


def _pool(resources: Resources, folder: OutputFolder, progress: Progress) -> AbstractContextManager[Pool]:
    if resources.scheduler is None:
        return nullcontext(Threads(resources))
    from rxvigil.pipelines.runner.cluster import connect

    return connect(resources.scheduler, folder.scratch, progress)


@dataclass(frozen=True)
class _Builder:
    folder: OutputFolder
    ledger: Ledger
    resources: Resources
    pool: Pool
    progress: Progress

    def build(self, stage: Stage, resume: bool) -> Record:
        started = time.perf_counter()
        key = self.ledger.key(stage)
        # Answers cannot be reused from a source that may have changed unseen.
        workspace = self._workspace(stage, digest(key), resume and None not in stage.inputs.values())
        with self.progress.working(stage.name):
            stage.build(workspace)
        files = seal(workspace.folder)
        seconds = round(time.perf_counter() - started, 3)
        record = Record(key, files, workspace.tables, workspace.notes, workspace.failures, now(), seconds)
        record.write(workspace.folder)
        swap_in(workspace.folder, self.folder.private / stage.name)
        remove(workspace.checkpoints.parent)
        remove(workspace.folder.parent)
        self.progress.say(f"{stage.name}: done in {seconds:.2f} s")
        return record

    def _workspace(self, stage: Stage, key: str, resume: bool) -> StageWorkspace:
        checkpoints = self.folder.checkpoints / stage.name / key
        if not (resume and checkpoints.exists()):
            remove(checkpoints.parent)
        room = self.folder.scratch / f"stage-{stage.name}"
        draft, spill = room / "draft", room / "spill"
        draft.mkdir(parents=True)
        spill.mkdir()
        needed = {name: self.folder.private / name for name in self.ledger.upstream(stage.name)}
        return StageWorkspace(draft, spill, checkpoints, needed, self.resources, self.pool, self.progress)
