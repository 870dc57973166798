"""The study that the hd-PS benchmarks run on make_initiators.py's databases."""

from pathlib import Path
from typing import Any

ULCER_OR_BLEED = {"codes": ["531*", "532*", "533*", "534*", "535*", "578.0"]}


def initiators_study(cdm: Path, **keys: Any) -> dict[str, Any]:
    return {
        "design": "hdps",
        "cdm": cdm,
        "treatment": {"concepts": ["celecoxib"]},
        "comparator": {"concepts": ["ibuprofen", "diclofenac"]},
        "outcome": ULCER_OR_BLEED,
        "cohort": {
            "age": [18, 65],
            "washout": {"concepts": ["naproxen"]},
            "require": {"arthritis": {"codes": ["714*", "715*", "721*"]}},
            "exclude": {"ulcer or bleed": ULCER_OR_BLEED},
        },
        **keys,
    }
