"""Calibration, `target_recall` and changes of verdict, in both runners."""

import numpy as np
import pytest

from litsift import Collection
from tests.streams.runners import OnKafka
from tests.support import FRUIT_TASK, eventually, fruit_articles, orchard, write

HINTS = "name = 'fruit'\nprevalence = 0.1\n" + "".join(
    f"[lfs.{word}]\nwords = '{word}'\nweight = 2\n" for word in ("a", "item", "apple", "pear")
)


def trained_on(runner, articles, labels=0):
    def done():
        trained = runner.status()["trained_on"] or {}
        return trained.get("articles") == articles and trained["labels"] >= labels

    eventually(done)


def changes(runner):
    with Collection(runner.directory) as collection:
        return {
            one["id"]: (one["change"], one["cause"]) for one in collection.changes("2020-01-01")
        }


def test_words_that_every_article_has_do_not_make_it_relevant(idle_runner, tmp_path):
    task, articles = write(tmp_path / "hints.toml", HINTS), fruit_articles(400)
    idle_runner.start(task)
    idle_runner.send(articles)
    trained_on(idle_runner, 400)
    with Collection(tmp_path / "alone", task) as alone:
        alone.add(articles)
        expected = {one["id"]: one["probability"] for one in alone.predictions()}
    assert 0.05 < np.mean(list(expected.values())) < 0.15

    def settled():
        now = idle_runner.published()
        return (
            all(abs(now[key]["probability"] - one) <= 0.05 for key, one in expected.items()) and now
        )

    assert all(one["provisional"] for one in eventually(settled).values())
    held = {key: one["probability"] for key, one in idle_runner.articles().items()}
    assert held == pytest.approx(expected)
    assert "No verdicts yet" in idle_runner.status()["criteria"]["fruit"]["verdicts"]


def test_target_recall_picks_the_cut_for_an_update(idle_runner, tmp_path):
    text = "name = 'orchard'\ntarget_recall = 0.9\nlearning = {members = 1, held_out = 0}\n"
    idle_runner.start(write(tmp_path / "t.toml", text + "[lfs.text]\nlearn = 'labels'"))
    articles, labels = orchard(900)
    idle_runner.send(articles[:600])
    idle_runner.label(labels[:600])
    idle_runner.send(articles[600:])
    trained_on(idle_runner, 900, labels=580)
    truth = np.array([one["label"] for one in labels[600:]], bool)

    def kept():
        now = idle_runner.published()
        flagged = np.array([now[one["id"]]["relevant"] for one in articles[600:]])
        return flagged[truth].mean() > 0.82 and flagged.mean() < 0.4

    eventually(kept)
    assert "To keep 90%" in idle_runner.status()["criteria"]["orchard"]["verdicts"]


def test_what_enters_and_leaves_is_told(runner, tmp_path):
    runner.send([*fruit_articles(60), *({"id": one, "title": "apple pear plum"} for one in "xy")])
    trained_on(runner, 62)

    def agrees():
        members = {key for key, one in runner.articles().items() if one["relevant"]}
        return changes(runner) == dict.fromkeys(members, ("entered", "new")) and members

    assert eventually(agrees) >= {"x", "y"}
    runner.label([{"id": "x", "label": 0}])
    runner.send([{"id": "y", "deleted": True}])
    eventually(lambda: changes(runner).keys().isdisjoint("xy"))
    if isinstance(runner, OnKafka):
        published = sorted(runner._served.read("predictions"), key=lambda one: one["sequence"])
        for key in "xy":
            told = [one["change"] for one in published if one["id"] == key and "change" in one]
            assert told == ["entered", "left"]


def test_a_borderline_article_stays(idle_runner, tmp_path):
    def with_threshold(threshold):
        text = FRUIT_TASK.replace("prevalence", f"threshold = {threshold}\nprevalence")
        idle_runner.start(write(tmp_path / "t.toml", text))
        idle_runner.send([*fruit_articles(200), {"id": "x", "title": "pear"}])
        trained_on(idle_runner, 201)

    def shown():
        return idle_runner.articles()["x"]

    with_threshold(0.05)
    eventually(lambda: idle_runner.published()["x"]["relevant"] and changes(idle_runner).get("x"))
    probability = shown()["probability"]
    with_threshold(probability + 0.01)
    assert shown()["probability"] == pytest.approx(probability)
    assert shown()["relevant"]
    assert idle_runner.published()["x"]["relevant"]
    with_threshold(probability + 0.1)
    eventually(lambda: not shown()["relevant"] and not idle_runner.published()["x"]["relevant"])


def test_an_update_takes_back_a_stop(idle_runner, tmp_path):
    def test():
        with Collection(idle_runner.directory) as collection:
            return collection.stopping()

    articles, labels = orchard(340)
    idle_runner.start("review")
    idle_runner.send(articles[:300])
    for label in (1, 0):
        idle_runner.label([one for one in labels[:290] if one["label"] == label])
    eventually(lambda: test()["may_stop"] and test()["read"] == 290)
    idle_runner.send(articles[300:])
    assert (test()["may_stop"], test()["arrived_later"]) == (False, 40)
    assert test()["most_remaining"] >= 40
    idle_runner.label(labels[300:])
    eventually(lambda: test()["may_stop"])
