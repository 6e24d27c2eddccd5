"""The twelve reviews with no start labels: from `litsift init` with the topic, and from nothing."""

from dataclasses import replace

import msgspec
import numpy as np

from benchmarks.common import print_table, read_records
from benchmarks.screening import FOLDER
from benchmarks.verdicts import drafted, topics
from litsift import simulate


def figures(records, task):
    run = simulate(records, task=task)
    return run.loss, run.wss95, run.relevant.index(True) + 1, run.relevant[:50].count(True)


def main():
    runs = {"the topic": [], "the topic, without `self_trained`": [], "nothing": []}
    for name, topic in topics().items():
        records, task = read_records(FOLDER / f"{name}.jsonl.gz"), drafted(topic)
        lfs = {key: lf for key, lf in task.spec.lfs.items() if lf.learn != "votes"}
        plain = replace(task, spec=msgspec.structs.replace(task.spec, lfs=lfs))
        for all_, one in zip(runs.values(), (task, plain, "review"), strict=True):
            all_.append(figures(records, one))
    keys = "loss", "WSS@95", "read until the first find", "found in the first 50"
    rows = [
        {"starting from": start} | dict(zip(keys, np.mean(all_, axis=0), strict=True))
        for start, all_ in runs.items()
    ]
    print_table("Means over the twelve reviews", rows)
