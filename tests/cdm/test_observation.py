import pytest

from rxvigil.pipelines.cdm.quality import quality_table
from rxvigil.pipelines.cdm.settings import Cover
from rxvigil.pipelines.errors import DataError
from support.cdm import day, opened, rows_of, write_cdm

PLANS = """
    person | start | end | plan   | payer
    1      | 10    | 19  | PART D | Medicare
    1      | 20    | 29  | PART D | Medicare
    1      | 90    | 200 | Part D | Medicare
    1      | 0     | 200 | PART A | Medicare
    2      | 0     | 200 | PART A |
"""
TWO_PEOPLE = """
    person | start | end
    1      | 0     | 99
    2      | 0     | 99
"""


def test_periods_that_overlap_or_touch_are_merged_and_those_of_no_person_dropped(tmp_path):
    periods = """
        person | start | end
        1      | 0     | 100
        1      | 10    | 20
        1      | 101   | 150
        1      | 152   | 160
        2      | 0     | 100
        1      | 300   | 299
        1      | 400   |
        |        0     | 100
    """
    with opened(write_cdm(tmp_path, person="person | year\n1 | 1950", observation_period=periods)) as cdm:
        cdm.periods("periods")
        assert rows_of(cdm, "periods") == [(1, 0, 150), (1, 152, 160)]
        assert cdm.population_size() == 1
        assert {finding: count for (_, finding), count in cdm.quality.items()} == {
            "periods that overlap or touch another, merged": 2,
            "periods of no person, dropped": 1,
            "rows that end before they start, dropped": 1,
            "rows with a missing date, dropped": 1,
            "rows with no person id, dropped": 1,
        }


def test_observation_ends_at_the_earliest_death(tmp_path):
    periods = TWO_PEOPLE.rstrip() + "\n1 | 200 | 209"
    with opened(
        write_cdm(tmp_path, observation_period=periods, death="person | date\n1 | 60\n1 | 50\n2 | 99\n2 |")
    ) as cdm:
        cdm.periods("periods")
        assert rows_of(cdm, "periods") == [(1, 0, 50), (2, 0, 99)]
        assert cdm.quality["observation_period", "days after death, cut"] == 49 + 10
        assert cdm.quality["death", "rows with a missing date, dropped"] == 1


def test_days_are_summed_past_32_bits(tmp_path):
    periods = [{"person": person, "start": 0, "end": "3998-12-31"} for person in range(4000)]
    deaths = [{"person": person, "date": "2010-12-31"} for person in range(4000)]
    with opened(write_cdm(tmp_path, observation_period=periods, death=deaths)) as cdm:
        cdm.periods("periods")
        assert cdm.quality["observation_period", "days after death, cut"] == 4000 * 726_102 > 2**31


def test_cover_cuts_observation_to_the_chosen_plans(tmp_path):
    with opened(write_cdm(tmp_path, observation_period=TWO_PEOPLE, payer_plan_period=PLANS)) as cdm:
        cdm.periods("periods", cover=Cover(plans=["part d", "Part Z"]))
        assert rows_of(cdm, "periods") == [(1, 10, 29), (1, 90, 99)]
        assert cdm.quality["observation_period", "days without the chosen cover, cut"] == 170
        assert cdm.notes == ["The cover 'part z' matches no row of payer_plan_period."]
        cdm.periods("periods", cover=Cover(plans="PART A"))
        assert rows_of(cdm, "periods") == [(1, 0, 99), (2, 0, 99)]
        cdm.periods("periods", cover=Cover(plans="PART A", payers="medicare"))
        assert rows_of(cdm, "periods") == [(1, 0, 99)]
        with pytest.raises(DataError, match="No row of payer_plan_period"):
            cdm.periods("periods", cover=Cover(payers="Medicaid"))


def test_persons(tmp_path):
    person = """
        person | gender | year | month | day | race
        1      | 8507   | 1950 | 06    | 15  | 8527
        2      | 8532   | 1960 |       |     |
        2      | 8532   | 1960 |       |     |
        3      | 0      | 1970 | 2     | 30  |
        4      |        |      |       |     |
    """
    with opened(write_cdm(tmp_path, person=person)) as cdm:
        cdm.persons("persons")
        assert cdm.db.execute(
            "SELECT * REPLACE (birth_date::VARCHAR AS birth_date) FROM persons ORDER BY 1"
        ).fetchall() == [
            (1, "1950-06-15", "male", 8527),
            (2, "1960-01-01", "female", 0),
            (3, None, "unknown", 0),
            (4, None, "unknown", 0),
        ]
        assert cdm.quality["person", "persons with no usable birth date"] == 2
        assert cdm.quality["person", "rows that repeat a person, counted once"] == 1


