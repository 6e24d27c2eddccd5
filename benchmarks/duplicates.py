"""Deduplication beside bib-dedupe on three searches with gold groups, and its cost at 300,000."""

import csv
import gzip
import json
import random
import subprocess
import tempfile
from itertools import batched
from pathlib import Path
from statistics import mean

from benchmarks.common import DATA, PEERS_PYTHON, ROOT, print_table, recombined, timed
from litsift import Collection
from litsift.api.sources import read_sources

SETS = ("stroke", "haematology", "digital_work")
LARGE, STEP = 300_000, 50_000


def gold_rows(name):
    with gzip.open(DATA / f"duplicates/{name}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return rows, [row.pop("gold_group") for row in rows]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def scores(found, gold):
    """Return the sensitivity and the false merges, given each row's found and gold group."""
    parts = len(set(zip(found, gold, strict=True)))
    return (len(gold) - parts) / (len(gold) - len(set(gold))), parts - len(set(found))


def groups_in(collection, ids):
    canonical = {one["id"]: one.get("duplicate_of", one["id"]) for one in collection.predictions()}
    return [canonical[one] for one in ids]


def imported(path, folder):
    """Return the CPU seconds of a whole import: reading, grouping, voting and storing."""
    with Collection(folder, "review") as collection:
        return timed(collection.add, path)[0]


def ours(path, gold, folder):
    seconds = imported(path, folder)
    ids = [copy.article.id for _, copies, _ in read_sources([path]) for copy in copies]
    gold_of, asked = dict(zip(ids, gold, strict=True)), 0
    with Collection(folder) as collection:
        alone = scores(groups_in(collection, ids), gold)
        while pairs := collection.possible_duplicates():
            one, other = (record["id"] for record in pairs[0]["records"])
            (collection.merge if gold_of[one] == gold_of[other] else collection.split)(one, other)
            asked += 1
        return alone, scores(groups_in(collection, ids), gold), asked, seconds


def theirs(path, gold):
    command = [PEERS_PYTHON, ROOT / "benchmarks/peers/bib_dedupe_groups.py", path]
    run = json.loads(subprocess.check_output(command).splitlines()[-1])
    first = {row: min(group) for group in run["groups"] for row in group}
    found = [first.get(row, row) for row in range(len(gold))]
    return scores(found, gold), run["seconds"]


def compared(name, folder):
    rows, gold = gold_rows(name)
    path = write_csv(folder / f"{name}.csv", rows)
    alone, answered, asked, seconds = ours(path, gold, folder / name)
    peer, peer_seconds = theirs(path, gold)
    return {
        "search": name,
        "records": len(gold),
        "sensitivity": alone[0],
        "false merges": alone[1],
        "pairs asked": f"{asked} ({asked / len(gold):.1%})",
        "then": answered[0],
        "then false": answered[1],
        "bib-dedupe": peer[0],
        "its false merges": peer[1],
        "times its speed": round(peer_seconds / seconds, 1),
    }


def citations(count):
    """Yield rows of real journals, authors and halves of titles. A fifth repeat an earlier one."""
    real = [row for name in SETS for row in gold_rows(name)[0]]
    chance, earlier = random.Random(0), []
    for article in recombined(count, sentences=5):
        if earlier and chance.random() < 0.2:
            row = chance.choice(earlier)
            yield row | {"Title": row["Title"].upper(), "Abstract": "", "Issue": ""}
            continue
        page, place = chance.randint(1, 2000), chance.choice(real)
        row = place | {"Author": chance.choice(real)["Author"], "DOI": ""}
        row |= {"Title": article["title"], "Abstract": article["abstract"]}
        earlier.append(row := row | {"Pages": f"{page}-{page + chance.randint(1, 12)}"})
        yield row


def growth(folder):
    with Collection(folder / "large", "review") as collection:
        for number, rows in enumerate(batched(citations(LARGE), STEP, strict=True), 1):
            path = write_csv(folder / f"{number}.csv", rows)
            # The machine's speed drifts, so the first file goes into an empty collection again.
            alone = imported(folder / "1.csv", folder / str(number))
            seconds, summary = timed(collection.add, path)
            yield {
                "records held": number * STEP,
                "duplicates in the last file": summary.duplicates,
                "CPU µs a record": round(1e6 * seconds / STEP),
                "times the first file's, just before": round(seconds / alone, 2),
            }


def main():
    with tempfile.TemporaryDirectory() as name:
        rows = [compared(one, Path(name)) for one in SETS]
        means = {
            key: mean(row[key] for row in rows) for key in ("sensitivity", "then", "bib-dedupe")
        }
        print_table("Duplicates", [*rows, dict.fromkeys(rows[0]) | {"search": "mean"} | means])
        print_table("Imports of 50,000 records", list(growth(Path(name))))
