"""Agreement with NCBI's Long Covid collection: each file as a new collection, with no labels."""

import re
import tempfile

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.common import DATA, print_table, read_records
from litsift import Collection

FILES = ("pubmed_2021", "hdruk", "cord19", "transmission", "keyword_hits", "positives")
# The text terms of PubMed's Long COVID filter, as the paper lists them.
QUERY_PHRASES = re.compile(
    r"\b(post acute sequelae of (sars cov 2|covid)|covid 19 sequelae|long haul covid"
    r"|covid long haul\w*|long covid|long term covid|chronic covid syndrome|post covid syndrome"
    r"|post covid 19 neurological syndrome)\b"
)


def query_finds(record):
    text = re.sub(r"\W+", " ", f"{record['title']} {record['abstract']}".lower())
    pasc = re.search(r"\bpasc\b", text) and re.search("covid 19|sars cov 2", text)
    return bool(pasc or QUERY_PHRASES.search(text))


def agreement(path, resamples=0):
    records = read_records(path)
    truth = np.array([record.pop("label") for record in records], bool)
    with tempfile.TemporaryDirectory() as folder, Collection(folder, "longcovid") as collection:
        collection.add(records)
        predictions = list(collection.predictions())
    probability, flagged = (
        np.array([one[field] for one in predictions]) for field in ("probability", "relevant")
    )
    query = np.array([query_finds(record) for record in records])
    result = {
        "file": path.name.split(".")[0],
        "auc": "",
        "95% interval": "",
        "average precision": "",
    }
    if not truth.all():
        result["auc"] = roc_auc_score(truth, probability)
        result["average precision"] = average_precision_score(truth, probability)
        samples = np.random.default_rng(0).integers(len(truth), size=(resamples, len(truth)))
        if aucs := [roc_auc_score(truth[rows], probability[rows]) for rows in samples]:
            result["95% interval"] = "{:.2f}-{:.2f}".format(*np.percentile(aucs, [2.5, 97.5]))
    return result | {
        "recall": flagged[truth].mean(),
        "precision": truth[flagged].mean(),
        "flagged": flagged.mean(),
        "query recall": query[truth].mean(),
    }


def main():
    rows = [agreement(DATA / f"longcovid/{name}.jsonl.gz", resamples=1000) for name in FILES]
    print_table("Agreement with NCBI's Long Covid collection", rows)
