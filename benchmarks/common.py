"""What the benchmarks share."""

import gzip
import json
import os
import random
import time
from pathlib import Path

DATA = Path(__file__).parent.parent / os.environ.get("LITSIFT_DATA", "../shared/data")


def read_records(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def recombined(count, first_id=0, sentences=9):
    """Yield distinct articles made of real titles and sentences."""
    records = read_records(DATA / "longcovid/pubmed_2021.jsonl.gz")
    stock = [part for record in records for part in record["abstract"].split(". ") if part]
    chance = random.Random(first_id)
    for number in range(first_id, first_id + count):
        abstract = ". ".join(chance.choices(stock, k=sentences))
        yield {"id": str(number), "title": chance.choice(records)["title"], "abstract": abstract}


def timed(work, *arguments, clock=time.process_time):
    """Return the seconds that one call takes, and its result."""
    started = clock()
    result = work(*arguments)
    return clock() - started, result


def print_table(title, rows):
    """Print dicts as a Markdown table."""
    print(f"\n### {title}\n")
    print("| " + " | ".join(rows[0]) + " |")
    print("|" + "---|" * len(rows[0]))
    for row in rows:
        print("| " + " | ".join(map(_cell, row.values())) + " |", flush=True)


def _cell(value):
    if isinstance(value, tuple):
        return "{:.3f} ({:.2f}-{:.2f})".format(*value)
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
