"""The known effects of a simulated database, and the vocabulary that names them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.simulate.formulary import Drug
from rxvigil.pipelines.simulate.scenario import Outcome, Scenario
from rxvigil.pipelines.simulate.writer import Kind, Vocabulary, labels, write_table
from rxvigil.sccs_core.arrays import Flags, Floats, Ints


class Role(IntEnum):
    HARMLESS = 0
    HARMFUL = 1
    PROTECTIVE = 2
    NEGATIVE_CONTROL = 3
    TREATMENT = 4
    EARLY_SYMPTOM = 5


@dataclass(frozen=True)
class Truth:
    """Its arrays are outcomes × drugs."""

    outcomes: Sequence[Outcome]
    drugs: Sequence[Drug]
    log_rr: Floats
    bias: Floats
    role: Ints

    def write(self, folder: Path) -> tuple[Ints, Ints]:
        """Write `truth` and the vocabulary, and return the concept ids of the outcomes and of the drugs."""
        vocabulary = Vocabulary()
        names = dict.fromkeys(outcome.parent for outcome in self.outcomes)
        parents = {name: vocabulary.add(name, Kind.CONDITION) for name in names}
        outcome_ids = np.array(
            [
                vocabulary.add(each.name, Kind.CONDITION, concept_id=each.concept_id, parents=[parents[each.parent]])
                for each in self.outcomes
            ]
        )
        drug_ids = np.array(
            [
                vocabulary.add(drug.name, Kind.INGREDIENT, parents=[vocabulary.atc(drug.atc, drug.class_name)])
                for drug in self.drugs
            ]
        )
        vocabulary.write(folder)
        row, column = np.indices(self.log_rr.shape).reshape(2, -1)
        write_table(
            folder,
            "truth",
            outcome_concept_id=outcome_ids[row],
            drug_concept_id=drug_ids[column],
            outcome=labels([outcome.name for outcome in self.outcomes], row),
            drug=labels([drug.name for drug in self.drugs], column),
            atc=labels([drug.atc for drug in self.drugs], column),
            log_rr=self.log_rr.ravel(),
            bias=self.bias.ravel(),
            role=labels([role.name.lower() for role in Role], self.role.ravel()),
        )
        return outcome_ids, drug_ids


def draw_truth(rng: Generator, scenario: Scenario, drugs: Sequence[Drug]) -> Truth:
    names, classes = np.array([drug.name for drug in drugs]), np.array([drug.atc for drug in drugs])

    def among(wanted: Sequence[str]) -> Flags:
        return np.isin(names, wanted)

    log_rr = _random_effects(rng, scenario, np.unique(classes, return_inverse=True)[1])
    role = np.zeros(log_rr.shape, np.int8)
    role[:, among(scenario.negative_controls)] = Role.NEGATIVE_CONTROL
    for row, outcome in enumerate(scenario.outcomes):
        for name, ratio in outcome.ratios.items():
            log_rr[row, among([name]) | np.char.startswith(classes, name)] = np.log(ratio)
        if scenario.treated_share:
            role[row, among(outcome.treatments)] = Role.TREATMENT
        if scenario.symptom_share:
            role[row, among(outcome.symptom_drugs)] = Role.EARLY_SYMPTOM
    # Eras that events start are added once the events are drawn, so those drugs can have no effect.
    log_rr[:, role.any(axis=0)] = 0
    role[log_rr > 0], role[log_rr < 0] = Role.HARMFUL, Role.PROTECTIVE
    return Truth(scenario.outcomes, drugs, log_rr, rng.normal(scenario.bias, scenario.bias_sd, log_rr.shape), role)


def _random_effects(rng: Generator, scenario: Scenario, drug_class: Ints) -> Floats:
    parents, parent = np.unique([outcome.parent for outcome in scenario.outcomes], return_inverse=True)
    shape = len(parents), len(drug_class)
    shared = rng.normal(0, scenario.class_sd, shape)[:, drug_class] + rng.normal(0, scenario.pathology_sd, shape)
    shared += (rng.random(shape) < scenario.harmful_share) * rng.uniform(np.log(1.5), np.log(4), shape)
    effects: Floats = rng.normal(shared[parent], scenario.pair_sd)
    return effects
