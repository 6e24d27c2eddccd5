"""Label models on ten public vote matrices, with one set of defaults."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score
from snorkel.labeling.model import LabelModel as SnorkelModel

from benchmarks.common import DATA, print_table
from labelmodel import LabelModel, from_snorkel

LABELS, DRAWS = 100, 10
OURS, SUM = "litsift", "vote sum"


def snorkel(matrix, prevalence):
    model = SnorkelModel(verbose=False)
    balance = None if prevalence is None else [1 - prevalence, prevalence]
    model.fit(matrix, class_balance=balance, seed=0, progress_bar=False)
    return model.predict_proba(matrix)[:, 1]


def ours(matrix, prevalence, method="covariance", labels=None):
    votes = from_snorkel(matrix)
    return LabelModel(prevalence, method=method).fit(votes, labels).predict_proba(votes)[:, 1]


def scores(truth, probability):
    """AUC, F1 at 0.5 and Brier score, on the rows whose truth is not -1."""
    truth, probability = truth[truth >= 0], probability[truth >= 0]
    f1 = f1_score(truth, probability > 0.5)
    return roc_auc_score(truth, probability), f1, brier_score_loss(truth, probability)


def with_labels(matrix, truth, prevalence):
    """Mean scores on the rows left over, without and with labels drawn at random."""
    gold, unaided, results = np.flatnonzero(truth >= 0), ours(matrix, prevalence), []
    for seed in range(DRAWS):
        # One matrix has only 108 rows, so at most half are given away.
        given = np.random.default_rng(seed).choice(gold, min(LABELS, len(gold) // 2), replace=False)
        labels, rest = np.full(len(truth), -1), truth.copy()
        labels[given], rest[given] = truth[given], -1
        aided = ours(matrix, prevalence, labels=labels)
        results.append((scores(rest, unaided), scores(rest, aided)))
    return np.mean(results, axis=0)


def main():
    results, by_matrix = defaultdict(list), []
    for path in sorted((DATA / "votes").glob("*.npz")):
        stored = np.load(path)
        matrix, truth = stored["L"].astype(int), stored["y"].astype(int)
        prevalence = float(truth[truth >= 0].mean())
        predictions = {
            OURS: ours(matrix, prevalence),
            "Snorkel": snorkel(matrix, prevalence),
            SUM: ours(matrix, prevalence, "majority"),
            "the paper's formula": ours(matrix, prevalence, "paper"),
            "litsift, prevalence not given": ours(matrix, None),
            "Snorkel, prevalence not given": snorkel(matrix, None),
        }
        for name, probability in predictions.items():
            results[name].append(scores(truth, probability))
        unaided, aided = with_labels(matrix, truth, prevalence)
        results["litsift, on the rows left over"].append(unaided)
        results[f"litsift with {LABELS} labels, on the rows left over"].append(aided)
        estimated = LabelModel().fit(from_snorkel(matrix)).prevalence_
        aucs = {name: results[name][-1][0] for name in (OURS, "Snorkel", SUM)}
        by_matrix.append(
            {"matrix": path.stem, **aucs, "prevalence": prevalence, "estimated": estimated}
        )
    means = [
        {"method": name}
        | dict(zip(("AUC", "F1", "Brier"), np.mean(rows, axis=0), strict=True))
        | {
            "worst AUC against the vote sum": ""
            if "left" in name
            else (np.array(rows) - results[SUM])[:, 0].min()
        }
        for name, rows in results.items()
    ]
    print_table("Label models: means over the matrices", means)
    print_table("Label models: AUC and prevalence by matrix", by_matrix)