def test_hospital_stays_are_inpatient_visits_merged_across_a_transfer(tmp_path):
    visits = """
        person | visit | concept | start | end
        1      | 1     | 9201    | 10    | 15
        1      | 2     | 8717    | 15    | 18
        1      | 3     | 262     | 19    |
        1      | 4     | 9202    | 30    | 31
    """
    with opened(write_cdm(tmp_path, observation_period=TWO_PEOPLE, visit_occurrence=visits)) as cdm:
        cdm.hospital_stays("stays")
        assert rows_of(cdm, "stays") == [(1, 10, 18), (1, 19, 19)]


def test_events_outside_observation_are_dropped_and_counted(tmp_path):
    with opened(write_cdm(tmp_path, observation_period=TWO_PEOPLE)) as cdm:
        cdm.periods("periods")
        cdm.db.execute("""CREATE TABLE events AS
            SELECT 1 AS person_id, DATE '2010-01-01' + unnest([-1, 0, 99, 100]) AS start_date""")
        cdm.keep_observed("events", "periods", "bleeds")
        assert rows_of(cdm, "events") == [(1, 0), (1, 99)]
        assert cdm.quality["bleeds", "rows that start outside observation, dropped"] == 2
        cdm.db.execute("UPDATE events SET start_date = DATE '2000-01-01'")
        cdm.keep_observed("events", "periods", "bleeds", Cover())
        assert cdm.quality["bleeds", "rows that start outside observation or the chosen cover, dropped"] == 2


def test_the_counts_of_shards_add_up_to_those_of_the_whole(tmp_path):
    periods = [{"person": person, "start": start, "end": 50} for person in (1, 2, 3) for start in (0, 9, 60)]
    folder = write_cdm(tmp_path, observation_period=periods, death="person | date\n1 | 40\n3 | 45")

    def counts(*people):
        with opened(folder) as cdm:
            cdm.db.execute("CREATE TABLE people AS SELECT unnest(?) AS person_id", [people])
            cdm.periods("periods", "people")
            return cdm.quality

    table = quality_table({"main": [counts(1), counts(2, 3)]})
    assert table == quality_table({"main": [counts(1, 2, 3)]})
    assert table.rows["count"].to_pylist() == [15, 3, 2, 3]


@pytest.mark.parametrize("open_end", ["2099-12-31", "2999-12-31", "9999-12-31"])
def test_an_open_end_is_cut_at_the_last_date_in_the_data(tmp_path, open_end):
    periods = f"person | start | end\n1 | 0 | {open_end}\n2 | 0 | 300\n3 | 10 | {open_end}"
    eras = "person | concept | start | end\n2 | 1 | 350 | 900"
    write_cdm(tmp_path, observation_period=periods, drug_era=eras, death="person | date\n3 | 400")
    with opened(tmp_path) as cdm:
        cdm.periods("periods")
        assert rows_of(cdm, "periods") == [(1, 0, 400), (2, 0, 300), (3, 10, 400)]
        assert cdm.quality == {("observation_period", "periods with an open end such as 2099-12-31, cut"): 2}
        assert cdm.end_of_data() == day(400)


def test_data_that_really_reach_2099_keep_their_ends(tmp_path):
    write_cdm(
        tmp_path, observation_period="person | start | end\n1 | 2098-01-01 | 2099-12-31\n2 | 2099-01-02 | 2101-05-05"
    )
    with opened(tmp_path) as cdm:
        cdm.periods("periods")
        assert not cdm.quality


def test_a_stray_late_period_does_not_move_the_end_of_the_data(tmp_path):
    ends = [*range(100, 300), *[365] * 50, 366]
    write_cdm(tmp_path, observation_period=[{"person": n, "start": 0, "end": end} for n, end in enumerate(ends)])
    with opened(tmp_path) as cdm:
        assert cdm.end_of_data() == day(365)
