import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from labelmodel import LabelModel
from labelmodel.sums import Sums
from labelmodel.votes import encode
from tests.labelmodel.planted import two_sided

VOTE = st.sampled_from([0, 0.5, 1, math.nan]) | st.floats(0, 1)
MATRIX = arrays(float, st.tuples(st.integers(0, 40), st.just(5)), elements=VOTE)


@given(MATRIX, st.randoms(), st.lists(st.integers(0, 40), max_size=5))
def test_order_batching_and_merging_do_not_matter(votes, random, cuts):
    whole = LabelModel().fit(votes)
    shuffled = votes[random.sample(range(len(votes)), len(votes))]
    streamed, merged = LabelModel(), LabelModel().fit(votes[:0])
    for batch in np.split(shuffled, sorted(cuts)):
        streamed.partial_fit(batch)
        merged.merge(LabelModel().fit(batch))
    assert streamed.sums_ == merged.sums_ == whole.sums_
    assert np.array_equal(streamed.predict_proba(votes), whole.predict_proba(votes))


@given(MATRIX, MATRIX)
def test_adding_then_removing_leaves_no_trace(kept, passing):
    labels = np.arange(len(passing)) % 3 - 1
    model = LabelModel().fit(passing, labels).partial_fit(kept).remove(passing, labels)
    clean = LabelModel().fit(kept)
    assert model.sums_ == clean.sums_
    assert np.array_equal(model.predict_proba(kept), clean.predict_proba(kept))


@given(MATRIX, st.sampled_from(["covariance", "paper", "majority"]), st.sampled_from([None, 0.01]))
def test_any_votes_give_probabilities_that_a_vote_for_never_lowers(votes, method, prevalence):
    model = LabelModel(prevalence, method=method).fit(votes, np.arange(len(votes)) % 7 // 3 - 1)
    probabilities = model.predict_proba(votes)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    ladder = model.contributions(np.linspace(0, 1, 11)[:, None].repeat(5, axis=1))
    assert (np.diff(ladder, axis=0) >= -1e-9).all()


@given(MATRIX)
def test_sums_survive_bytes(votes):
    sums = Sums.of(encode(votes))
    assert Sums.from_bytes(sums.to_bytes()) == sums


@given(MATRIX)
def test_triple_products_equal_a_plain_count(votes):
    signed = np.nan_to_num(np.rint(votes * 200) - 100)
    expected = np.zeros(5)
    for triple in itertools.combinations(range(5), 3):
        expected[list(triple)] += signed[:, triple].prod(axis=1).sum()
    assert Sums.of(encode(votes)).lf_tallies[3].tolist() == expected.tolist()


def test_removing_rows_that_were_never_added_is_refused():
    model = LabelModel().fit([[1, 0.5], [1, 0.5]])
    with pytest.raises(ValueError, match="not in the model"):
        model.remove([[0, 1]])
    assert model.sums_ == LabelModel().fit([[1, 0.5], [1, 0.5]]).sums_


def test_memory_does_not_grow_with_the_rows():
    votes, _ = two_sided(0.3, 1000)
    model, held = LabelModel().fit(votes), []
    tracemalloc.start()
    for bucket in range(300):
        model.partial_fit(votes, bucket=bucket)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[20] < 50_000
