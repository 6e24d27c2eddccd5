"""Voting and scoring with the whole longcovid task, beside Snorkel with scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
from snorkel.labeling import LabelingFunction, PandasLFApplier
from snorkel.labeling.model import LabelModel

from benchmarks.common import DATA, peer_rules, print_table, read_records, timed
from benchmarks.long_covid import collection_of
from benchmarks.peers.plain import TextModels, lowered, voter
from lfs.grammar import longcovid

FILES = ("pubmed_2021", "transmission", "hdruk", "keyword_hits")


def apply(applier, records):
    return applier.apply(pd.DataFrame(map(lowered, records)), progress_bar=False)


def peer(applier, label_model, text_models, records):
    votes = apply(applier, records)
    return votes, label_model.predict_proba(votes)[:, 1] + text_models.scores(records)


def main():
    rules, training = peer_rules(), read_records(DATA / "longcovid/positives.jsonl.gz")[:500]
    training += read_records(DATA / "longcovid/cord19.jsonl.gz")
    applier = PandasLFApplier([LabelingFunction(rule["name"], voter(rule)) for rule in rules])
    label_model = LabelModel(verbose=False)
    label_model.fit(votes := apply(applier, training), seed=0, progress_bar=False)
    text_models = TextModels(training, label_model.predict_proba(votes)[:, 1])
    rows = []
    with collection_of(training) as collection:
        list(collection.classify(training))
        for name in FILES:
            records = read_records(DATA / f"longcovid/{name}.jsonl.gz")
            # Parses remembered from the last file would flatter this one.
            longcovid._parsed_length.cache_clear()
            ours, predictions = timed(list, collection.classify(records))
            theirs, (matrix, _) = timed(partial(peer, applier, label_model, text_models), records)
            cast = [[one["votes"][rule["name"]] in (0, 1) for rule in rules] for one in predictions]
            rows.append(
                {
                    "file": name,
                    "litsift (articles/s)": f"{len(records) / ours:,.0f}",
                    "Snorkel and scikit-learn": f"{len(records) / theirs:,.0f}",
                    "ratio": f"{theirs / ours:.1f}",
                    "same rule votes": f"{np.mean(cast == (matrix != -1)):.2%}",
                }
            )
    print_table("Voting and scoring", rows)
