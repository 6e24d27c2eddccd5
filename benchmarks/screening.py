"""Twelve systematic reviews, replayed ten records a step, in turn with ASReview's default model."""

import json
import subprocess
import tempfile

import numpy as np

from benchmarks.common import DATA, PEERS_PYTHON, ROOT, print_table, read_records, timed
from labelmodel.stopping import stopping_test
from litsift import simulate

FOLDER = DATA / "screening"
RECORDED = json.loads((FOLDER / "asreview_u4.json").read_text())
RUNS = 3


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


def stop_of(run):
    """Return the share read and the recall when the test, asked at every 1%, first says stop."""
    labels = np.array(run.relevant, bool)
    looks = np.linspace(0, len(labels), 101).astype(int)
    read = next(n for n in looks if stopping_test(labels[:n], len(labels)).may_stop)
    return read / len(labels), labels[:read].sum() / labels.sum()


def with_mean(rows):
    return [
        *rows,
        {"review": "mean"}
        | {key: np.mean([row[key] for row in rows]) for key in list(rows[0])[1:]},
    ]


def main():
    quality, stops = [], []
    for name, theirs in RECORDED.items():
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
        stops += map(stop_of, runs)
    print_table("Screening with the review task", with_mean(quality))
    read, recall = np.transpose(stops)
    row = {"mean share read": read.mean(), "mean recall": recall.mean(), "lowest": recall.min()}
    print_table(f"Where the stopping test stops, in {len(stops)} runs", [row])
