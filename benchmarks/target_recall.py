"""An update: 70% of a review is screened, and `target_recall` cuts the other 30%."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.long_covid import collection_of, without_labels
from benchmarks.screening import RUNS, with_mean
from benchmarks.verdicts import columns, drafted, review_sets


def update(path, topic, seed):
    """The files have no dates, so the later articles are drawn at random."""
    records, truth = without_labels(path)
    earlier, later = np.split(
        np.random.default_rng(seed).permutation(len(truth)), [round(0.7 * len(truth))]
    )
    task = drafted(topic, "target_recall = 0.95\n")
    with collection_of([records[row] for row in earlier], task) as collection:
        collection.label({"id": records[row]["id"], "label": int(truth[row])} for row in earlier)
        collection.add(records[row] for row in later)
        probability, flagged = (
            one[len(earlier) :] for one in columns(collection, "probability", "relevant")
        )
    relevant = truth[later]
    return flagged[relevant].mean(), flagged.mean(), probability.sum() / relevant.sum()


def main():
    keys = "relevant articles kept", "left to read", "sum of probabilities / relevant"
    for name, reviews in review_sets():
        rows = []
        for path, topic in reviews.items():
            runs = [update(path, topic, seed) for seed in range(RUNS)]
            rows.append({"review": path.name} | dict(zip(keys, np.mean(runs, axis=0), strict=True)))
        print_table(f"The {name} reviews: means of {RUNS} draws", with_mean(rows))
