"""The report's statistics, against scipy and on planted data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csc_array

from litsift.report.clustering import MOST_TERMS, find_topics
from litsift.report.statistics import enrichment, log_tails

cells = st.one_of(st.integers(0, 12), st.integers(0, 3000))


@given(cells, cells, cells, cells)
def test_the_tails_are_fishers_one_sided_test(a, b, c, d):
    at_least, fewer = np.exp(log_tails([a], a + b, a + c, a + b + c + d))[:, 0]
    expected = stats.fisher_exact([[a, b], [c, d]], "greater").pvalue
    assert at_least == pytest.approx(expected, rel=1e-8, abs=1e-300)
    assert at_least + fewer == pytest.approx(1)


@pytest.mark.parametrize("both", [1, 90, 270, 400, 8000])
def test_tails_that_no_float_could_hold_match_scipys_logs(both):
    at_least, fewer = log_tails([both], 9000, 9000, 300_000)
    sizes = 300_000, 9000, 9000
    terms = stats.hypergeom.logpmf(np.arange(9001), *sizes)
    assert at_least[0] == pytest.approx(np.logaddexp.reduce(terms[both:]), abs=1e-6)
    assert fewer[0] == pytest.approx(np.logaddexp.reduce(terms[:both]), abs=1e-6)


def test_enrichment_finds_the_planted_terms_and_corrects_for_the_others():
    random, rates = np.random.default_rng(0), np.full(3000, 0.05)
    inside = random.binomial(500, np.r_[[0.15] * 10, rates[10:]])
    log_p, adjusted = enrichment(inside, random.binomial(5000, rates), 500, 5000)
    assert (adjusted[:10] < 0.01).all()
    assert (adjusted[10:] < 0.01).sum() <= 1
    assert (np.exp(log_p[10:]) < 0.01).sum() > 10


def planted(seed, topics=5, size=8, articles=600, noise=100):
    random = np.random.default_rng(seed)
    about = (random.random((articles, topics)) < 0.15).repeat(size, axis=1)
    rates = np.hstack(
        (np.where(about, 0.5, 0.02), np.tile(random.uniform(0.02, 0.3, noise), (articles, 1)))
    )
    return random.random(rates.shape) < rates


def topics_of(has_term, kinds=None, trivial=None):
    count = has_term.shape[1]
    kinds = np.zeros(count, np.intp) if kinds is None else kinds
    trivial = np.zeros((count, count), bool) if trivial is None else trivial
    return {
        frozenset(one.tolist())
        for one in find_topics(csc_array(has_term.astype(int)), kinds, trivial)
    }


def blocks(topics, size):
    return {frozenset(range(start, start + size)) for start in range(0, topics * size, size)}


@pytest.mark.parametrize("seed", range(5))
def test_planted_topics_are_recovered(seed):
    assert topics_of(planted(seed)) == blocks(5, 8)


@pytest.mark.parametrize("seed", range(5))
def test_independent_terms_give_no_topics(seed):
    assert topics_of(planted(seed, topics=0, noise=300)) == set()


def test_neither_length_nor_a_missing_view_makes_a_topic():
    random, kinds = np.random.default_rng(0), np.arange(200) // 150
    rates = random.uniform(0.01, 0.1, 200) * random.choice([0.1, 1, 2], (3000, 1))
    rates[::2, kinds == 1] = 0
    assert topics_of(random.random(rates.shape) < rates, kinds) == set()


def test_the_order_of_articles_and_terms_does_not_matter():
    has_term, random = planted(0), np.random.default_rng(1)
    columns = random.permutation(has_term.shape[1])
    found = topics_of(random.permutation(has_term)[:, columns])
    assert {frozenset(columns[list(one)].tolist()) for one in found} == topics_of(has_term)


def test_terms_that_must_occur_together_make_no_topic():
    has_term, trivial = planted(0, topics=2), np.zeros((116, 116), bool)
    trivial[:8, :8] = True
    assert topics_of(has_term, trivial=trivial) == {frozenset(range(8, 16))}


def test_a_large_group_is_split_into_its_parts():
    random, size = np.random.default_rng(0), MOST_TERMS * 3 // 5
    side = random.choice(3, 1000, p=[0.1, 0.1, 0.8])
    rates = np.array([[0.7, 0.3], [0.3, 0.7], [0.01, 0.01]])[side].repeat(size, axis=1)
    rates = np.hstack((rates, np.full((1000, 300), 0.3)))
    assert topics_of(random.random(rates.shape) < rates) == blocks(2, size)
