"""The time and memory that `litsift report` takes, beside an export of the same collection."""

import os
import random
import tempfile
from itertools import accumulate
from pathlib import Path

from benchmarks.common import DATA, cost_of, print_table, read_records, recombined
from tests.support import LITSIFT, write, write_jsonl

SIZE = 30_000
RELEVANT_SHARE = 0.03
HEADINGS, MENTIONS, CONCEPTS = 12, 20, 20_000
TOPICS = ("Diagnosis", "Treatment", "Prevention", "Mechanism", "Case Report", "Transmission")


def articles(count):
    """Yield articles with every view. Real texts make the relevant ones; the views are invented."""
    files = (DATA / f"longcovid/{name}.jsonl.gz" for name in ("keyword_hits", "positives"))
    real = {one["id"]: one for file in files for one in read_records(file) if one["label"]}
    real = [one for one in real.values() if one.get("abstract")]
    chance, every = random.Random(0), round(1 / RELEVANT_SHARE)
    zipf = list(accumulate(1 / rank for rank in range(1, CONCEPTS + 1)))
    for number, article in enumerate(recombined(count, first_id=10**7)):
        relevant = number % every == 0 and number // every < RELEVANT_SHARE * count
        if relevant:
            source = real[number // every % len(real)]
            # A title of its own keeps a repeated text from being grouped as a duplicate.
            article |= {"title": f"{source['title']} {number}", "abstract": source["abstract"]}
        drawn = chance.choices(range(CONCEPTS), cum_weights=zipf, k=HEADINGS + MENTIONS)
        drawn = [concept + 50 * (relevant and concept % 3 == 0) for concept in drawn]
        yield article | {
            "date": f"{chance.randint(2020, 2022)}-{chance.randint(1, 12):02}",
            "mesh": [f"Heading {concept}" for concept in drawn[:HEADINGS]],
            "entities": [
                {"type": "Disease", "id": f"MESH:D{concept:06}", "text": f"Heading {concept}"}
                for concept in drawn[HEADINGS:]
            ],
            "topics": chance.sample(TOPICS, 2),
            "truth": relevant,
        }


def write_inputs(folder, count):
    """Write articles, decisions on every relevant one and as many others, and a MeSH tree."""
    labels = []

    def noted(article):
        if (truth := article.pop("truth")) or int(article["id"]) % 33 == 0:
            labels.append({"id": article["id"], "label": int(truth)})
        return article

    tree = (f"Heading {n};C{n % 20:02}.{n % 7:03}.{n:03}\n" for n in range(CONCEPTS))
    return (
        write_jsonl(folder / "articles.jsonl", map(noted, articles(count))),
        write_jsonl(folder / "labels.jsonl", labels),
        write(folder / "mtrees.bin", "".join(tree)),
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        file, labels, tree = write_inputs(folder := Path(name), SIZE)
        commands = (
            ("run", file, "--task", "longcovid"),
            ("label", labels),
            ("report", "--mesh-tree", tree),
            ("export", "--output", os.devnull),
        )
        *_, report, export = (cost_of(*LITSIFT, *one, cwd=folder) for one in commands)
    row = {"articles": f"{SIZE:,}", "seconds": f"{report.wall:.1f}", "peak MB": report.megabytes}
    print_table("litsift report", [row | {"times an export": f"{report.cpu / export.cpu:.1f}"}])
