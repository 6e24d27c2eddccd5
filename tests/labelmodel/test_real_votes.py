import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from labelmodel import LabelModel, from_snorkel


def test_beats_the_sum_of_votes_on_ten_public_matrices(data):
    scores = []
    for path in sorted((data / "votes").glob("*.npz")):
        stored = np.load(path)
        votes, gold = from_snorkel(stored["L"]), stored["y"] >= 0
        truth = stored["y"][gold]
        predicted = LabelModel(truth.mean()).fit(votes).predict_proba(votes[gold])[:, 1]
        plain = roc_auc_score(truth, votes[gold].sum(axis=1))
        scores.append((roc_auc_score(truth, predicted), f1_score(truth, predicted >= 0.5), plain))
    auc, f1, plain = np.array(scores).T
    assert len(scores) == 10
    assert auc.mean() >= 0.875
    assert f1.mean() >= 0.74
    assert (auc - plain).min() >= -0.02
