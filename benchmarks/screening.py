"""Twelve systematic reviews, replayed ten records a step, in turn with ASReview's default model."""

import json
import subprocess
import tempfile

import numpy as np

from benchmarks.common import DATA, PEERS_PYTHON, ROOT, print_table, read_records, timed
from litsift import simulate

FOLDER = DATA / "screening"
RUNS = 3


def asreview_results():
    return json.loads((FOLDER / "asreview_u4.json").read_text())


def starts(records):
    """Run k starts from the k-th relevant and the k-th irrelevant record."""
    rows = ([n for n, one in enumerate(records) if one["label"] == label] for label in (1, 0))
    return list(zip(*rows, strict=False))[:RUNS]


def ours(records, start, **options):
    return simulate(records, start=[records[row]["id"] for row in start], **options)


def asreview_seconds(path, start):
    """Its simulator stops at the last relevant record, while ours goes on to the end."""
    command = PEERS_PYTHON, ROOT / "benchmarks/peers/asreview_time.py", path, *map(str, start)
    with tempfile.TemporaryDirectory() as folder:
        return float(subprocess.check_output(command, cwd=folder))


def means(runs):
    return np.mean([(run.loss, run.wss95) for run in runs], axis=0).tolist()


def with_mean(rows):
    return [
        *rows,
        {"review": "mean"}
        | {key: np.mean([row[key] for row in rows]) for key in list(rows[0])[1:]},
    ]


def main():
    quality = []
    for name, theirs in asreview_results().items():
        records = read_records(path := FOLDER / f"{name}.jsonl.gz")
        seconds, runs = zip(
            *(timed(ours, records, start) for start in starts(records)), strict=True
        )
        loss, wss95 = means(runs)
        quality.append(
            {"review": name, "loss": loss, "ASReview's loss": theirs["loss"], "WSS@95": wss95}
            | {"ASReview's WSS@95": theirs["wss95"], "seconds": seconds[0]}
            | {"ASReview's seconds": asreview_seconds(path, starts(records)[0])}
        )
    print_table("Screening with the review task", with_mean(quality))
