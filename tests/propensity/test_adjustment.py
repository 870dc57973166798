import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array

from rxvigil.sccs_core.propensity.adjustment import Sample, adjust, match
from rxvigil.sccs_core.propensity.balance import c_statistic, moments
from rxvigil.sccs_core.propensity.cohort import Cohort, seeded_hash
from rxvigil.sccs_core.propensity.effect import estimate, kaplan_meier_tally, pool, tally
from rxvigil.sccs_core.propensity.resampling import resample


def cohort(seed, n=600):
    rng = np.random.default_rng(seed)
    scores = rng.beta(2, 3, n).round(rng.integers(2, 6)).clip(0.01, 0.99)
    return scores, rng.random(n) < scores, rng.random(n) < 0.4 * scores, rng.permutation(n)


def strata(*cells):
    """Each stratum is (treated, their events, comparators, their events)."""
    rows = [
        (stratum, arm, i < events)
        for stratum, cell in enumerate(cells)
        for arm, patients, events in ((1, *cell[:2]), (0, *cell[2:]))
        for i in range(patients)
    ]
    stratum, treated, event = np.array(rows).T
    return estimate(tally(Sample.of(np.arange(len(rows)), stratum), treated == 1, event == 1))


def log_binomial(x, event, weight, cluster=None):
    """The first coefficient and its standard error, by Fisher scoring on one row for each patient."""
    beta = np.linalg.lstsq(x, np.full(len(x), np.log(event.mean())))[0]
    for _ in range(100):
        risk = np.exp(x @ beta)
        bread = np.linalg.inv(x.T @ (x * (weight * risk / (1 - risk))[:, None]))
        slopes = x * (weight * (event - risk) / (1 - risk))[:, None]
        beta += bread @ slopes.sum(axis=0) / 2
    if cluster is not None:
        sums = np.eye(cluster.max() + 1)[cluster].T @ slopes
        bread = bread @ sums.T @ sums @ bread
    return beta[0], np.sqrt(bread[0, 0])


@pytest.mark.parametrize("seed", range(8))
def test_matching_follows_a_plain_statement_of_the_rule(seed):
    scores, treated, _, tiebreak = cohort(seed, 120)
    waiting, pairs = sorted(range(120), key=lambda i: (scores[i], tiebreak[i])), []
    for digits in range(8, 0, -1):
        rounded = scores.round(digits)
        for i in [i for i in waiting if treated[i]]:
            if free := [j for j in waiting if not treated[j] and rounded[j] == rounded[i]]:
                pairs.append([i, free[0]])
                waiting = [j for j in waiting if j not in pairs[-1]]
    assert match(scores, treated, tiebreak).tolist() == pairs


@pytest.mark.parametrize("adjustment", ["deciles", "matching", "weighting"])
@pytest.mark.parametrize("databases", [1, 2])
def test_estimates_are_those_of_a_regression_on_patients(adjustment, databases):
    tallies, parts = [], []
    for database in range(databases):
        scores, treated, event, tiebreak = cohort(database)
        sample = adjust(adjustment, scores, treated, tiebreak, None)
        treated, event = treated[sample.rows], event[sample.rows]
        tallies.append(tally(sample, treated, event))
        parts.append((treated, event, sample.weight, sample.stratum + 10 * database, sample.cluster + 600 * database))
    treated, event, weight, stratum, cluster = map(np.concatenate, zip(*parts, strict=True))
    kept = np.isin(stratum, stratum[event])
    x = np.c_[treated, stratum[:, None] == np.unique(stratum[kept])].astype(float)
    expected = log_binomial(x[kept], event[kept], weight[kept], cluster[kept] if sample.robust else None)
    effect = estimate(pool(tallies))
    assert (np.log(effect.rr), effect.log_se) == pytest.approx(expected, abs=1e-7)


def test_one_stratum_gives_the_textbook_intervals():
    effect = strata((100, 10, 200, 40))
    assert (effect.rr, effect.log_se) == pytest.approx((0.5, np.sqrt(1 / 10 - 1 / 100 + 1 / 40 - 1 / 200)))
    assert effect.risk_difference == pytest.approx(-0.1)
    assert effect.rd_upper == pytest.approx(-0.1 + 1.959964 * np.sqrt(0.09 / 100 + 0.16 / 200))


def test_fitted_risks_never_pass_one():
    def loss(p):
        return -(10 * (p[0] + p[1]) + 8 * p[1] + 2 * np.log1p(-np.exp(p[1]))) - (
            30 * (p[0] + p[2]) + 70 * np.log1p(-np.exp(p[0] + p[2])) + 10 * p[2] + 90 * np.log1p(-np.exp(p[2]))
        )

    bounded = minimize(lambda p: loss([p[0], -p[0], p[1]]), [0.5, -2], method="Nelder-Mead", tol=1e-10)
    assert np.log(strata((10, 10, 10, 8), (100, 30, 100, 10)).rr) == pytest.approx(bounded.x[0], abs=1e-6)


