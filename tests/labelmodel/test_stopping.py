import numpy as np
import pytest
from buscarpy import calculate_h0
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stopping import invented_order, published_says_stop, says_stop, stops_too_soon
from labelmodel.stopping import Reading, published_p_value, reading_left, stopping_test


def closed(labels, pool):
    return stopping_test(Reading.closed(labels, pool))


def updated(labels, unread, later_labels, later_unread):
    """A review, and an update that came after all of its labels."""
    arrival = len(labels)
    return Reading(
        np.array([*labels, *later_labels], bool),
        np.repeat([0, arrival], [arrival, len(later_labels)]),
        np.repeat([0, arrival], [unread, later_unread]),
    )


def test_an_empty_a_fully_read_and_a_nearly_read_pool():
    assert closed([], 0) == (0, True, 0, 0, 0, 0, 1)
    assert closed([], 100) == (1, False, 0, 0, 100, 100, 1)
    assert closed([0, 1, 1], 3) == (0, True, 2, 3, 0, 0, 1)
    assert closed([1] * 40, 42).may_stop
    assert not closed([1] * 40, 43).may_stop
    assert not closed([0] * 90, 100).may_stop
    with pytest.raises(ValueError, match="smaller"):
        closed([1, 0], 1)


@pytest.mark.parametrize(("relevant", "target"), [(10, 0.95), (45, 0.95), (60, 0.8)])
def test_the_confidence_holds_in_a_random_order(relevant, target):
    random = np.random.default_rng(0)
    orders = (random.permutation(np.arange(600) < relevant) for _ in range(60))
    assert 0 < sum(stops_too_soon(order, target, 0.8) for order in orders) <= 0.2 * 60 + 2


def test_a_ranking_with_skill_stops_sooner_than_the_published_test():
    order = invented_order(np.random.default_rng(0), 150, hidden=0)
    ours, theirs = (
        next(at for at in range(0, 3000, 20) if test(order[:at], len(order)))
        for test in (says_stop, published_says_stop)
    )
    assert order[:ours].sum() >= 0.95 * 150
    assert ours < theirs
    assert closed(order[:ours], len(order)).odds == 1.5


def test_known_examples_before_a_random_order_earn_no_credit():
    random = np.random.default_rng(0)
    for _ in range(20):
        order = np.append([True] * 30, random.permutation(np.arange(1500) < 60))
        assert closed(order[:1200], len(order)).odds < 1.2


@given(st.lists(st.booleans(), min_size=1, max_size=300), st.integers(20, 500), st.data())
def test_the_published_p_value_is_buscarpys(labels, unread, data):
    target, pool = data.draw(st.sampled_from([0.95, 0.99])), len(labels) + unread
    expected = calculate_h0(np.array(labels, int), pool, target)
    assert published_p_value(labels, pool, target) == pytest.approx(expected, abs=1e-12)


@given(st.integers(1, 400), st.integers(0, 600), st.integers(1, 300))
def test_an_unread_update_never_gets_a_stop(found, unread, arrived):
    test = stopping_test(updated([1] * found + [0] * 2000, unread, [], arrived))
    assert not test.may_stop
    assert test.most_remaining >= arrived


def test_a_finished_review_keeps_its_evidence_while_an_update_is_read():
    review = [1] * 100 + [0] * 900
    assert not stopping_test(updated(review, 1000, [1] * 13 + [0] * 10, 107)).may_stop
    assert stopping_test(updated(review, 1000, [1] * 13 + [0] * 110, 7)).may_stop
    assert stopping_test(updated(review, 1000, [1, 0], 0)).may_stop
    assert not stopping_test(updated(review[:150], 1850, [1, 0], 0)).may_stop


def test_the_reading_left_is_what_the_test_then_needs():
    labels, none = [1] * 100 + [0] * 50, np.zeros(850)
    more = reading_left(Reading.closed(labels, 1000), none, 0.95, 0.95)
    assert closed(labels + [0] * more, 1000).may_stop
    assert not closed(labels + [0] * (more - 20), 1000).may_stop
    finished = updated([1] * 100 + [0] * 900, 1000, [], 5)
    assert reading_left(finished, np.zeros(1005), 0.95, 0.95) == 5
