"""Simulated claims of people who start celecoxib or an older NSAID, confounded by illnesses that no one code shows.

Celecoxib halves the 60-day risk of a gastrointestinal complication and does nothing to the negative controls.
"""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rxvigil.pipelines.simulate import writer
from rxvigil.pipelines.simulate.writer import Kind, Vocabulary
from rxvigil.sccs_core.arrays import Flags, Floats, Ints

TRUE_RATIO = 0.5
FIRST_DAY, CHANGE_DAY, LAST_DAY = (writer.day(date) for date in ("2003-07-01", "2004-10-01", "2005-12-31"))


class Illness(NamedTuple):
    """Recorded under any of 100 codes below its ICD-9 category, and treated with any of a class of drugs."""

    name: str
    category: str
    atc: str
    drug: str
    prevalence: float
    channelling: float
    """Its log odds ratio for getting celecoxib."""
    harm: float
    """Its log risk ratio for the complication."""


ILLNESSES = (
    Illness("Oesophageal disease", "530", "A02BC", "omeprazole", 0.14, 0.9, 0.9),
    Illness("Dyspepsia", "536", "A03FA", "metoclopramide", 0.10, 0.8, 0.8),
    Illness("Arrhythmia", "427", "B01AA", "warfarin", 0.06, 1.1, 0.9),
    Illness("Coronary artery disease", "414", "B01AC", "clopidogrel", 0.08, 0.5, 0.6),
    Illness("Heart failure", "428", "C03CA", "furosemide", 0.04, 0.4, 0.6),
    Illness("Anaemia", "285", "B03AA", "ferrous sulfate", 0.08, 0.7, 0.8),
    Illness("Inflammatory bowel disease", "555", "A07EC", "mesalamine", 0.03, 0.6, 0.6),
    Illness("Asthma", "493", "H02AB", "prednisone", 0.10, 0.5, 0.5),
    Illness("Depression", "296", "N06AB", "sertraline", 0.12, 0.4, 0.5),
    Illness("Hypertension", "401", "C09AA", "lisinopril", 0.25, 0.2, 0.1),
    Illness("Diabetes", "250", "A10BA", "metformin", 0.12, 0.1, 0.3),
    Illness("Back disorder", "724", "M03BX", "baclofen", 0.25, 0.4, 0.0),
    Illness("Sinusitis", "473", "J01CA", "amoxicillin", 0.25, 0.0, 0.0),
    Illness("Dermatitis", "692", "D07AC", "betamethasone", 0.20, 0.0, 0.0),
    Illness("Migraine", "346", "N02CC", "sumatriptan", 0.12, -0.3, 0.0),
)
NEGATIVE_CONTROLS = {
    "703.0": "Ingrowing nail", "380.4": "Impacted ear wax", "078.10": "Viral warts", "373.2": "Chalazion",
    "706.2": "Sebaceous cyst", "727.43": "Ganglion", "550.90": "Inguinal hernia", "367.4": "Presbyopia",
    "470": "Deviated nasal septum", "110.1": "Nail fungus", "735.0": "Bunion", "603.9": "Hydrocele",
}  # fmt: skip
NSAIDS = {"celecoxib": 1118084, "ibuprofen": 1177480, "diclofenac": 1124300, "naproxen": 1115008}
ARTHRITIS = {"715.90": "Osteoarthritis", "714.0": "Rheumatoid arthritis", "721.3": "Spondylosis"}
COMPLICATIONS = {"531.40": "Bleeding gastric ulcer", "532.00": "Bleeding duodenal ulcer", "578.0": "Haematemesis"}
FORMS, DRUGS_IN_CLASS, SERVICES = 100, 12, 150


@dataclass
class _Claims:
    """The rows of one clinical table, and the codes that they point to."""

    codes: list[str] = field(default_factory=list)
    concepts: list[int] = field(default_factory=list)
    parts: list[tuple[Ints, Ints, Ints]] = field(default_factory=list)

    def define(self, concepts: dict[str, int]) -> Ints:
        self.codes += concepts
        self.concepts += concepts.values()
        return np.arange(len(self.codes) - len(concepts), len(self.codes))

    def columns(self, domain: str, date: str) -> dict[str, object]:
        person, day, code = map(np.concatenate, zip(*self.parts, strict=True))
        columns = {"person_id": person + 1, f"{domain}_concept_id": np.array(self.concepts)[code], date: day}
        return {**columns, f"{domain}_source_value": writer.labels(self.codes, code)}


