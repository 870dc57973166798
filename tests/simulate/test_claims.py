"""The simulator is judged from its files, by a one-term case series that shares no code with the product's."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest
from scipy import optimize

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.simulate import claims, paper
from rxvigil.pipelines.simulate.scenario import CLEAN, DEMO, Outcome, outcome_groups

GI, ICH = "Gastrointestinal hemorrhage", "Intracranial hemorrhage"
ONE_DRUG = replace(
    CLEAN,
    outcomes=(Outcome("Bleed", 8000, {"warfarin": 2}, fatality=0.6),),
    persons=16_000,
    drugs=1,
    negative_controls=(),
)
TEN_DRUGS = replace(ONE_DRUG, drugs=10)


class Database:
    def __init__(self, folder):
        self.db = duckdb.connect(config={"threads": 1})
        for file in folder.glob("*.parquet"):
            self.db.read_parquet(str(file)).create(file.stem)
        self.db.execute("""
            CREATE VIEW observed AS SELECT person_id, observation_period_start_date a, observation_period_end_date b
            FROM observation_period;
            CREATE VIEW era AS SELECT person_id, concept_name drug, drug_era_start_date a, drug_era_end_date b
            FROM drug_era JOIN concept ON concept_id = drug_concept_id;
            CREATE VIEW event AS SELECT person_id, concept_name outcome, condition_start_date d
            FROM condition_occurrence JOIN concept ON concept_id = condition_concept_id
            QUALIFY condition_type_concept_id = min(condition_type_concept_id) OVER ()""")

    def rows(self, query):
        return self.db.execute(query).fetchall()

    def one(self, query):
        return self.rows(query)[0][0]

    def ratio(self, outcome, drug, window="a + 1, b", time="observed"):
        return self.ratio_in(outcome, f"SELECT person_id, {window} FROM era WHERE drug = '{drug}'", time)

    def ratio_in(self, outcome, windows, time="observed"):
        days, events, exposed_days, hits = np.array(
            self.rows(f"""
                WITH t AS (SELECT row_number() OVER (ORDER BY person_id, a) id, * FROM {time}),
                w AS (SELECT id, greatest(t.a, x.a) a, least(t.b, x.b) b
                    FROM t JOIN ({windows}) x(p, a, b) ON p = person_id),
                e AS (SELECT id, d FROM t JOIN event USING (person_id)
                    WHERE outcome = '{outcome}' AND d BETWEEN a AND b)
                SELECT b - a + 1, (SELECT count(*) FROM e WHERE id = t.id),
                    (SELECT coalesce(sum(greatest(b - a + 1, 0)), 0) FROM w WHERE id = t.id),
                    (SELECT count(*) FROM e JOIN w USING (id) WHERE id = t.id AND d BETWEEN w.a AND w.b)
                FROM t WHERE id IN (SELECT id FROM e)""")
        ).T

        def loss(b):
            return events @ np.log(days + exposed_days * np.expm1(b)) - b * hits.sum()

        return np.exp(optimize.minimize_scalar(loss, bounds=(-6, 8), method="bounded").x)


@pytest.fixture
def simulated(tmp_path):
    def make(scenario, **changes):
        claims.simulate(tmp_path, replace(scenario, **changes))
        return Database(tmp_path)

    return make


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    claims.simulate(folder)
    return Database(folder)


def test_the_demo_has_dabigatran_worse_for_the_gut_and_warfarin_for_the_brain(demo):
    assert demo.ratio(GI, "dabigatran") > 1.2 * demo.ratio(GI, "warfarin") > 1.6
    assert demo.ratio(ICH, "warfarin") > 1.5 * demo.ratio(ICH, "dabigatran")


def test_the_probes_see_the_demos_traps_and_not_its_harmful_drugs(demo):
    for outcome, drug, role in demo.rows(
        "SELECT outcome, drug, role FROM truth WHERE role IN ('treatment', 'early_symptom')"
    ):
        assert demo.ratio(outcome, drug, "a, a") > 10
        assert demo.ratio(outcome, drug, "a - 30, a - 1" if role == "treatment" else "a + 1, b") > 3
    assert demo.ratio(GI, "warfarin", "a - 30, a - 1") == pytest.approx(1, abs=0.4)


def test_only_the_demos_intracranial_bleeds_end_observation(demo):
    last_month = "SELECT person_id, b - 29, b FROM observed"
    assert demo.ratio_in(ICH, last_month) > 4
    assert demo.ratio_in(GI, last_month) < 1.6


def test_eras_act_from_their_second_day_to_their_last(simulated):
    cdm = simulated(ONE_DRUG, outcomes=(Outcome("Bleed", 8000, {"warfarin": 1e9}),), persons=40_000)
    hit = "FROM event JOIN era USING (person_id) WHERE d BETWEEN a + 1 AND b"
    assert cdm.rows(f"SELECT count(*), min(d - a), min(b - d) {hit}") == [(cdm.one("SELECT count(*) FROM event"), 1, 0)]


def test_clean_data_give_back_the_true_ratio_and_the_exact_cases(simulated):
    cdm = simulated(TEN_DRUGS)
    assert cdm.ratio("Bleed", "warfarin") == pytest.approx(2, rel=0.08)
    assert cdm.ratio("Bleed", "clopidogrel") == pytest.approx(1, rel=0.1)
    assert cdm.one("SELECT count(DISTINCT person_id) FROM event") == 8000


@pytest.mark.parametrize(
    "cause",
    [{"age_effect": 0.5}, {"season_effect": 1}, {"calendar_effect": 1.2}, {"bias": 0.3}, {"fatal_events": True}],
)
def test_each_cause_of_bias_raises_a_harmless_drugs_ratio(simulated, cause):
    drug = "ibuprofen" if "season_effect" in cause else "clopidogrel"
    cdm = simulated(TEN_DRUGS, **cause)
    assert cdm.one(f"SELECT log_rr FROM truth WHERE drug = '{drug}'") == 0
    assert cdm.ratio("Bleed", drug) > 1.15


def test_gaps_in_cover_hide_drugs_until_they_are_cut_out(simulated):
    cdm = simulated(ONE_DRUG, cover_gaps=True)
    covered = """(SELECT person_id, payer_plan_period_start_date a, payer_plan_period_end_date b FROM payer_plan_period
        WHERE plan_source_value = 'medical and pharmacy')"""
    assert cdm.ratio("Bleed", "warfarin") < 1.75
    assert cdm.ratio("Bleed", "warfarin", time=covered) == pytest.approx(2, rel=0.08)


def test_hospital_stays_raise_the_rate_and_hide_drugs(simulated):
    cdm = simulated(ONE_DRUG, hospital_stays=True)
    stays = "SELECT person_id, visit_start_date + 1 s, visit_end_date - 1 e FROM visit_occurrence WHERE s < e"
    assert cdm.ratio_in("Bleed", stays) == pytest.approx(10, rel=0.15)
    assert cdm.one(f"SELECT count(*) FROM era JOIN ({stays}) USING (person_id) WHERE a <= e AND b >= s") == 0
    assert cdm.ratio("Bleed", "warfarin") < 1.7


@pytest.mark.parametrize("persons", [2, 30, 5000])
def test_records_agree_with_one_another(tmp_path, persons):
    claims.simulate(tmp_path, replace(DEMO, hospital_stays=True, cover_gaps=True), persons=persons)
    cdm = Database(tmp_path)
    assert cdm.one("SELECT count(*) FROM person") == persons
    for wrong in (
        "era e JOIN observed o USING (person_id) WHERE e.a < o.a OR e.b > o.b OR e.a > e.b",
        "era x JOIN era y USING (person_id, drug) WHERE x.a < y.a AND y.a <= x.b",
        "visit_occurrence JOIN observed USING (person_id) WHERE visit_start_date < a OR visit_end_date > b",
        "death JOIN observed USING (person_id) WHERE death_date <> b",
        """condition_occurrence c LEFT JOIN visit_occurrence USING (visit_occurrence_id, person_id)
            WHERE visit_start_date IS DISTINCT FROM condition_start_date""",
        """observed o WHERE b - a + 1 <> (SELECT sum(payer_plan_period_end_date - payer_plan_period_start_date + 1)
            FROM payer_plan_period WHERE person_id = o.person_id)""",
    ):
        assert cdm.one(f"SELECT count(*) FROM {wrong}") == 0


@pytest.mark.parametrize(("class_sd", "pathology_sd"), [(0.4, 0.1), (0, 0.4)])
def test_random_effects_have_their_spread_within_classes_and_parents(simulated, class_sd, pathology_sd):
    spreads = {"class_sd": class_sd, "pathology_sd": pathology_sd, "pair_sd": 0.05}
    cdm = simulated(CLEAN, outcomes=outcome_groups(20, 24), persons=2000, drugs=1500, **spreads)

    def spread(group):
        return cdm.one(f"""
            SELECT sqrt(avg(v)) FROM (SELECT var_samp(log_rr) v FROM truth
            JOIN concept_ancestor ON descendant_concept_id = outcome_concept_id AND min_levels_of_separation = 1
            GROUP BY {group})""")

    assert spread("ancestor_concept_id, drug") == pytest.approx(0.05, rel=0.05)
    assert spread("outcome, atc") == pytest.approx(np.hypot(pathology_sd, 0.05), rel=0.1)
    assert spread("outcome") == pytest.approx(0.41, rel=0.1)
    assert cdm.rows("SELECT count(*), max(abs(log_rr)) FROM truth WHERE role = 'negative_control'") == [(300, 0)]
    assert cdm.one("SELECT count(DISTINCT drug) FROM truth") == 1500


def test_the_seed_alone_decides_the_files(tmp_path):
    def files(name, seed):
        claims.simulate(tmp_path / name, persons=500, seed=seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    assert files("a", 1) == files("b", 1) != files("c", 2)


def test_impossible_scenarios_are_refused(tmp_path):
    with pytest.raises(StudyError, match="Too few persons"):
        claims.simulate(tmp_path, persons=0)
    with pytest.raises(ValueError, match="warfarine"):
        claims.simulate(tmp_path, replace(CLEAN, negative_controls=("warfarine",)))


def test_the_papers_study_has_its_patients_and_effects(tmp_path):
    paper.simulate(tmp_path)
    cdm = Database(tmp_path)
    assert cdm.rows("SELECT count(DISTINCT person_id) FROM event GROUP BY outcome ORDER BY outcome") == [
        (20,),
        (1000,),
        (10,),
    ]
    assert cdm.rows("SELECT log_rr, count(*) FROM truth GROUP BY ALL ORDER BY 1") == [(0, 24), (0.5, 2), (1, 2), (2, 2)]
    assert cdm.one("SELECT count(*) - count(DISTINCT (person_id, d)) FROM event") == 0
    on_the_other = "(SELECT person_id, a, b FROM era WHERE drug = 'drug 2')"
    assert np.log(cdm.ratio("Condition 2", "drug 1", "a, b", time=on_the_other)) == pytest.approx(1, abs=0.2)
