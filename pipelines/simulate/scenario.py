"""What a simulated claims database holds. The defaults are the demo's."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Outcome:
    name: str
    cases: int
    """People who have it. The count is exact, except for those who die of another outcome first."""
    ratios: Mapping[str, float] = field(default_factory=dict)
    """True rate ratios, by ingredient or by the start of an ATC code. They replace random effects."""
    treatments: tuple[str, ...] = ()
    """Ingredients started on the day of the event or soon after. They have no effect on any outcome."""
    symptom_drugs: tuple[str, ...] = ()
    """Ingredients started for early symptoms, the likelier the nearer the event's day. They have no effect either."""
    fatality: float = 0.0
    """The share of events that end in death, within days."""
    parent: str = "Hemorrhage"
    """The concept above it. Outcomes with one parent share their random drug and class effects."""
    codes: tuple[str, ...] = ()
    """ICD-9 source codes; one is made up if none is given."""
    concept_id: int = 0
    """Made up if zero."""


_ANTIPLATELETS, _NSAIDS, _SSRIS, _STEROIDS = "B01AC", "M01AE", "N06AB", "H02AB"
_ON_ANY_BLEEDING = {_ANTIPLATELETS: 2.2, _NSAIDS: 2.5, _SSRIS: 1.8, _STEROIDS: 2.0, "C07AB": 0.6, "C09AA": 0.7}
"""Whole ATC classes. The last two, beta blockers and ACE inhibitors, protect."""
GASTROINTESTINAL = Outcome(
    "Gastrointestinal hemorrhage",
    cases=4000,
    ratios={"warfarin": 1.6, "dabigatran": 2.8, **_ON_ANY_BLEEDING},
    treatments=("pantoprazole", "octreotide"),
    symptom_drugs=("famotidine", "ondansetron"),
    fatality=0.005,
    codes=("578.0", "578.1", "578.9"),
    concept_id=192671,
)
INTRACRANIAL = Outcome(
    "Intracranial hemorrhage",
    cases=900,
    ratios={"warfarin": 3.2, "dabigatran": 1.3, **_ON_ANY_BLEEDING},
    treatments=("levetiracetam", "nimodipine"),
    symptom_drugs=("sumatriptan",),
    fatality=0.25,
    codes=("430", "431", "432.1"),
    concept_id=439847,
)
NEGATIVE_CONTROLS = (
    *("levothyroxine", "loratadine", "cetirizine", "fexofenadine", "latanoprost", "travoprost", "tamsulosin"),
    *("finasteride", "montelukast", "oxybutynin", "tolterodine", "acyclovir", "clotrimazole", "albuterol", "zolpidem"),
)


@dataclass(frozen=True)
class Scenario:
    outcomes: tuple[Outcome, ...] = (GASTROINTESTINAL, INTRACRANIAL)
    persons: int = 50_000
    drugs: int = 125
    """Those named here come first and are the commonest; past the formulary they are `drug 126` and so on."""
    negative_controls: tuple[str, ...] = NEGATIVE_CONTROLS
    """Ingredients whose true ratio is 1 whatever the random effects."""

    # Random parts of the true log ratios, which add up.
    class_sd: float = 0.0
    """Shared by the ingredients of a level-4 ATC class. At zero the classes mean nothing."""
    pathology_sd: float = 0.0
    """A drug's own, shared by the outcomes under a parent."""
    pair_sd: float = 0.0
    """A drug's own on one outcome."""
    harmful_share: float = 0.0
    """The share of drugs that multiply the rates of a parent's outcomes by 1.5 to 4."""

    # The traps of real claims.
    treated_share: float = 0.15
    """The share of events that start each of their outcome's `treatments`."""
    treatment_delays: tuple[float, ...] = (0.6, 0.2, 0.1, 0.1)
    """The shares of treatments that start on the day of the event, a day later, and so on."""
    symptom_share: float = 0.08
    """The share of events that start each of their outcome's `symptom_drugs`."""
    symptom_lead_days: int = 0
    """The least time from such a start to the event."""
    fatal_events: bool = True
    repeat_diagnoses: bool = True
    """Follow-up visits repeat the diagnosis within three weeks."""
    hospital_stays: bool = False
    """Stays in which events are commoner and drugs are taken but not seen."""
    cover_gaps: bool = False
    """Months with plan `medical`, not `medical and pharmacy`, in which drugs are taken but not seen."""

    # Confounding: each log ratio acts on the rate of events and of drug starts alike.
    age_effect: float = 0.0
    """Per year of age at 70; the slope grows from nothing at 40."""
    season_effect: float = 0.0
    """Midwinter against the year's average."""
    calendar_effect: float = 0.0
    """The last years against the middle, and the middle against the first."""
    bias: float = 0.0
    """The mean log ratio by which any drug's eras mark a time of higher risk, apart from its true effect."""
    bias_sd: float = 0.0


DEMO = Scenario()
CLEAN = Scenario(treated_share=0, symptom_share=0, fatal_events=False, repeat_diagnoses=False)
"""The demo with every assumption of the case series true: the start for switching on one thing at a time."""


def outcome_groups(outcomes: int, cases: int, per_parent: int = 10) -> tuple[Outcome, ...]:
    """`Outcome 1` and so on, under `Disorder 1` and so on, for a screen of many outcomes."""
    return tuple(Outcome(f"Outcome {i + 1}", cases, parent=f"Disorder {i // per_parent + 1}") for i in range(outcomes))