class _Simulation:
    def __init__(self, persons: int, seed: int, recording: float) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.index = rng.integers(FIRST_DAY, LAST_DAY + 1, persons)
        self.age = rng.triangular(16, 56, 70, persons)
        self.ill = rng.random((persons, len(ILLNESSES))) < [illness.prevalence for illness in ILLNESSES]
        self.frail = rng.random(persons) < 0.5
        self.visiting = recording * rng.lognormal(-0.1, 0.45, persons)
        self.vocabulary = Vocabulary()
        self.diagnoses, self.procedures, self.fills = _Claims(), _Claims(), _Claims()

    def chance(self, probability: float | Floats) -> Flags:
        return self.rng.random(len(self.index)) < probability

    def conditions(self, names: dict[str, str]) -> Ints:
        return self.diagnoses.define(
            {code: self.vocabulary.add(name, Kind.CONDITION, code=code) for code, name in names.items()}
        )

    def drugs(self, ingredients: dict[str, int], atc: int) -> Ints:
        products = {}
        for name, concept_id in ingredients.items():
            ingredient = self.vocabulary.add(name, Kind.INGREDIENT, concept_id=concept_id, parents=[atc])
            products[name] = self.vocabulary.add(f"{name} oral tablet", Kind.PRODUCT, parents=[ingredient])
        return self.fills.define(products)

    def once(self, claims: _Claims, who: Flags, codes: Ints, first: int, last: int) -> None:
        person = np.flatnonzero(who)
        day = self.index[person] + self.rng.integers(first, last + 1, len(person))
        claims.parts.append((person, day, self.rng.choice(codes, len(person))))

    def routinely(self, claims: _Claims, rate: Floats, codes: Ints) -> None:
        """A few of the codes each, the early ones more often, and some of them again and again."""
        person = np.repeat(np.arange(len(rate)), self.rng.poisson(rate * self.visiting))
        code = codes[(len(codes) * self.rng.random(len(person)) ** 2).astype(int)]
        times = 1 + self.rng.poisson(0.7, len(person))
        person, code = np.repeat(person, times), np.repeat(code, times)
        claims.parts.append((person, self.index[person] + self.rng.integers(-200, 10, len(person)), code))

    def record_illnesses(self) -> None:
        for illness, ill in zip(ILLNESSES, self.ill.T, strict=True):
            forms = {f"{illness.category}.{n:02}": f"{illness.name}, form {n + 1}" for n in range(FORMS)}
            self.routinely(self.diagnoses, np.where(ill, 2.5, 0.01), self.conditions(forms))
            names = [illness.drug, *(f"{illness.drug} analogue {n}" for n in range(1, DRUGS_IN_CLASS))]
            drugs = self.drugs(dict.fromkeys(names, 0), self.vocabulary.atc(illness.atc, f"{illness.drug} class"))
            self.routinely(self.fills, np.where(ill, 1.2, 0.01), drugs)
        services = {str(99000 + n): f"Routine service {n + 1}" for n in range(SERVICES)}
        concepts = {code: self.vocabulary.add(name, Kind.PROCEDURE, code=code) for code, name in services.items()}
        self.routinely(self.procedures, 2 + 0.3 * self.ill.sum(axis=1), self.procedures.define(concepts))
        self.once(self.diagnoses, self.chance(0.95), self.conditions(ARTHRITIS), -180, -1)

    def prescribe(self, channelling: tuple[float, float], hidden_bias: float) -> Flags:
        leaning = self.ill @ [illness.channelling for illness in ILLNESSES] - 0.6 + 0.02 * (self.age - 47)
        log_odds = -0.5 + np.where(self.index < CHANGE_DAY, *channelling) * leaning + hidden_bias * (self.frail - 0.5)
        treated = self.chance(1 / (1 + np.exp(-log_odds)))
        nsaids = self.drugs(NSAIDS, self.vocabulary.atc("M01A", "NSAIDs"))
        self.once(self.fills, treated, nsaids[:1], 0, 0)
        self.once(self.fills, ~treated, nsaids[1:3], 0, 0)
        self.once(self.fills, self.chance(0.03), nsaids[3:], -180, -1)
        return treated

    def record_outcomes(self, treated: Flags, risk: float, hidden_bias: float) -> None:
        harms = np.array([illness.harm for illness in ILLNESSES])

        def untreated_risk(harm: Floats) -> Floats:
            relative = np.exp(self.ill @ harm + 0.015 * self.age + hidden_bias * self.frail)
            return np.asarray(np.minimum(risk * relative / relative.mean(), 1))

        complications = self.conditions(COMPLICATIONS)
        self.once(self.diagnoses, self.chance(0.015), complications, -180, -1)
        cases = self.chance(untreated_risk(harms) * np.where(treated, TRUE_RATIO, 1))
        self.once(self.diagnoses, cases, complications, 1, 60)
        for control in self.conditions(NEGATIVE_CONTROLS):
            cases = self.chance(untreated_risk(harms * self.rng.random(len(harms))))
            self.once(self.diagnoses, cases, np.array([control]), 1, 60)

    def write(self, folder: Path) -> None:
        persons = len(self.index)
        writer.write_persons(folder, self.index - (365.25 * self.age).astype(int), self.chance(0.6))
        writer.write_table(
            folder,
            "observation_period",
            person_id=np.arange(1, persons + 1),
            observation_period_start_date=self.index - self.rng.integers(140, 1500, persons),
            observation_period_end_date=self.index + self.rng.integers(40, 900, persons),
        )
        for table, claims, domain, date, types in (
            ("condition_occurrence", self.diagnoses, "condition", "condition_start_date", (38000183, 38000230)),
            ("procedure_occurrence", self.procedures, "procedure", "procedure_date", (38000250, 38000269)),
        ):
            in_hospital = self.rng.random(sum(len(person) for person, _, _ in claims.parts)) < 0.08
            setting = {f"{domain}_type_concept_id": np.where(in_hospital, *types)}
            writer.write_table(folder, table, **claims.columns(domain, date), **setting)
        fills = self.fills.columns("drug", "drug_exposure_start_date")
        writer.write_table(folder, "drug_exposure", **fills, days_supply=30)
        self.vocabulary.write(folder)


