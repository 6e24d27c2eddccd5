"""The time and memory that `litsift report` takes, beside an export of the same collection."""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate

from benchmarks.common import DATA, print_table, read_records, recombined
from litsift import Collection

SIZES = (30_000, 300_000)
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


def build(directory, count):
    """Make a collection in which people have decided every relevant article, and as many others."""
    labels = []

    def noted(article):
        if (truth := article.pop("truth")) or int(article["id"]) % 33 == 0:
            labels.append({"id": article["id"], "label": int(truth)})
        return article

    with Collection(directory, "longcovid") as collection:
        collection.add(map(noted, articles(count)))
        collection.label(labels)
        return collection.best(1)[1]


def measured(*arguments):
    """Return a command's seconds by the clock and on the processor, and its peak in MB."""
    started = time.perf_counter()
    command = subprocess.Popen([sys.executable, "-m", "litsift", *arguments])
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(directory, count, relevant):
    tree = f"{directory}/mtrees.bin"
    with open(tree, "w") as file:  # noqa: PTH123
        file.writelines(f"Heading {n};C{n % 20:02}.{n % 7:03}.{n:03}\n" for n in range(CONCEPTS))
    seconds, processor, megabytes = measured(
        "report", "--dir", directory, "--output", f"{directory}/report.html", "--mesh-tree", tree
    )
    _, export, _ = measured("export", "--dir", directory, "--output", os.devnull)
    return {
        "articles": f"{count:,}",
        "relevant": f"{relevant:,}",
        "seconds": f"{seconds:.1f}",
        "on the processor": f"{processor:.1f}",
        "peak MB": f"{megabytes:,.0f}",
        "times an export": f"{processor / export:.1f}",
    }


def main():
    rows = []
    for count in SIZES:
        # A child's peak memory starts at its parent's size, so the parent must stay small.
        with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1) as builder:
            rows.append(row(directory, count, builder.submit(build, directory, count).result()))
    print_table("litsift report", rows)
