import itertools
import math

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import brier_score_loss

from labelmodel import LabelModel
from tests.labelmodel.planted import rules, two_sided


def literal(votes, prevalence):
    """The paper's formulas, one loop for each sum."""
    rows = [[0.5 if math.isnan(vote) else vote for vote in row] + [prevalence] for row in votes]
    lfs, n, z = range(len(rows[0])), len(rows), 1.959964

    def agree(i, j):
        return sum((2 * row[i] - 1) * (2 * row[j] - 1) for row in rows) / n

    def beyond_chance(i, j):
        rate = (agree(i, j) + 1) / 2
        centre = (rate + z * z / (2 * n)) / (1 + z * z / n)
        reach = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / (1 + z * z / n)
        if (rate * n).is_integer():
            interval = binomtest(int(rate * n), n).proportion_ci(method="wilson")
            assert (centre - reach, centre + reach) == pytest.approx(interval, abs=1e-6)
        return not centre - reach <= 0.5 <= centre + reach

    accuracies = []
    for i in lfs:
        estimates = []
        for j, k in itertools.combinations([lf for lf in lfs if lf != i], 2):
            if beyond_chance(i, j) and beyond_chance(i, k) and beyond_chance(j, k):
                ratio = agree(i, j) * agree(i, k) / agree(j, k)
                if ratio > 0:
                    estimates.append(math.sqrt(ratio) / 2 + 1 / 2)
        accuracies.append(min(np.mean(estimates), 0.999) if estimates else 0.5)
    scores = [
        sum((2 * vote - 1) * math.log(a / (1 - a)) for vote, a in zip(row, accuracies, strict=True))
        for row in rows
    ]
    return accuracies[:-1], [1 / (1 + math.exp(-score)) for score in scores]


@pytest.mark.parametrize("seed", range(6))
def test_equals_a_literal_transcription(seed):
    random = np.random.default_rng(seed)
    prevalence = [0.5, 0.2, 0.03][seed % 3]
    votes, _ = two_sided(prevalence, 256, (0.9, 0.8, 0.7, 0.55, 0.5, 0.3), seed=seed)
    votes[:, 1] = 0.5 + (votes[:, 1] - 0.5) * random.integers(0, 11, len(votes)) / 10
    votes[random.random(len(votes)) < 0.3, 2] = math.nan
    accuracies, probabilities = literal(votes.tolist(), prevalence)
    model = LabelModel(prevalence, method="paper").fit(votes)
    assert model.accuracies_ == pytest.approx(accuracies)
    assert model.predict_proba(votes)[:, 1] == pytest.approx(probabilities)


def test_labels_recalibrate_without_changing_the_ranking():
    votes, truth = two_sided(0.5, 4000, coverage=1)
    votes = np.hstack([votes[:, 4:]] * 3)
    plain = LabelModel(0.5, method="paper").fit(votes)
    labelled = LabelModel(0.5, method="paper").fit(
        votes, np.where(np.arange(4000) < 200, truth, -1)
    )
    before, after = (model.predict_proba(votes[200:])[:, 1] for model in (plain, labelled))
    assert brier_score_loss(truth[200:], after) < brier_score_loss(truth[200:], before) - 0.01
    scores = plain.decision_function(votes), labelled.decision_function(votes)
    assert np.corrcoef(*scores)[0, 1] == pytest.approx(1)


def test_majority_counts_votes_and_a_tie_is_no():
    votes, _ = rules(0.4, 500)
    ayes, noes = (votes == 1).sum(axis=1), (votes == 0).sum(axis=1)
    model = LabelModel(method="majority").fit(votes)
    assert model.predict(votes).tolist() == (ayes > noes).tolist()
    assert model.predict_proba(votes[ayes == noes]) == pytest.approx(0.5)


def test_uncertainty_is_distance_and_the_spread_under_masking():
    model = LabelModel(0.5, method="majority", threshold=0.5).fit([[1] * 6])
    rows = [[1, 1, 1, 0, 0, 0], [0.5] * 6, [1] * 6]
    distance, spread, priority = model.uncertainty(rows)
    assert distance == pytest.approx([0, 0, 1 / (1 + math.exp(-6)) - 0.5], abs=1e-6)
    # Any three of the first row's votes add up to 1 or -1, nine times in ten.
    assert spread == pytest.approx([math.tanh(0.5), 0, 0], abs=1e-6)
    assert priority[0] > priority[1] > priority[2]
