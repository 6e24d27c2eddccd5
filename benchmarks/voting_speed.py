"""The longcovid task's rules and grammar, beside Snorkel's applier with the same rules."""

import re

import pandas as pd
from snorkel.labeling import LabelingFunction, PandasLFApplier

from benchmarks.common import DATA, print_table, read_records, timed
from lfs import Voter, find_mentions, load_task, parse_article
from lfs.grammar import longcovid
from lfs.patterns import patterns_of

FILES = ("pubmed_2021", "transmission", "hdruk", "keyword_hits")
BATCH = 2000


def searcher(terms, default_fields):
    """One precompiled expression for each list of terms, as a careful user would write."""
    patterns = patterns_of(terms.words, terms.regex)
    search = re.compile("|".join(f"(?:{one.expression})" for one in patterns), re.M).search
    fields = terms.fields or default_fields
    return lambda row: any(search(row[field]) for field in fields)


def snorkel_lf(name, lf):
    own, classes = searcher(lf, lf.fields), {"relevant": 1, "irrelevant": 0, "abstain": -1}
    requires = searcher(lf.requires, lf.fields) if lf.requires else lambda row: True
    unless = searcher(lf.unless, lf.fields) if lf.unless else lambda row: False

    def vote(row):
        if lf.needs and not all(row[field] for field in lf.needs):
            return -1
        return classes[lf.vote if own(row) and requires(row) and not unless(row) else lf.otherwise]

    return LabelingFunction(name, vote)


def peer_votes(applier, records):
    """Lower-casing once is twice as quick as matching without regard to case."""
    frame = pd.DataFrame(
        {field: [record[field].lower() for record in records] for field in ("title", "abstract")}
        | {
            field: ["\n".join(record.get(field, ())).lower() for record in records]
            for field in ("mesh", "keywords", "topics")
        }
    )
    return applier.apply(frame, progress_bar=False)


def our_votes(voter, articles):
    batches = [voter.vote(articles[at : at + BATCH]) for at in range(0, len(articles), BATCH)]
    return pd.concat(pd.DataFrame(batch, columns=voter.names) for batch in batches)


def main():
    task = load_task("longcovid")
    rules = {name: lf for name, lf in task.spec.lfs.items() if lf.scans_text and not lf.grammar}
    applier, voter = PandasLFApplier([snorkel_lf(*rule) for rule in rules.items()]), Voter(task)
    find_mentions("long COVID")
    rows = []
    for name in FILES:
        records = read_records(DATA / f"longcovid/{name}.jsonl.gz")
        # Parses remembered from the last file would flatter this one.
        longcovid._parsed_length.cache_clear()
        ours, votes = timed(our_votes, voter, list(map(parse_article, records)))
        theirs, matrix = timed(peer_votes, applier, records)
        same = (votes[list(rules)].isin([0, 1]).to_numpy() == (matrix != -1)).mean()
        rows.append(
            {
                "file": name,
                "litsift, rules and grammar (articles/s)": f"{len(records) / ours:,.0f}",
                "Snorkel, rules alone": f"{len(records) / theirs:,.0f}",
                "ratio": f"{theirs / ours:.0f}",
                "same votes": f"{same:.2%}",
            }
        )
    print_table("Voting", rows)
