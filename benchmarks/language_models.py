"""Eight reviews with recorded answers of large language models. No such model is run here."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, print_table, read_records
from benchmarks.screening import ours, starts, with_mean
from labelmodel.stopping import Reading, stopping_test
from lfs.models.questions import GRADES
from litsift import Collection, simulate
from tests.chat_server import ChatServer

CAPABLE = {
    "friends": "gpt-4o-mini",
    "meijboom": "gpt-4o-mini",
    "oud": "gpt-4o-mini",
    "fisheries": "gpt-4-1106-preview",
    "cohen_opioids": "deepseek-v3",
}
POOR = {
    "cohen_adhd": "llama-3.1-8b",
    "cohen_antipsychotics": "llama-3.1-8b",
    "jeyaraman": "gpt-4o-mini",
}
BUDGET = "30%"


def asked_about(records, folder):
    """Return the ids that `ask` spends the budget on, from a server that replays the answers."""
    recorded = {one["title"][:1000]: one["score"] for one in records}

    def replay(article, *_):
        score = recorded.get(article["title"])
        return [
            (
                min(GRADES, key=lambda word: abs(GRADES[word] - (0.5 if score is None else score))),
                "",
            )
        ]

    (task := folder / "ask.toml").write_text('extends = "review"\n[lfs.model]\nask = "It fits."')
    os.environ["XDG_CACHE_HOME"] = str(folder)
    with Collection(folder / "asked", task) as collection, closing(ChatServer(replay)) as server:
        collection.add(
            {key: one.get(key) for key in ("id", "title", "abstract")} for one in records
        )
        collection.ask(BUDGET, server=server.url, model="recorded")
        return {one["id"] for one in collection.predictions() if one["votes"]["model"] is not None}


def share_read(run):
    """Return how much is read when the stopping test first passes, asked every ten articles."""
    labels = [bool(one) for one in run.relevant]
    stops = (
        read
        for read in range(10, len(labels), 10)
        if stopping_test(Reading.closed(labels[:read], len(labels))).may_stop
    )
    read = next(stops, len(labels))
    return read / len(labels), sum(labels[:read]) / sum(labels)


def measured(name, model):
    records = [
        {key: value for key, value in one.items() if key != "llm"} | {"score": one["llm"][model]}
        for one in read_records(DATA / f"llm/{name}.jsonl.gz")
    ]
    with tempfile.TemporaryDirectory() as folder:
        (task := Path(folder, "task.toml")).write_text(
            'extends = "review"\n[lfs.model]\ncolumn = "score"'
        )
        asked = asked_about(records, Path(folder))
        some = [one if str(one["id"]) in asked else one | {"score": None} for one in records]
        alone, both, part = (
            [ours(given, start, **options) for start in starts(records)]
            for given, options in ((records, {}), (records, {"task": task}), (some, {"task": task}))
        )
        unlabelled = simulate(records, task=task, limit=0)
    (before, _), (after, recall) = (
        np.mean(list(map(share_read, runs)), axis=0) for runs in (alone, both)
    )
    return {
        "review": name,
        "labels alone": np.mean([run.loss for run in alone]),
        "answers alone": unlabelled.loss,
        "both": np.mean([run.loss for run in both]),
        f"both, {BUDGET} asked": np.mean([run.loss for run in part]),
        "read at the stop, labels alone": before,
        "read, both": after,
        "recall then": recall,
    }


def main():
    rows = with_mean([measured(*one) for one in CAPABLE.items()])
    print_table("Screening loss with capable models", rows)
    _, alone, unlabelled, both, part, *_ = rows[-1].values()
    print(
        f"\nAgainst labels alone: {both / alone:.3f} times the loss, and {unlabelled / alone:.3f} "
        f"with no labels. Asking about {BUDGET} gives "
        f"{(alone - part) / (alone - both):.0%} of the gain."
    )
    rows = [measured(*one) for one in POOR.items()]
    print_table(
        "With a small model, or wrong criteria",
        [one | {"ratio": one["both"] / one["labels alone"]} for one in rows],
    )
