"""Phrases that both reports use."""

from collections.abc import Iterable, Sequence, Sized

from rxvigil.pipelines.cdm.code_set import CodeSet
from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.report.rows import Row, interval
from rxvigil.pipelines.results.text import BLANK, count, ratio, ratio_with_interval


def listed(names: Iterable[object], conjunction: str = "and", most: int = 5) -> str:
    """Such as `a, b and c`, or `a, b and 12 more`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def events_among(row: Row, people: str) -> str:
    """Such as `<5 events in 1,200 patients`."""
    events, size = (count(row, name).replace(BLANK, "a hidden number of") for name in ("events", people))
    return f"{events} events in {size} {people}"


def cut_short(shown: Sized, most: int, source: str) -> str:
    """For the caption of a figure that holds as much as it may."""
    return f" There is room for {most} such; `{source}.csv` has any more." * (len(shown) >= most)


def place(row: Row, *columns: str) -> str:
    return ", ".join(row[name] for name in columns if row[name] not in (MAIN, None))


def spaced(name: str) -> str:
    """One of the product's own names, such as `mostly_prior`, as words."""
    return name.replace("_", " ")


def estimate(row: Row, prefix: str = "") -> str:
    return ratio_with_interval(*interval(row, prefix))


def direction(row: Row, prefix: str = "") -> str | None:
    """`more` or `less` where the interval leaves out 1."""
    _, lower, upper = interval(row, prefix)
    return "more" if lower is not None and lower > 1 else "less" if upper is not None and upper < 1 else None


def ruled_out(row: Row, prefix: str = "") -> str:
    """Said where no difference is clear, since that is easily taken for no risk."""
    if direction(row, prefix):
        return ""
    _, lower, upper = interval(row, prefix)
    bounds = (("below", lower), ("above", upper))
    sides = [f"{side} {ratio(bound)}" for side, bound in bounds if bound and bound < float("inf")]
    return f"Barring bias, the data speak against ratios {' or '.join(sides)}." if sides else "No ratio is ruled out."


def lost_in_calibration(row: Row, prefix: str = "") -> list[str]:
    """A caution, where a difference is no more than the negative controls show."""
    if row.get("calibrated_rr") is None or direction(row, prefix) in (None, direction(row, "calibrated_")):
        return []
    return [f"Calibrated on the negative controls it is {estimate(row, 'calibrated_')}, so bias could explain it."]


def definition(code_sets: Sequence[CodeSet]) -> str:
    """Such as `the concept warfarin with descendants, or source codes 531* and 578.0 (inpatient)`."""
    return listed(map(_definition, code_sets), "or")


def _definition(chosen: CodeSet) -> str:
    if chosen.cohort is not None:
        return f"cohort {chosen.cohort} of the cohort table"
    ways = [f"{listed(chosen.concepts, 'or', 8)} with descendant concepts"] * bool(chosen.concepts)
    ways += [f"{chosen.domain or 'source'} code {listed(chosen.codes, 'or', 8)}"] * bool(chosen.codes)
    return " or ".join(ways) + (f" in {listed(chosen.settings, 'or')} care" if chosen.settings else "")