def _write_groups(path: Path) -> None:
    """The simulated diagnoses in the layout of AHRQ's multi-level CCS file: body system, illness, ten forms."""
    systems = sorted({illness.category[0] for illness in ILLNESSES})
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["ICD-9-CM CODE", *(f"CCS LVL {n}{label}" for n in range(1, 5) for label in ("", " LABEL"))])
        for number, illness in enumerate(ILLNESSES, 1):
            system = systems.index(illness.category[0]) + 1
            for n in range(FORMS):
                levels = [system, f"Diseases coded {illness.category[0]}00 to {illness.category[0]}99"]
                levels += [f"{system}.{number}", illness.name]
                levels += [f"{system}.{number}.{n // 10 + 1}", f"{illness.name}, group {n // 10 + 1}", " ", " "]
                rows.writerow([f"{illness.category}{n:02}", *levels])


def simulate(
    folder: Path,
    *,
    persons: int = 30_000,
    seed: int = 1,
    risk: float = 0.03,
    channelling: tuple[float, float] = (1.4, 1.4),
    recording: float = 1.0,
    hidden_bias: float = 0.0,
) -> None:
    """Write a CDM v4 of initiators, and `ccs.csv` to group its diagnoses.

    `risk` is the mean 60-day risk of each outcome without celecoxib. `channelling` scales how far illness steers
    people to celecoxib, before 1 October 2004 and from then on. `recording` scales how many claims an illness leaves.
    `hidden_bias` is the log ratio, for celecoxib and for every outcome, of a frailty that leaves none.
    """
    simulation = _Simulation(persons, seed, recording)
    simulation.record_illnesses()
    simulation.record_outcomes(simulation.prescribe(channelling, hidden_bias), risk, hidden_bias)
    simulation.write(folder)
    _write_groups(folder / "ccs.csv")
