"""Agreement with NCBI's Long Covid collection: each file as a new collection, with no labels."""

import tempfile
from contextlib import contextmanager
from dataclasses import replace

import msgspec
import numpy as np

from benchmarks.common import DATA, print_table, read_records
from labelmodel.metrics import decision_metrics, score_metrics
from lfs import load_task, parse_article
from lfs.rules.matching import query_hits
from litsift import Collection

FILES = ("pubmed_2021", "hdruk", "cord19", "transmission", "keyword_hits", "positives")
TASK = load_task("longcovid")
QUERY = "PubMed's Long COVID filter"


def without_labels(path, salt=""):
    """Return a file's articles, and apart from them their labels. `salt` changes the ids."""
    records = [record | {"id": record["id"] + salt} for record in read_records(path)]
    return records, np.array([record.pop("label") for record in records], bool)


@contextmanager
def collection_of(records, task=TASK):
    with tempfile.TemporaryDirectory() as folder, Collection(folder, task) as collection:
        collection.add(records)
        yield collection


def measure(predictions, truth):
    predictions = list(predictions)
    probability, flagged = (
        np.array([one[field] for one in predictions]) for field in ("probability", "relevant")
    )
    ranking, deciding = score_metrics(truth, probability), decision_metrics(truth, flagged)
    return {
        "AUC": ranking["auc"],
        "average precision": ranking["average_precision"],
        "recall": deciding["sensitivity"],
        "precision": deciding["precision"] if ranking["auc"] else None,
        "flagged": float(flagged.mean()),
    }


def agreement(path, task=TASK, salt=""):
    records, truth = without_labels(path, salt)
    with collection_of(records, task) as collection:
        result = measure(collection.predictions(), truth)
    hits = query_hits(TASK.spec.comparisons, list(map(parse_article, records)))[QUERY]
    return result | {"query recall": float(hits[truth].mean())}


def frozen(folder):
    """Classify the other files with the model of `pubmed_2021`, which learns nothing from them."""
    with collection_of(without_labels(folder / "pubmed_2021.jsonl.gz")[0]) as collection:
        for name in ("positives", "hdruk", "cord19"):
            records, truth = without_labels(folder / f"{name}.jsonl.gz")
            yield {"file": name} | measure(collection.classify(records), truth)


def main():
    folder = DATA / "longcovid"
    rows = [{"file": name} | agreement(folder / f"{name}.jsonl.gz") for name in FILES]
    print_table("Agreement with NCBI's Long Covid collection", rows)

    rules = {name: lf for name, lf in TASK.spec.lfs.items() if not lf.learn}
    # Alone, the rules count at their full weights, which the default threshold fits.
    plain = {
        name: msgspec.structs.replace(one, threshold=0.5)
        for name, one in TASK.spec.criteria.items()
    }
    rules_alone = replace(TASK, spec=msgspec.structs.replace(TASK.spec, lfs=rules, criteria=plain))
    rows = [
        {"file": name} | agreement(folder / f"{name}.jsonl.gz", rules_alone) for name in FILES[:3]
    ]
    print_table("Without the learned LFs", rows)

    print_table("The model of pubmed_2021, frozen", list(frozen(folder)))

    runs = [agreement(folder / "pubmed_2021.jsonl.gz", salt=f"-{n}") for n in range(10)]
    figures = {key: [run[key].value for run in runs] for key in list(runs[0])[:4]}
    spread = {key: f"{min(all_):.3f} to {max(all_):.3f}" for key, all_ in figures.items()}
    print_table("pubmed_2021 with ten other sets of ids, and so other folds", [spread])
