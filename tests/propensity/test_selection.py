from itertools import product
from math import log

import numpy as np
import pytest
from scipy.sparse import csr_array

from rxvigil.sccs_core.propensity.selection import Rules, find_candidates, rank_candidates, service_intensity


def ranked(counts, dimension, treated, event, rules):
    candidates = find_candidates(csr_array(counts.astype(np.int32)), dimension, rules)
    ranking = rank_candidates(candidates, treated, event, rules)
    return [(candidates.code[i], candidates.level[i], ranking.score[i]) for i in ranking.order]


def plainly_ranked(counts, dimension, treated, event, rules):
    found, holders, extra = [], (counts > 0).sum(axis=0), 0.1 * rules.zero_cell_correction
    for each in set(dimension):
        codes = [code for code in np.flatnonzero(dimension == each) if holders[code] >= rules.min_patients]
        for code in sorted(codes, key=lambda c: -min(holders[c], len(counts) - holders[c]))[: rules.top_codes]:
            count = counts[:, code]
            levels = [count >= cut for cut in (1, *np.quantile(count[count > 0], [0.5, 0.75], method=AVERAGED))]
            for level, has in enumerate(levels):
                if (level and (has == levels[level - 1]).all()) or (rules.thesis and has.sum() < rules.min_patients):
                    continue
                p1, p0 = has[treated].mean(), has[~treated].mean()
                if {p1, p0} & {0, 1}:
                    continue
                if rules.rank_by != "exposure" and not extra and not (event[has].any() and event[~has].any()):
                    continue
                if rules.thesis:
                    p1, p0 = min(p1, 1 - p1), min(p0, 1 - p0)
                with_it, without = ((event[side].sum() + extra) / (side.sum() + extra) for side in (has, ~has))
                rr = with_it / without if without else 1
                bias = (p1 * (rr - 1) + 1) / (p0 * (rr - 1) + 1)
                found.append((code, level, abs(log({"bias": bias, "exposure": p1 / p0, "outcome": rr}[rules.rank_by]))))
    return sorted(found, key=lambda row: (-round(row[2], 11), *row[:2]))


AVERAGED = "averaged_inverted_cdf"
OPTIONS = list(product(["bias", "exposure", "outcome"], [False, True], [False, True]))


@pytest.mark.parametrize(("seed", "options"), list(enumerate(OPTIONS * 3)))
def test_the_ranking_follows_a_plain_statement_of_the_rules(seed, options):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(-1, 1.5, 60), (80, 60))
    cohort = counts, np.arange(60) // 20, rng.random(80) < 0.4, rng.random(80) < 0.1
    rules = Rules(12, 4, 500, *options)
    assert np.array(ranked(*cohort, rules)) == pytest.approx(np.array(plainly_ranked(*cohort, rules)))


@pytest.mark.parametrize(("thesis", "score"), [(False, 0.134), (True, 0)])
def test_folding_hides_a_confounder_with_prevalences_either_side_of_a_half(thesis, score):
    treated = np.arange(200) < 100
    has = np.arange(200) % 100 < np.where(treated, 60, 40)
    event = np.zeros(200, bool)
    event[np.flatnonzero(has)[:20]] = event[np.flatnonzero(~has)[:10]] = True
    (found,) = ranked(has[:, None], np.zeros(1, int), treated, event, Rules(thesis=thesis))
    assert found[2] == pytest.approx(score, abs=5e-4)


def test_instruments_and_proxies_are_flagged():
    rng = np.random.default_rng(0)
    treated = rng.random(20_000) < 0.5
    instrument, proxy, confounder = (
        rng.random(20_000) < np.where(treated, *p) for p in ((0.2, 0.04), (0.9, 0.1), (0.2, 0.04))
    )
    event = rng.random(20_000) < np.where(confounder, 0.3, 0.1)
    candidates = find_candidates(csr_array(np.c_[instrument, proxy, confounder].astype(int)), np.zeros(3, int), Rules())
    found = rank_candidates(candidates, treated, event, Rules()).associations
    assert found.likely_instruments().tolist() == [True, True, False]
    assert found.treatment_proxies().tolist() == [False, True, False]


def test_intensity_is_the_quartile_of_records_and_of_distinct_codes():
    counts = csr_array(np.array([[0, 0, 0], [9, 0, 0], [1, 1, 0], [1, 1, 1]]))
    indicators = service_intensity(counts, np.zeros(3, int), 1).toarray().reshape(4, 2, 3)
    assert (indicators @ [2, 3, 4]).tolist() == [[0, 0], [4, 2], [2, 3], [3, 4]]


def test_no_codes_give_no_candidates():
    assert ranked(np.zeros((4, 0)), np.zeros(0, int), np.arange(4) < 2, np.arange(4) < 1, Rules()) == []
