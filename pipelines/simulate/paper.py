"""The synthetic study of Shaddox et al.: three conditions of unequal prevalence, and two dangerous drugs among ten.

The paper leaves an era's length and the unit of time open. Here eras last 90 to 365 days and rates are per year.
Effects act from an era's first day, and a patient's events may fall on consecutive days, so analyse the database with
`drug_window: [start, end]` and `episode_gap_days: 0`.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rxvigil.pipelines.simulate.eras import Eras
from rxvigil.pipelines.simulate.formulary import Drug
from rxvigil.pipelines.simulate.population import FIRST_DAY, YEAR
from rxvigil.pipelines.simulate.records import write_observation
from rxvigil.pipelines.simulate.scenario import Outcome
from rxvigil.pipelines.simulate.truth import Role, Truth
from rxvigil.pipelines.simulate.writer import OUTPATIENT_DIAGNOSIS, day, write_persons, write_table
from rxvigil.sccs_core.arrays import Flags, Floats, Ints

_CONDITIONS = [Outcome(f"Condition {i}", cases, parent="Any condition") for i, cases in enumerate((20, 1000, 10), 1)]
_DRUGS = [Drug(f"drug {number}", "Z00AA", "Study drugs", 0) for number in range(1, 11)]
_LOG_RR = np.outer([0.5, 1, 2], np.arange(len(_DRUGS)) < 2)


class _Patient(NamedTuple):
    edges: Ints
    """The first day of each constant era, and the day after the last."""
    taken: Flags
    """Eras × drugs."""
    events: Ints


def simulate(folder: Path, *, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    condition = np.repeat(np.arange(len(_CONDITIONS)), [each.cases for each in _CONDITIONS])
    patients = [_patient(rng, log_rr) for log_rr in _LOG_RR[condition]]
    role = np.where(_LOG_RR > 0, Role.HARMFUL, Role.HARMLESS)
    outcome_ids, drug_ids = Truth(_CONDITIONS, _DRUGS, _LOG_RR, np.zeros_like(_LOG_RR), role).write(folder)

    size = len(patients)
    write_persons(folder, np.full(size, day("1950-01-01")), np.arange(size) % 2 == 0)
    write_observation(folder, np.full(size, FIRST_DAY), np.array([patient.edges[-1] - 1 for patient in patients]))
    Eras.joined(*(_eras(person, patient) for person, patient in enumerate(patients))).merged().write(folder, drug_ids)
    person = np.repeat(np.arange(size), [len(patient.events) for patient in patients])
    write_table(
        folder,
        "condition_occurrence",
        person_id=person + 1,
        condition_concept_id=outcome_ids[condition[person]],
        condition_start_date=np.concatenate([patient.events for patient in patients]),
        condition_type_concept_id=OUTPATIENT_DIAGNOSIS,
    )


def _patient(rng: Generator, log_rr: Floats) -> _Patient:
    """Draw people until one has the condition."""
    while True:
        days = rng.integers(90, 366, rng.integers(1, 11))
        ranks = rng.random((len(days), len(log_rr))).argsort(axis=1)
        taken = ranks < rng.integers(1, 11, (len(days), 1))
        counts = rng.poisson(np.exp(rng.normal(-1, 0.5) + taken @ log_rr) * days / YEAR)
        if counts.any():
            break
    edges = FIRST_DAY + np.append(0, np.cumsum(days))
    # Two records on one day would be read as one event, so each takes a day of its own.
    events = [first + rng.permutation(n)[:count] for first, n, count in zip(edges[:-1], days, counts, strict=True)]
    return _Patient(edges, taken, np.concatenate(events))


def _eras(person: int, patient: _Patient) -> Eras:
    era, drug = np.nonzero(patient.taken)
    return Eras(np.full_like(drug, person), drug, patient.edges[era], patient.edges[era + 1] - 1)
