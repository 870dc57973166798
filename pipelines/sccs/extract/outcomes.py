"""The study's outcomes and their groups, with those from the vocabulary spelled out."""

from dataclasses import dataclass

from rxvigil.pipelines.cdm.cdm import Cdm
from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.sccs.study.study import ALL, ChildrenOf, SccsStudy


@dataclass(frozen=True)
class Outcomes:
    studied: dict[str, tuple[CodeSet, ...]]
    controls: dict[str, tuple[CodeSet, ...]]
    groups: dict[str, list[str]]

    @property
    def sources(self) -> dict[str, list[str]]:
        """The code sets whose records make each outcome. That of a group of one would only repeat its member."""
        aggregated = {name: members for name, members in self.groups.items() if len(members) > 1}
        return {name: [name] for name in (*self.studied, *self.controls)} | aggregated


def list_outcomes(study: SccsStudy, cdm: Cdm) -> Outcomes:
    studied, controls = dict(study.outcomes), study.negative_controls.outcomes
    groups = {} if study.outcome_groups else {ALL: list(studied)}
    for group, members in study.outcome_groups.items():
        if not isinstance(members, ChildrenOf):
            groups[group] = list(dict.fromkeys(members))
            continue
        groups[group] = []
        for concept, name in sorted(cdm.children(members.children_of).items()):
            own = (CodeSet(concepts=(concept,)),)
            taken = studied.get(name, own) != own or name in controls or name in study.outcome_groups
            studied[unique := f"{name} ({concept})" if taken else name] = own
            groups[group].append(unique)
        if not groups[group]:
            raise StudyError(
                f"outcome_groups.{group}: '{members.children_of}' has no children in the vocabulary."
                " Name a broader concept, or put this one under `outcomes`."
            )
    return Outcomes(studied, controls, groups)
