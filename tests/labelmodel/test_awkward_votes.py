"""Inputs that break other label models. numpy's warnings are errors in this suite."""

import math

import numpy as np
import pytest

from labelmodel import LabelModel
from tests.labelmodel.planted import rules, swing, two_sided

METHODS = ["covariance", "paper", "majority"]
COLUMN = np.tile([1.0, 0.0, 0.0], 100)[:, None]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "votes",
    [
        np.vstack([np.ones(500), two_sided(0.3, 100, (0.8,) * 500, coverage=0.1)[0]]),
        np.ones((50, 500)),
        np.hstack([COLUMN] * 3),
        np.hstack([COLUMN, 1 - COLUMN, COLUMN]),
        np.tile(np.eye(3), (100, 1)),
        np.full((50, 4), math.nan),
    ],
    ids=["500 fire", "500 always fire", "agree", "disagree", "take turns", "all missing"],
)
def test_degenerate_votes_give_finite_probabilities(votes, method):
    for prevalence in (None, 0.01):
        probabilities = LabelModel(prevalence, method=method).fit(votes).predict_proba(votes)
        assert np.isfinite(probabilities).all()
        assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("lf_count", [1, 2])
def test_one_or_two_lfs_have_prior_weights(lf_count):
    votes, _ = two_sided(0.5, 2000, (0.95, 0.6)[:lf_count], coverage=1)
    model = LabelModel(0.5, prior_weights=[2] * lf_count).fit(votes)
    assert "not yet estimated" in model.status_
    assert swing(model) == pytest.approx(4, rel=0.1)


def test_an_empty_matrix_gives_prior_weights():
    model = LabelModel(0.2, prior_weights=[1.5, 1.5, None]).fit(np.empty((0, 3)))
    assert "not yet estimated" in model.status_
    assert model.contributions([[1, 0, 0.5]]).tolist() == [[1.5, -1.5, 0]]
    assert model.predict_proba(np.empty((0, 3))).shape == (0, 2)


@pytest.mark.parametrize("lf_count", [2, 6])
@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_with_only_positive_lfs_silent_rows_score_below_the_prevalence(lf_count, prevalence):
    votes = rules(0.1, 5000)[0][:, :lf_count]
    model = LabelModel(prevalence).fit(votes)
    assert model.predict_proba([[0.5] * lf_count])[0, 1] < min(model.prevalence_, 0.1)
    assert 0.01 < model.predict(votes).mean() < 0.15


def test_a_row_without_votes_has_a_sane_prior_and_is_marked():
    votes = np.column_stack([two_sided(0.2, 5000)[0], np.full(5000, 0.5)])
    model = LabelModel(0.2).fit(votes)
    rows = [[math.nan] * 9, [0.5] * 9, [1] + [0.5] * 8]
    assert model.predict_proba(rows)[:2, 1] == pytest.approx(0.2, abs=0.05)
    assert model.has_evidence(rows).tolist() == [False, False, True]
    never_fires = model.lf_table()[-1]
    assert (never_fires.coverage, never_fires.estimated_accuracy) == (0, None)
    assert never_fires.weight_silent == 0


@pytest.mark.parametrize("plant", [two_sided, rules])
def test_at_one_percent_a_positive_vote_never_lowers_the_probability(plant):
    votes, _ = plant(0.01, 10_000)
    model = LabelModel(0.01).fit(votes)
    for lf in range(votes.shape[1]):
        raised = votes.copy()
        raised[:, lf] = 1
        assert (model.decision_function(raised) >= model.decision_function(votes) - 1e-9).all()


@pytest.mark.parametrize("prevalence", [0.5, 0.03])
def test_noise_that_nearly_always_says_no_weighs_nothing(prevalence):
    votes, _ = rules(prevalence, 20_000)
    noise = np.random.default_rng(1).random(len(votes)) < 0.02
    weights = LabelModel(prevalence).fit(np.column_stack([votes, noise])).weights_
    assert abs(weights.against[-1]) < 0.02
    assert weights.for_[-1] < 0.4


@pytest.mark.parametrize("plant", [two_sided, rules])
@pytest.mark.parametrize("prevalence", [0.5, 0.03])
@pytest.mark.parametrize(("copies", "changed"), [(2, 0), (5, 0.05)])
def test_copies_weigh_about_as_much_as_one(plant, prevalence, copies, changed):
    votes, _ = plant(prevalence, 20_000)
    random, original = np.random.default_rng(1), votes[:, 3]
    near = [
        np.where(random.random(len(votes)) < changed, random.permutation(original), original)
        for _ in range(copies - 1)
    ]
    single = LabelModel(prevalence).fit(votes).weights_
    several = LabelModel(prevalence).fit(np.column_stack([votes, *near])).weights_
    together = several.for_[3] + several.for_[8:].sum()
    assert together == pytest.approx(single.for_[3], rel=0.25)
    assert several.for_[:3] == pytest.approx(single.for_[:3], rel=0.25)


def test_a_soft_vote_counts_in_proportion():
    model = LabelModel(0.3).fit(two_sided(0.3, 5000)[0])
    silent, soft, full = model.contributions([[vote] * 8 for vote in (0.5, 0.8, 1)])
    assert soft == pytest.approx(silent + 0.6 * (full - silent))
    assert (silent < soft).all()