def test_strata_with_no_events_or_one_arm_drop_out_of_the_ratio():
    assert strata((100, 10, 200, 40), (50, 0, 50, 0), (30, 9, 0, 0)).upper == strata((100, 10, 200, 40)).upper


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ([(9, 0, 9, 0)], "no_events"),
        ([(9, 3, 0, 0), (0, 0, 9, 3)], "no_overlap"),
        ([(9, 9, 9, 9)], "boundary"),
        ([(9, 0, 9, 3)], "infinite"),
    ],
)
def test_what_has_no_ordinary_estimate_is_named(cells, status):
    assert strata(*cells).status == status


def test_no_events_in_an_arm_gives_the_score_bound():
    effect, mirrored = strata((10**4, 0, 10**4, 8)), strata((10**4, 8, 10**4, 0))
    assert (effect.rr, effect.lower, mirrored.rr) == (0, 0, np.inf)
    assert [effect.upper, 1 / mirrored.lower] == pytest.approx([1.96**2 / 8] * 2, rel=1e-3)


def test_kaplan_meier_has_greenwoods_variance():
    days, event = np.tile([1, 2, 2, 3, 5, 5], 2), np.array([1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0], bool)
    effect = estimate(kaplan_meier_tally(Sample.of(np.arange(12)), np.arange(12) < 6, event, days))
    survival = np.array([5 / 6 * 4 / 5 * 2 / 3, 4 / 5])
    variance = survival**2 * [1 / 30 + 1 / 20 + 1 / 6, 1 / 20]
    assert effect.rr == pytest.approx((1 - survival[0]) / (1 - survival[1]))
    assert effect.log_se == pytest.approx(np.sqrt((variance / (1 - survival) ** 2).sum()))


def test_kaplan_meier_is_the_plain_ratio_when_nobody_leaves():
    scores, treated, event, tiebreak = cohort(5)
    sample, days = adjust("weighting", scores, treated, tiebreak, None), np.where(event, 1 + tiebreak % 60, 60)
    plain, by_survival = (
        estimate(tally(sample, treated, event)),
        estimate(kaplan_meier_tally(sample, treated, event, days)),
    )
    assert (by_survival.rr, by_survival.upper) == pytest.approx((plain.rr, plain.upper))


def test_trimming_keeps_the_scores_that_both_arms_reach():
    scores, treated = np.arange(1, 7) / 10, np.array([0, 1, 0, 1, 0, 1], bool)
    assert adjust("weighting", scores, treated, np.arange(6), 0).rows.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("adjustment", ["deciles", "matching", "weighting"])
def test_every_adjustment_balances_the_covariate_behind_the_score(adjustment):
    x = np.repeat([1.0, 1, 0, 0], [30, 10, 10, 30])[:, None]
    treated = np.repeat([True, False, True, False], [30, 10, 10, 30])
    weights = adjust(adjustment, 0.25 + x[:, 0] / 2, treated, np.arange(80), None).standardised(treated)
    before, after = (moments(csr_array(x), treated, each) for each in (np.ones(80), weights))
    assert before.standardised_difference(before) == pytest.approx([0.5 / np.sqrt(0.75 * 0.25)])
    assert after.standardised_difference(before) == pytest.approx([0])


def test_the_c_statistic_counts_every_pair():
    scores, treated, _, _ = cohort(1)
    assert c_statistic(scores, treated) == pytest.approx(
        (1 + np.sign(scores[treated, None] - scores[~treated]).mean()) / 2
    )


def test_the_seed_changes_the_order_of_ties():
    orders = [seeded_hash(np.arange(50), seed).argsort().tolist() for seed in (1, 1, 2)]
    assert orders[0] == orders[1] != orders[2]


@pytest.mark.parametrize(
    ("scheme", "patients", "treated", "events"),
    [("size", 20, None, None), ("incidence", 100, 40, 2), ("exposure", 100, 8, None)],
)
def test_resampling_keeps_a_share_of_one_thing(scheme, patients, treated, events):
    ids = np.arange(100)
    block = csr_array(ids[:, None])
    drawn = resample(
        Cohort(ids < 40, ids % 10 == 0, ids, block, block, block, ids[:1]), scheme, 0.2, np.random.default_rng(1)
    )
    assert len(drawn.treated) == patients
    assert treated in (None, drawn.treated.sum())
    assert events in (None, drawn.event.sum())
    assert (drawn.counts.toarray().ravel() == drawn.tiebreak).all()
    assert (drawn.treated == (drawn.tiebreak < 40)).all()


def test_a_difference_with_no_variance_has_no_interval():
    treated = np.array([True, True, False, False])
    effect = estimate(tally(Sample.of(np.arange(4)), treated, treated))
    assert effect.risk_difference == 1
    assert np.isnan([effect.rd_lower, effect.rd_upper]).all()
