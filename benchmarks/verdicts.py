"""Whether probabilities and verdicts mean what they say, with no labels and with some."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.long_covid import collection_of, without_labels
from benchmarks.screening import FOLDER, with_mean
from labelmodel.metrics import score_metrics
from litsift import draft_task, load_task

MAIN, OTHER = (DATA / f"longcovid/{name}.jsonl.gz" for name in ("pubmed_2021", "hdruk"))


def topics():
    reviews = json.loads((FOLDER / "topics.json").read_text())
    return {name: one["topic"].partition(" (the source")[0] for name, one in reviews.items()}


def unseen_topics():
    """Reviews that played no part in choosing the constants of calibration and stopping."""
    reviews = json.loads((DATA / "llm/topics.json").read_text())
    return {
        name: reviews[name]["title"]
        for name in ("friends", "meijboom", "fisheries", "cohen_opioids")
    }


def review_sets():
    """Yield each set's name, and its reviews' files with their topics."""
    for name, folder, own in (
        ("twelve", FOLDER, topics()),
        ("unseen", DATA / "llm", unseen_topics()),
    ):
        yield name, {folder / f"{review}.jsonl.gz": topic for review, topic in own.items()}


def drafted(topic, more=""):
    """Return the task that `litsift init` writes, with more keys at its top."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task.toml")).write_text(more + draft_task("mine", topic), "utf-8")
        return load_task(path)


def columns(collection, *fields):
    predictions = list(collection.predictions())
    return [np.array([one[field] for one in predictions]) for field in fields]


def first_run(path, topic):
    records, truth = without_labels(path)
    with collection_of(records, drafted(topic)) as collection:
        probability, flagged = columns(collection, "probability", "relevant")
    shares = {"truly relevant": truth, "called relevant": flagged, "mean probability": probability}
    return {name: float(one.mean()) for name, one in shares.items()}


def after_labels(known, at_random, seed=0):
    """Label some relevant articles of pubmed_2021, and others at random, in one shuffled file."""
    (records, truth), chance = without_labels(MAIN), np.random.default_rng(seed)
    rows = chance.choice(np.flatnonzero(truth), known, replace=False)
    others = np.setdiff1d(np.arange(len(truth)), rows)
    rows = chance.permutation(np.append(rows, chance.choice(others, at_random, replace=False)))
    with collection_of(records) as collection:
        collection.label({"id": records[row]["id"], "label": int(truth[row])} for row in rows)
        probability, flagged, source = columns(collection, "probability", "relevant", "source")
    rest = source == "model"
    ranking = score_metrics(truth[rest], probability[rest], intervals=False)
    return {
        "sum of probabilities / relevant": probability.sum() / truth.sum(),
        "the same, unlabelled": probability[rest].sum() / truth[rest].sum(),
        "unlabelled relevant": float(truth[rest].sum()),
        "called relevant": float(flagged[rest].sum()),
        "recall": flagged[rest & truth].mean(),
        "AUC": ranking["auc"].value,
    }


def reliability():
    records, truth = without_labels(MAIN)
    with collection_of(records) as collection:
        (probability,) = columns(collection, "probability")
    edges = [0, 0.02, 0.1, 0.3, 0.7, 0.9, 1.01]
    bins = np.digitize(probability, edges) - 1
    return [
        {"probability from": edge, "articles": int((rows := bins == number).sum())}
        | {"predicted": probability[rows].mean(), "relevant": truth[rows].mean()}
        for number, edge in enumerate(edges[:-1])
    ]


def order_flips():
    """Return the relevant articles after two files, and how many differ in the other order."""
    files, members = [without_labels(path)[0] for path in (MAIN, OTHER)], []
    for first, second in (files, files[::-1]):
        with collection_of(first) as collection:
            collection.add(second)
            members.append({one["id"] for one in collection.predictions() if one["relevant"]})
    return {"relevant": len(members[0]), "flipped": len(members[0] ^ members[1])}


def main():
    for name, reviews in review_sets():
        rows = [{"review": path.name} | first_run(path, topic) for path, topic in reviews.items()]
        print_table(f"`init` with the title, and `run`: the {name} reviews", with_mean(rows))
    print_table("pubmed_2021 with no labels", reliability())
    rows = []
    for known, at_random in ((0, 0), (0, 100), (40, 0), (40, 100)):
        runs = [
            after_labels(known, at_random, seed) for seed in range(10 if known + at_random else 1)
        ]
        figures = {key: [run[key] for run in runs] for key in runs[0]}
        spread = {key: (np.mean(all_), min(all_), max(all_)) for key, all_ in figures.items()}
        rows.append({"known": known, "at random": at_random} | spread)
    print_table("pubmed_2021 after labels: the mean and the range of ten draws", rows)
    print_table("pubmed_2021 and hdruk, in either order", [order_flips()])
