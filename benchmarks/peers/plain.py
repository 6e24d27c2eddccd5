"""The task in plain `re` and scikit-learn:  python -m benchmarks.peers.plain RULES IN OUT"""

import json
import random
import re
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

CLASSES = {"relevant": 1, "irrelevant": 0, "abstain": -1}
# As many as litsift trains on.
SAMPLE, BATCH = 20_000, 5000


def searcher(terms):
    search, fields = re.compile(terms["regex"], re.M).search, terms["fields"]
    return lambda row: any(search(row[field]) for field in fields)


def voter(rule):
    """Return a function that votes 1, 0 or -1 on a lower-cased row."""
    own, needs = searcher(rule["own"]), rule["needs"]
    requires = searcher(rule["requires"]) if rule["requires"] else lambda _: True
    unless = searcher(rule["unless"]) if rule["unless"] else lambda _: False
    vote, otherwise = CLASSES[rule["vote"]], CLASSES[rule["otherwise"]]

    def cast(row):
        if needs and not all(row[field] for field in needs):
            return -1
        return vote if own(row) and requires(row) and not unless(row) else otherwise

    return cast


def lowered(record):
    """Lower-casing once is twice as quick as matching without regard to case."""
    texts = {field: record.get(field, "").lower() for field in ("title", "abstract")}
    lists = ("mesh", "keywords", "topics")
    return texts | {field: "\n".join(record.get(field, ())).lower() for field in lists}


class TextModels:
    """Two linear models on TF-IDF, like the task's two that need no labels."""

    def __init__(self, records, weak):
        self.features = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        hits = ["long covid" in text.lower() for text in self.texts(records)]
        rows = self.features.fit_transform(self.texts(records))
        self.model = Ridge().fit(rows, np.column_stack((weak, hits)))

    def scores(self, records):
        return self.model.predict(self.features.transform(self.texts(records))).sum(axis=1)

    @staticmethod
    def texts(records):
        return [f"{record['title']} {record.get('abstract', '')}" for record in records]


class Rules:
    def __init__(self, path):
        rules = json.loads(Path(path).read_text())
        self.voters, self.weights = list(map(voter, rules)), [one["weight"] for one in rules]

    def votes(self, record):
        row = lowered(record)
        return [cast(row) for cast in self.voters]

    def probabilities(self, votes):
        signs = np.choose(np.array(votes) + 1, (0, -1, 1))
        return 1 / (1 + np.exp(3.5 - signs @ self.weights))


def main(rules_path, source, target):
    rules = Rules(rules_path)
    with Path(source).open() as file:
        records = list(map(json.loads, file))
    weak = rules.probabilities(list(map(rules.votes, records)))
    sample = random.Random(0).sample(range(len(records)), min(SAMPLE, len(records)))
    models = TextModels([records[row] for row in sample], weak[sample])
    with Path(target).open("w") as file:
        for start in range(0, len(records), BATCH):
            batch = records[start : start + BATCH]
            scores = weak[start : start + BATCH] + models.scores(batch)
            for record, score in zip(batch, scores.tolist(), strict=True):
                file.write(json.dumps({"id": record["id"], "score": score}) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
