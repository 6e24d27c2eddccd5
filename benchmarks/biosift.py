"""Every approach of the second paper, against the labels of BioSift's annotators."""

from benchmarks.common import DATA, print_table, read_records
from benchmarks.long_covid import collection_of
from litsift import compare

MIXED = read_records(DATA / "biosift/mixed.jsonl.gz")


def show(title, result, wanted=""):
    rows = [
        {"approach": row["approach"], "labels": row["labels"]} | row["scores"]["aggregate"]
        for row in result["approaches"]
        if row["approach"].startswith(wanted)
    ]
    print_table(f"{title}: {result['articles']} articles, {result['relevant']} relevant", rows)


def main():
    show("mixed", compare(MIXED))
    with collection_of(
        records := read_records(DATA / "biosift/positives.jsonl.gz"), "biosift"
    ) as one:
        print_table("positives, as a new collection", [{"recall": one.best(0)[1] / len(records)}])
