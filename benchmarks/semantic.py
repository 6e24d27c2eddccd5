"""The screening benchmark with embeddings. The first run computes them, at some 50 a second."""

from benchmarks.common import print_table, read_records
from benchmarks.screening import FOLDER, asreview_results, means, ours, starts, with_mean


def main():
    rows = []
    for name in asreview_results():
        records = read_records(FOLDER / f"{name}.jsonl.gz")
        loss, wss95 = means([ours(records, start, semantic=True) for start in starts(records)])
        rows.append({"review": name, "loss": loss, "WSS@95": wss95})
    print_table("Screening with --semantic", with_mean(rows))
