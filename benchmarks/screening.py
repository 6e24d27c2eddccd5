"""Twelve systematic reviews, replayed with the review task beside ASReview's recorded scores."""

import json

import numpy as np

from benchmarks.common import DATA, print_table, read_records, timed
from litsift import simulate


def main():
    peer, rows = json.loads((DATA / "screening/asreview_u4.json").read_text()), []
    for name, theirs in peer.items():
        records = read_records(DATA / f"screening/{name}.jsonl.gz")
        ayes, noes = ([one["id"] for one in records if one["label"] == label] for label in (1, 0))
        runs = [
            timed(lambda start, records=records: simulate(records, start=start), start)
            for start in list(zip(ayes, noes, strict=False))[:3]
        ]
        seconds, loss, wss95 = np.mean([(time, run.loss, run.wss95) for time, run in runs], axis=0)
        rows.append(
            {"review": name, "loss": loss, "ASReview's loss": theirs["loss"], "WSS@95": wss95}
            | {"ASReview's WSS@95": theirs["wss95"], "seconds": seconds}
        )
    means = {key: np.mean([row[key] for row in rows]) for key in list(rows[0])[1:]}
    print_table("Screening with the review task", [*rows, {"review": "mean"} | means])
