"""What people's labels add, with the files' own labels standing in for the people."""

import numpy as np

from benchmarks.common import DATA, print_table, read_records
from benchmarks.long_covid import collection_of, without_labels
from litsift import simulate

MAIN = DATA / "longcovid/pubmed_2021.jsonl.gz"
# Other ids give other held-out quarters and folds, so means over them are steadier.
SALTS = [f"-{number}" for number in range(8)]
READ = (0, 50, 100, 250, 500, 1000)


def found_early():
    rows = []
    for strategy in ("relevant", "uncertain", "random"):
        run = simulate(MAIN, task="longcovid", strategy=strategy, limit=520)
        shares = {f"after {share:.0%}": run.recall_after(share) for share in (0.02, 0.05, 0.1)}
        rows.append({"strategy": strategy} | shares)
    print_table("The share of pubmed_2021's relevant articles found, from no labels", rows)


def learning_curves():
    records, rows = read_records(MAIN), [{"labels": count} for count in READ]
    for strategy in ("uncertain", "random"):
        curves = []
        for salt in SALTS:
            renamed = [record | {"id": record["id"] + salt} for record in records]
            run = simulate(renamed, task="longcovid", strategy=strategy, limit=READ[-1])
            curves.append([step[2:] for step in run.curve if step.read in READ])
        for row, (auc, precision) in zip(rows, np.mean(curves, axis=0), strict=True):
            row |= {f"{strategy}: AUC": auc, f"{strategy}: average precision": precision}
    print_table("Learning curves on the held-out quarter of pubmed_2021", rows)


def held_out_auc(path, seed=None):
    """Label every article, truly or with the labels shuffled, and evaluate."""
    records, truth = without_labels(path)
    labels = truth if seed is None else np.random.default_rng(seed).permutation(truth)
    with collection_of(records) as collection:
        collection.label(
            {"id": one["id"], "label": int(label)}
            for one, label in zip(records, labels, strict=True)
        )
        return collection.evaluate()["samples"][1]


def shuffled_labels():
    true = held_out_auc(MAIN)
    keys = "auc", "average_precision", "sensitivity", "precision"
    rows = [
        {"method": method["name"]} | {key: (method.get(key) or {}).get("value") for key in keys}
        for method in true["methods"]
    ]
    print_table(f"All labels: {true['labels']} held out, {true['relevant']} relevant", rows)
    aucs = [held_out_auc(MAIN, seed)["methods"][0]["auc"]["value"] for seed in range(10)]
    row = {"mean": np.mean(aucs), "lowest": min(aucs), "highest": max(aucs)}
    print_table("Held-out AUC with the labels shuffled, ten times", [row])


def main():
    found_early()
    learning_curves()
    shuffled_labels()
