"""The twelve reviews with no start labels: from `litsift init` with the topic, and from nothing."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, read_records
from benchmarks.screening import FOLDER
from litsift import draft_task, simulate


def figures(records, task):
    run = simulate(records, task=task)
    return run.loss, run.wss95, run.relevant.index(True) + 1, run.relevant[:50].count(True)


def main():
    runs = {"the topic": [], "nothing": []}
    with tempfile.TemporaryDirectory() as folder:
        for name, review in json.loads((FOLDER / "topics.json").read_text()).items():
            records = read_records(FOLDER / f"{name}.jsonl.gz")
            text = draft_task(name, review["topic"].partition(" (the source")[0])
            (task := Path(folder, "task.toml")).write_text(text, "utf-8")
            runs["the topic"].append(figures(records, task))
            runs["nothing"].append(figures(records, "review"))
    keys = "loss", "WSS@95", "read until the first find", "found in the first 50"
    rows = [
        {"starting from": start} | dict(zip(keys, np.mean(all_, axis=0), strict=True))
        for start, all_ in runs.items()
    ]
    print_table("Means over the twelve reviews", rows)
