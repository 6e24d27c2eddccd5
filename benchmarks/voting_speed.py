"""Voting and scoring with the whole longcovid task, beside Snorkel with scikit-learn."""

import gc
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from snorkel.labeling import LabelingFunction, PandasLFApplier
from snorkel.labeling.model import LabelModel

from benchmarks.common import DATA, peer_rules, print_table, read_records, timed
from benchmarks.long_covid import TASK, collection_of
from benchmarks.peers.plain import TextModels, lowered, voter
from labelmodel.votes import encode
from lfs import Voter, parse_article
from lfs.grammar import longcovid
from streams.storage.sqlite.archive import Archive

FILES = ("pubmed_2021", "transmission", "hdruk", "keyword_hits")
BATCH, TURNS = 2000, 7


def apply(applier, records):
    return applier.apply(pd.DataFrame(map(lowered, records)), progress_bar=False)


def peer(applier, label_model, text_models, records):
    votes = apply(applier, records)
    return votes, label_model.predict_proba(votes)[:, 1] + text_models.scores(records)


def our_scoring(directory):
    """Return what takes records to probabilities, as `peer` does."""
    with closing(Archive(directory, create=False)) as archive, archive.reading():
        scorer, ours = archive.scorer(), Voter(TASK)
        ours.classifiers = archive.classifiers(scorer.task_version)
    columns = list(map(ours.names.index, scorer.task_version.names))

    def probabilities(batch):
        votes = ours.vote(list(map(parse_article, batch)))
        return scorer.score(encode(votes[:, columns])).probability

    return lambda records: [
        probabilities(records[n : n + BATCH]) for n in range(0, len(records), BATCH)
    ]


def fresh_run(work, records):
    # Parses remembered from the last run would flatter this one.
    longcovid._parsed_length.cache_clear()
    gc.collect()
    return timed(work, records)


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
        contenders = (
            our_scoring(collection.directory),
            lambda records: list(collection.classify(records)),
            partial(peer, applier, label_model, text_models),
        )
        for name in FILES:
            records = read_records(DATA / f"longcovid/{name}.jsonl.gz")
            turns = [[fresh_run(work, records) for work in contenders] for _ in range(TURNS)]
            ours, as_records, theirs = np.median([[s for s, _ in turn] for turn in turns], axis=0)
            _, (_, predictions), (_, (matrix, _)) = turns[0]
            cast = [[one["votes"][rule["name"]] in (0, 1) for rule in rules] for one in predictions]
            rows.append(
                {
                    "file": name,
                    "litsift (articles/s)": f"{len(records) / ours:,.0f}",
                    "the peer": f"{len(records) / theirs:,.0f}",
                    "ratio": f"{theirs / ours:.1f}",
                    "through `classify`": f"{theirs / as_records:.1f}",
                    "same rule votes": f"{np.mean(cast == (matrix != -1)):.2%}",
                }
            )
    print_table("Voting and scoring", rows)
