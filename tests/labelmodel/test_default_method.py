import math

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from labelmodel import LabelModel
from tests.labelmodel.planted import observed_accuracies, rules, swing, two_sided


@pytest.mark.parametrize("plant", [two_sided, rules])
@pytest.mark.parametrize("prevalence", [0.5, 0.03, 0.005])
@pytest.mark.parametrize("seed", range(3))
def test_recovers_planted_accuracies_and_prevalence(plant, prevalence, seed):
    votes, truth = plant(prevalence, 300_000, seed=seed)
    model = LabelModel().fit(votes)
    assert model.prevalence_ == pytest.approx(prevalence, rel=0.25)
    assert model.accuracies_ == pytest.approx(observed_accuracies(votes, truth), abs=0.04)
    assert model.predict_proba(votes)[:, 1].mean() == pytest.approx(prevalence, rel=0.25)


def test_a_given_prevalence_stands_unless_the_stream_contradicts_it():
    fitting = LabelModel(0.03).fit(rules(0.035, 5000)[0])
    assert (fitting.prevalence_, "overrule" in fitting.status_) == (0.03, False)
    contradicted = LabelModel(0.03).fit(rules(0.4, 5000)[0])
    assert contradicted.prevalence_ == pytest.approx(0.4, abs=0.03)
    assert "overrule" in contradicted.status_


@pytest.mark.parametrize("share", [0.0, 1.0])
@pytest.mark.parametrize("given", [None, 0.03])
def test_a_stream_of_one_class_falls_back_on_prior_weights_and_says_so(share, given):
    votes, _ = rules(share, 5000)
    model = LabelModel(given).fit(votes)
    assert model.predict(votes).mean() == pytest.approx(share, abs=0.03)
    if given is None or share:
        assert "nearly all of one class" in model.status_


def test_works_from_the_first_row_on():
    votes, truth = rules(0.03, 400, seed=1)
    model = LabelModel(0.03, prior_weights=[3] * 6 + [1] * 2)
    scores = [model.partial_fit([row]).predict_proba([row])[0, 1] for row in votes]
    assert roc_auc_score(truth, scores) > 0.95


def test_silence_is_evidence_and_a_missing_view_is_none():
    votes, truth = rules(0.2, 20_000)
    # The view is missing mostly in one class, which must not make its absence count.
    votes[(truth == 0) & (np.arange(len(truth)) % 2 == 0), 0] = math.nan
    model = LabelModel(0.2).fit(votes)
    silent, missing = model.contributions([[0.5] * 8, [math.nan] + [0.5] * 7])[:, 0]
    assert silent < -0.5
    assert missing == 0


def test_shrinkage_fades_as_evidence_grows():
    errors = []
    for rows in (60, 600, 60_000):
        votes, _ = two_sided(0.5, rows, (0.95, 0.75, 0.75, 0.75, 0.52))
        weights = swing(LabelModel(0.5).fit(votes)) / 2
        errors.append(abs(weights[0] - math.log(0.95 / 0.05)) + abs(weights[-1] - 0.08))
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.4


def test_a_declared_family_does_not_count_twice():
    votes, _ = two_sided(0.5, 20_000, (0.75,) * 5, coverage=1)
    # Three LFs repeat the first one, each on its own part of the rows.
    relatives = np.where(np.random.default_rng(1).random((20_000, 3)) < 0.6, 0.5, votes[:, :1])
    widened, heard = np.hstack([votes[:, 1:], relatives]), relatives[:, 0] == 1

    def together(families):
        model = LabelModel(0.5, families=families).fit(widened)
        return model.contributions(widened[heard])[:, 4:].sum(axis=1).mean()

    single = LabelModel(0.5).fit(votes).weights_.for_[0]
    assert together([None] * 4 + ["kin"] * 3) == pytest.approx(single, rel=0.2)
    assert together(None) > 1.3 * single


def labelled(truth, rows):
    labels = np.full(len(truth), -1)
    labels[rows] = truth[rows]
    return labels


def test_labels_correct_what_votes_cannot_show_and_do_so_smoothly():
    votes, truth = two_sided(0.5, 6000, (0.9, 0.55), coverage=1)
    losses, previous = [], LabelModel(0.5).fit(votes).predict_proba(votes)
    for count in (0, 1, 2, 30, 300):
        predicted = LabelModel(0.5).fit(votes, labelled(truth, range(count))).predict_proba(votes)
        assert count > 2 or np.abs(predicted - previous).max() < 0.2
        losses.append(brier_score_loss(truth[300:], predicted[300:, 1]))
        previous = predicted
    assert losses[0] > losses[3] > losses[4]
    assert losses[4] < 0.095


def test_labels_chosen_for_their_uncertainty_do_not_drag_the_base_rate():
    votes, truth = rules(0.03, 30_000)
    model = LabelModel().fit(votes)
    chosen = np.argsort(-model.uncertainty(votes).priority)[:300]
    assert truth[chosen].mean() > 0.3
    model.fit(votes, labelled(truth, chosen))
    assert model.prevalence_ == pytest.approx(0.03, rel=0.15)
    assert model.predict_proba(votes)[:, 1].mean() == pytest.approx(0.03, rel=0.15)
