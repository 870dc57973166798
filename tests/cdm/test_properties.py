"""The SQL against day-by-day statements of its rules."""

from itertools import groupby
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from rxvigil.pipelines.cdm.settings import Cover
from support.cdm import opened, rows_of, write_cdm

QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)
PEOPLE = range(1, 4)
person = st.sampled_from(PEOPLE)
spans = st.lists(st.tuples(person, st.integers(0, 30), st.integers(-1, 12)), min_size=5, max_size=25)
fills = st.tuples(
    person,
    st.sampled_from([1, 11, 12, 30]),
    st.integers(0, 150),
    st.none() | st.integers(-1, 20),
    st.none() | st.integers(-1, 20),
)
INGREDIENTS = {1: [1], 11: [1], 12: [1, 2], 30: [30]}


def runs(days):
    """The first and last day of each unbroken run."""
    groups = (list(run) for _, run in groupby(enumerate(sorted(days)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in groups]


def as_rows(spans):
    return [{"person": who, "start": start, "end": start + length} for who, start, length in spans]


def days_of(who, spans):
    return {day for whose, start, length in spans if whose == who for day in range(start, start + length + 1)}


@QUICK
@given(spans, spans, st.dictionaries(person, st.integers(0, 45)))
def test_a_day_is_observed_if_it_is_in_a_period_and_covered_and_not_after_death(periods, plans, deaths):
    tables = {
        "observation_period": as_rows(periods),
        "payer_plan_period": as_rows(plans),
        "death": [{"person": who, "date": day} for who, day in deaths.items()],
    }
    with TemporaryDirectory() as folder, opened(write_cdm(folder, **tables)) as cdm:
        cdm.periods("covered", cover=Cover())
        alive = {who: {day for day in days_of(who, periods) if day <= deaths.get(who, day)} for who in PEOPLE}
        covered = {who: alive[who] & days_of(who, plans) for who in PEOPLE}
        assert rows_of(cdm, "covered") == [(who, *run) for who in PEOPLE for run in runs(covered[who])]
        assert cdm.quality["observation_period", "days after death, cut"] == sum(
            len(days_of(who, periods) - alive[who]) for who in PEOPLE
        )
        assert cdm.quality["observation_period", "days without the chosen cover, cut"] == sum(
            len(alive[who] - covered[who]) for who in PEOPLE
        )


@QUICK
@given(fills=st.lists(fills, min_size=10, max_size=50))
def test_an_era_is_a_run_of_exposed_days_with_gaps_of_under_30(vocabulary, fills):
    exposed = {}
    for who, product, start, length, supply in fills:
        if (length or 0) >= 0 and (supply or 0) >= 0:
            days = supply if (supply or 0) > 1 and not length else (length or 0) + 1
            for drug in INGREDIENTS[product]:
                exposed.setdefault((who, drug), set()).update(range(start, start + days))
    expected = [
        (*key, first, last - 29)
        for key, days in sorted(exposed.items())
        for first, last in runs({day + later for day in days for later in range(30)})
    ]
    rows = [
        {
            "person": who,
            "concept": product,
            "start": start,
            "end": None if length is None else start + length,
            "supply": supply,
        }
        for who, product, start, length, supply in fills
    ]
    with TemporaryDirectory() as folder, opened(write_cdm(folder, drug_exposure=rows, **vocabulary)) as cdm:
        cdm.drug_eras("eras")
        assert rows_of(cdm, "eras") == expected
