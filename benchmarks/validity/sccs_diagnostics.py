"""Does each diagnostic fail on data that break its assumption, and pass on clean data?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.validity.sccs_trials import Row, Target, report, trials
from rxvigil.pipelines.simulate.scenario import CLEAN, NEGATIVE_CONTROLS, Outcome, Scenario

STUDY = {
    "first_event_only": True,
    "exposures": {"first_week": {"concepts": ["pantoprazole"], "window": ["start+1", "start+7"]}},
    "negative_controls": {"drugs": {"concepts": NEGATIVE_CONTROLS}},
    "prior": {"variance": 1},
    "bootstrap": {"replicates": 0},
    "signals": False,
}
_BLEED = Outcome("Bleed", 1500, {"warfarin": 2}, treatments=("pantoprazole",), fatality=0.25)
SOUND = replace(CLEAN, outcomes=(_BLEED,), persons=20_000, drugs=20)
BROKEN = {
    "pre_exposure": replace(SOUND, treated_share=0.15),
    "end_of_observation": replace(SOUND, fatal_events=True),
    "time_stability": replace(SOUND, season_effect=0.5),
    "rare_outcome": replace(SOUND, persons=10_000),
    "power": replace(SOUND, outcomes=(replace(_BLEED, cases=30),), persons=1000),
    "systematic_error": replace(SOUND, bias=0.4, bias_sd=0.1),
}


def verdicts(scenario: Scenario, seeds: int, keys: Row | None = None) -> Counter[tuple[str, str]]:
    """The number of seeds at which each diagnostic gave each verdict."""
    return Counter(
        (row["diagnostic"], row["verdict"])
        for trial in trials(scenario, seeds)
        for row in trial.run(STUDY, keys or {}).table("diagnostics")
    )


def _figures(seeds: int) -> Iterator[tuple]:
    sound = verdicts(SOUND, seeds)
    for name, scenario in BROKEN.items():
        yield f"{name} passes on clean data", sound[name, "pass"] / seeds, Target(0.9)
        yield f"{name} fails where it is broken", verdicts(scenario, seeds)[name, "fail"] / seeds, Target(0.9)
    adjusted = verdicts(BROKEN["time_stability"], seeds, {"season": "spline"})
    yield "time_stability passes there with season: spline", adjusted["time_stability", "pass"] / seeds, Target(0.9)


def main() -> None:
    report("Diagnostics: the share of 20 seeds", _figures(20))
