"""What the benchmarks share."""

import gzip
import json
import os
import random
import resource
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from lfs import load_task
from lfs.rules.patterns import patterns_of

ROOT = Path(__file__).parent.parent
DATA = ROOT / os.environ.get("LITSIFT_DATA", "../shared/data")
PEERS_PYTHON = ROOT / ".venv/peers/bin/python"
_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: int


def read_records(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def recombined(count, first_id=0, sentences=9):
    """Yield distinct articles made of halves of real titles, and real sentences."""
    records = read_records(DATA / "longcovid/pubmed_2021.jsonl.gz")
    stock = [part for record in records for part in record["abstract"].split(". ") if part]
    chance = random.Random(first_id)
    for number in range(first_id, first_id + count):
        abstract = ". ".join(chance.choices(stock, k=sentences))
        start, end = (one["title"].split() for one in chance.choices(records, k=2))
        title = " ".join(start[: len(start) // 2] + end[len(end) // 2 :])
        yield {"id": str(number), "title": title, "abstract": abstract}


def peer_rules():
    """Return the longcovid task's rules, but not its grammar, with one expression for each list."""

    def joined(terms, lf):
        patterns = patterns_of(terms.words, terms.regex)
        expression = "|".join(f"(?:{one.expression})" for one in patterns)
        return {"regex": expression, "fields": terms.fields or lf.fields}

    return [
        {"name": name, "own": joined(lf, lf), "weight": lf.weight or 2}
        | {key: (terms := getattr(lf, key)) and joined(terms, lf) for key in ("requires", "unless")}
        | {key: getattr(lf, key) for key in ("needs", "vote", "otherwise")}
        for name, lf in load_task("longcovid").spec.lfs.items()
        if lf.words or lf.regex
    ]


def write_peer_rules(folder):
    (path := folder / "rules.json").write_text(json.dumps(peer_rules()))
    return path


def cost_of(*command, cwd=ROOT):
    """Run a command to its end. Its memory is the highest sum over its processes."""
    started, peak = time.perf_counter(), 0
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(list(map(str, command)), cwd=cwd, **quiet) as process:
        while process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(one.memory_info().rss for one in (process, *process.children()))
                )
            # Looking takes CPU from a job on both cores, so a long one is looked at less often.
            time.sleep(max((time.perf_counter() - started) / 100, _SAMPLE_SECONDS))
    assert process.returncode == 0, command
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    return Cost(cpu, time.perf_counter() - started, peak >> 20)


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
