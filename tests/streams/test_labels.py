"""People's decisions, on both runners."""

import sqlite3
from contextlib import closing

import numpy as np

from litsift import Collection, publish_labels
from tests.streams.runners import shows
from tests.support import FRUIT_TASK, LEARNING_TASK, eventually, fruit_articles, orchard, write


def test_the_latest_decision_counts_and_outlasts_revisions(runner):
    runner.send(fruit_articles(40))
    runner.label([{"id": "x", "label": 1, "reviewer": "first reviewer"}])
    assert runner.status()["articles"] == 40

    runner.send([{"id": "x", "title": "stone"}])
    early = shows(runner, "x", source="human", relevant=True, reviewer="first reviewer")
    assert (early["probability"], early["uncertainty"]) == (1, 0)
    assert early["model_probability"] < 0.5

    runner.label([{"id": "x", "label": "yes"}, {"id": "x", "label": "exclude"}])
    runner.send([{"id": "x", "title": "apple pear plum"}])
    shows(runner, "x", revision=2, source="human", relevant=False)

    runner.label([{"id": "x", "label": "retract"}])
    shows(runner, "x", source="model", relevant=True)
    with Collection(runner.directory) as collection:
        assert [one["label"] for one in collection.decisions()] == [1, 1, 0, "retract"]


def test_labels_change_the_predictions_of_other_earlier_articles(idle_runner, tmp_path):
    runner, (articles, labels) = idle_runner, orchard(600)
    runner.start(write(tmp_path / "learning.toml", LEARNING_TASK))
    runner.send(articles)

    def accuracy(predictions):
        return np.mean([predictions[one["id"]]["relevant"] == one["label"] for one in labels[300:]])

    assert accuracy(eventually(lambda: len(all_ := runner.published()) == 600 and all_)) < 0.7
    runner.label(labels[:300])
    eventually(lambda: accuracy(runner.published()) > 0.9)
    published = runner.published()
    assert {published[one["id"]]["source"] for one in labels[300:]} == {"model"}

    runner.send([{"id": "new", "title": "Item", "abstract": "orchard w1 w2"}])
    new = shows(runner, "new", relevant=True)
    assert new["model"] == runner.status()["model"] > 1
    assert new["votes"]["text_1"] > 0.5


def test_each_criterion_has_its_own_labels(idle_runner, tmp_path):
    text = "prevalence = 0.3\n" + "".join(
        f"[criteria.{word}]\n[lfs.{word}]\nwords = '{word}'\nweight = 4\ncriterion = '{word}'\n"
        for word in ("apple", "pear")
    )
    runner = idle_runner
    runner.start(write(tmp_path / "two.toml", text))
    runner.send([{"id": "x", "title": "apple"}, {"id": "y", "title": "apple pear"}])
    shows(runner, "x", relevant=False, failed=["pear"])
    runner.label([{"id": "x", "labels": {"pear": 1}}, {"id": "y", "labels": {"apple": 0}}])
    shows(runner, "x", relevant=True, source="model", labels={"pear": 1}, failed=[])
    shows(runner, "y", relevant=False, source="human", failed=["apple"])


def test_bad_labels_become_dead_letters_and_a_tombstone_retracts(served, tmp_path):
    served.start(write(tmp_path / "fruit.toml", FRUIT_TASK))
    served.send([{"id": "x", "title": "stone"}])
    served.drained()
    assert publish_labels({"id": "x", "label": 1}, prefix=served.prefix).recorded == 1
    eventually(lambda: served.predictions()["x"]["source"] == "human")
    bad = [b"{", {"id": "x", "label": 7}, {"id": "x"}, {"id": "x", "labels": {"other": 1}}]
    served.send([*bad, (b"x", None)], "labels")
    eventually(lambda: served.predictions()["x"]["source"] == "model")
    assert served.drained()["dead_letters"] == len(bad)


def test_a_locked_folder_holds_up_only_the_curator(served, tmp_path):
    task = write(tmp_path / "fruit.toml", FRUIT_TASK)
    served.stop(served.start(task))
    with closing(sqlite3.connect(served.directory / "collection.sqlite")) as paused_curator:
        paused_curator.execute("BEGIN IMMEDIATE")
        started = served.start(task, wait=False)
        served.send([{"id": "x", "title": "stone"}])
        served.send([{"id": "x", "label": 1}], "labels")
        eventually(served.predictions, seconds=50)
    eventually(lambda: served.predictions()["x"]["source"] == "human")
    assert started.poll() is None
