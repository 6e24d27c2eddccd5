"""Planted scores, whose true probabilities are known, and labels chosen in different ways."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelmodel.calibration import Labelled, Line, Population, calibrate, shift_to_share
from labelmodel.metrics import score_metrics
from labelmodel.thresholds import recall_threshold

ROWS = 4000


def planted(seed, prevalence):
    random = np.random.default_rng(seed)
    truth = random.random(ROWS) < prevalence
    # These are exact log-likelihood ratios.
    return random, truth, 2.5 * (random.normal(size=ROWS) + 2.5 * (truth - 0.5))


def expected_over_true(truth, scores, rows, times, guess=0.1):
    rest = np.setdiff1d(np.arange(ROWS), rows)
    labelled = Labelled(scores[rows], truth[rows].astype(np.int8), times)
    prior = Line(1, shift_to_share(scores, guess))
    line, by_rank = calibrate(labelled, Population.of(scores[rest], len(rest)), prior, 1.0)
    return line(scores[rest]).sum() / truth[rest].sum(), by_rank


@pytest.mark.parametrize("prevalence", [0.03, 0.4])
@pytest.mark.parametrize("known", [0, 40])
def test_a_sample_corrects_a_wrong_guess_with_or_without_known_examples(prevalence, known):
    ratios = []
    for seed in range(5):
        random, truth, scores = planted(seed, prevalence)
        examples = random.choice(np.flatnonzero(truth), known, replace=False)
        rows = np.union1d(examples, random.choice(ROWS, 200, replace=False))
        ratio, by_rank = expected_over_true(truth, scores, rows, np.zeros(len(rows), np.int64))
        assert by_rank < 0.2
        ratios.append(ratio)
    assert 0.65 < np.mean(ratios) < 1.5


@pytest.mark.parametrize("one_file", [False, True])
def test_reading_from_the_top_is_not_taken_for_a_sample(one_file):
    _, truth, scores = planted(0, 0.1)
    rows = np.argsort(-scores)[:600]
    ratio, by_rank = expected_over_true(truth, scores, rows, np.arange(600) * (not one_file), 0.5)
    assert by_rank == 1
    assert 0.4 < ratio < 2


@given(
    st.lists(st.tuples(st.floats(-60, 60), st.integers(0, 1), st.integers(0, 5)), max_size=30),
    st.lists(st.floats(-60, 60), min_size=1, max_size=30),
    st.floats(-15, 15),
)
def test_any_labels_keep_the_ranking(rows, others, guess):
    scores, labels, times = np.array(rows).reshape(-1, 3).T
    labelled = Labelled(scores, labels.astype(np.int8), times.astype(np.int64))
    line, _ = calibrate(labelled, Population.of(np.array(others), 100), Line(1, guess), 1.0)
    assert line.slope > 0
    assert np.isfinite(line).all()


@pytest.mark.parametrize("known", [25, 200])
def test_a_threshold_keeps_its_recall_on_later_rows(known):
    random = np.random.default_rng(0)
    cuts = [recall_threshold(random.random(known), np.ones(known), 0.95) for _ in range(400)]
    assert 0.945 < 1 - np.mean(cuts) < 0.97


def test_a_perfect_ranking_of_four_has_a_wide_interval():
    figures = score_metrics(np.array([True, True, False, False]), np.array([0.9, 0.8, 0.2, 0.1]))
    for name in ("auc", "average_precision"):
        assert figures[name].low < 0.5 < figures[name].value == figures[name].high == 1


def test_the_top_of_a_rich_collection_does_not_make_the_rest_look_poor():
    _, truth, scores = planted(0, 0.9)
    rows = np.argsort(-scores)[:2500]
    assert 0.9 < expected_over_true(truth, scores, rows, np.arange(2500), 0.9)[0] < 1.1
