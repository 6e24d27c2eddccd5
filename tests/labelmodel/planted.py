"""Vote matrices whose truth is known."""

import numpy as np

ACCURACIES = (0.9, 0.85, 0.8, 0.8, 0.75, 0.7, 0.7, 0.6)


def two_sided(prevalence, rows, accuracies=ACCURACIES, coverage=0.8, seed=0):
    """LFs that vote both ways, and are as accurate in one class as in the other."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < prevalence
    right = random.random((rows, len(accuracies))) < accuracies
    cast = random.random(right.shape) < coverage
    return np.where(cast, right == truth[:, None], 0.5), truth.astype(int)


def rules(prevalence, rows, seed=0):
    """LFs that vote one way or abstain, as keyword rules do: six for and two against."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < prevalence
    if_relevant = [0.7, 0.6, 0.5, 0.5, 0.4, 0.3, 0.05, 0.1]
    if_not = [0.005, 0.02, 0.01, 0.05, 0.03, 0.002, 0.4, 0.3]
    fires = random.random((rows, 8)) < np.where(truth[:, None], if_relevant, if_not)
    return np.where(fires, [1, 1, 1, 1, 1, 1, 0, 0], 0.5), truth.astype(int)


def observed_accuracies(votes, truth):
    cast = (votes == 0) | (votes == 1)
    return (votes == truth[:, None]).sum(axis=0) / cast.sum(axis=0)


def swing(model):
    """The log-odds between each LF's vote for and its vote against."""
    return model.weights_.for_ - model.weights_.against
