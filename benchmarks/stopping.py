"""How often the stopping test stops below its recall target in its worst case, a random order."""

import numpy as np

from benchmarks.common import print_table
from labelmodel.stopping import stopping_test

POOL, ORDERS = 3000, 200
# The test is likeliest to err at the last few finds before the target.
LOOKS = 12


def stops_too_soon(labels, target, confidence=0.95):
    """Whether a reviewer who looks just before each find would stop below the target."""
    finds = np.flatnonzero(labels)
    short = int(np.ceil(target * len(finds) - 1e-9))
    looks = finds[max(short - LOOKS, 0) : short]
    return any(stopping_test(labels[:at], len(labels), target, confidence).may_stop for at in looks)


def main():
    random, rows = np.random.default_rng(0), []
    for target in (0.95, 0.8):
        row = {"recall target": target}
        for relevant in (19, 41, 101, 301):
            orders = (random.permutation(np.arange(POOL) < relevant) for _ in range(ORDERS))
            row[f"{relevant} relevant"] = np.mean([stops_too_soon(one, target) for one in orders])
        rows.append(row)
    print_table(f"The share of {ORDERS} random orders stopped too soon, at 95% confidence", rows)
