"""Which of a study's stages are current, and why the others are not."""

from collections.abc import Sequence

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.digests import first_damaged
from rxvigil.pipelines.runner.folder import OutputFolder
from rxvigil.pipelines.runner.record import Key, Record, stage_key
from rxvigil.pipelines.runner.stage import Stage


class Ledger:
    """Stages are reviewed in the plan's order, and `current` gains each that is, or has been brought, up to date."""

    def __init__(self, plan: Sequence[Stage], folder: OutputFolder) -> None:
        self.plan = plan
        self.current: dict[str, Record] = {}
        self._folder = folder
        self._upstream: dict[str, set[str]] = {}
        for stage in plan:
            self._upstream[stage.name] = set(stage.needs).union(*(self._upstream[name] for name in stage.needs))

    def upstream(self, name: str) -> list[str]:
        """The stages that one needs, directly or through others."""
        return [stage.name for stage in self.plan if stage.name in self._upstream[name]]

    def leading_to(self, target: str | None) -> list[str]:
        names = [stage.name for stage in self.plan]
        if target is None:
            return names
        if target not in names:
            raise StudyError(
                f"this study has no {target} stage, because its design has none or its settings do not ask for one; "
                f"its stages are {', '.join(names)}"
            )
        return [*self.upstream(target), target]

    def key(self, stage: Stage) -> Key:
        return stage_key(
            stage, {name: self.current[name] for name in self.upstream(stage.name) if name in self.current}
        )

    def review(self, stage: Stage) -> str | None:
        """Why the stage is out of date, or None if it is current."""
        folder = self._folder.private / stage.name
        record = Record.read(folder)
        if record is None:
            return "its record is damaged" if folder.exists() else "not run yet"
        waiting = [name for name in self.upstream(stage.name) if name not in self.current]
        key = {f"the output of {name}": record.key.get(f"the output of {name}") for name in waiting} | self.key(stage)
        if changed := [part for part in key | record.key if key.get(part) != record.key.get(part)]:
            return f"{', '.join(changed)} changed"
        if waiting:
            return f"it needs {', '.join(waiting)}, not yet current"
        if unmarked := [name for name, fingerprint in stage.inputs.items() if fingerprint is None]:
            return f"the input {', '.join(unmarked)} has no data_version, so it is read on every run"
        if damaged := first_damaged(folder, record.files):
            return f"{damaged} is missing or damaged"
        self.current[stage.name] = record
        return None
