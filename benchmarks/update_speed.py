"""What one more article costs, in a small and in a large collection."""

import statistics
import tempfile
import time
from contextlib import ExitStack

import numpy as np
from snorkel.labeling.model import LabelModel as SnorkelModel

from benchmarks.common import print_table, recombined, timed
from labelmodel import LabelModel, from_snorkel
from litsift import Collection

SIZES = (1000, 1_000_000)
REFIT_ROWS, LFS, PREVALENCE = 300_000, 20, 0.03
ROUNDS, CALLS_PER_ROUND = 7, 100


def planted(rows):
    random = np.random.default_rng(0)
    truth = random.random((rows, 1)) < PREVALENCE
    right = random.random((rows, LFS)) < np.linspace(0.6, 0.9, LFS)
    return np.where(random.random((rows, LFS)) < 0.5, right == truth, -1).astype(np.int8)


def median_cost(work, items, clock=time.process_time):
    return statistics.median(timed(work, item, clock=clock)[0] for item in items)


def label_model():
    """Rounds take turns, so that a busy moment hits all alike."""
    matrix = planted(max(SIZES))
    models = {
        rows: LabelModel(PREVALENCE).fit(from_snorkel(matrix[:rows]))
        for rows in (*SIZES, REFIT_ROWS)
    }
    new_rows, peer_matrix = (
        from_snorkel(matrix[:CALLS_PER_ROUND])[:, None],
        matrix[:REFIT_ROWS].astype(int),
    )
    costs, refits = {rows: [] for rows in models}, []
    for _ in range(ROUNDS):
        refit = SnorkelModel(verbose=False).fit
        refits.append(
            timed(
                lambda refit=refit: refit(
                    peer_matrix,
                    class_balance=[1 - PREVALENCE, PREVALENCE],
                    seed=0,
                    progress_bar=False,
                )
            )[0]
        )
        for rows, model in models.items():
            costs[rows].append(
                median_cost(lambda row, model=model: model.partial_fit(row).weights_, new_rows)
            )
    return {rows: statistics.median(times) for rows, times in costs.items()}, statistics.median(
        refits
    )


def collection():
    """Wall time, since the commit waits for the disk."""
    with ExitStack() as stack:
        collections = {}
        for size in SIZES:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            collections[size] = stack.enter_context(Collection(folder, "longcovid"))
            collections[size].add(recombined(size, sentences=2))
        costs = {size: [] for size in SIZES}
        for number in range(ROUNDS):
            articles = list(recombined(20, first_id=max(SIZES) + 20 * number))
            for size, one in collections.items():
                costs[size] += [
                    timed(one.add, item, clock=time.perf_counter)[0] for item in articles
                ]
    return {size: statistics.median(times) for size, times in costs.items()}


def main():
    model_costs, refit = label_model()
    small, large = SIZES
    rows = [
        {
            "one more article": work,
            f"at {small:,} (ms)": 1000 * costs[small],
            f"at {large:,} (ms)": 1000 * costs[large],
            "ratio": f"{costs[large] / costs[small]:.2f}",
        }
        for work, costs in (
            ("`partial_fit` and fresh weights, 20 LFs", model_costs),
            ("`Collection.add`: vote, count, alert and commit", collection()),
        )
    ]
    print_table("The cost of an update", rows)
    ours = model_costs[REFIT_ROWS]
    beside = {"litsift (ms)": 1000 * ours, "Snorkel's refit (ms)": f"{1000 * refit:.0f}"}
    print_table(f"One more row at {REFIT_ROWS:,} rows", [beside | {"ratio": f"{refit / ours:.0f}"}])
