"""One suite for what the embedded runner and the Kafka runner must both do."""

import sys
import time
from types import SimpleNamespace

import pytest

from litsift import Collection, LitsiftError
from tests.streams.runners import recount, shows
from tests.support import FRUIT_TASK, eventually, fruit_articles, write, write_jsonl

A_MONTH_LATER = """
import runpy, types, streams.training.schedule as schedule
schedule.time = types.SimpleNamespace(time=lambda: {})
runpy.run_module("litsift", run_name="__main__")
"""


def test_the_life_of_an_article(runner, tmp_path):
    others = fruit_articles(50)
    first = {"id": "x", "title": "Stone", "abstract": "stone", "Source": "Scopus"}
    runner.send([*others, first])
    original = shows(runner, "x", revision=1, relevant=False, extra={"Source": "Scopus"})

    runner.send([first, first])
    assert shows(runner, "x", revision=1)["votes"] == original["votes"]

    revised = {"id": "x", "title": "Fruit", "abstract": "apple pear plum"}
    runner.send([revised])
    assert shows(runner, "x", revision=2, relevant=True)["sequence"] > original["sequence"]
    assert runner.status()["sums"] == recount(tmp_path, [*others, revised])

    runner.send([{"id": "x", "deleted": True}, {"id": "never seen", "deleted": True}])
    assert "x" not in runner.articles()
    assert runner.status()["sums"] == recount(tmp_path, others)

    runner.send([{"id": "x", "title": "Pear"}])
    shows(runner, "x", revision=4, title="Pear", abstract="")
    assert runner.status()["articles"] == 51


def test_the_producers_revision_decides_the_order(runner):
    def version(number, word):
        return {"id": "x", "revision": number, "title": word}

    runner.send([version(5, "pear"), version(3, "stone"), version(7, "apple"), version(6, "plum")])
    assert shows(runner, "x", revision=7, title="apple")["votes"]["apple"] == 1

    runner.send([{"id": "x", "deleted": True}])
    runner.send([version(7, "apple")])
    assert runner.status()["articles"] == 0


def test_a_partial_update_erases_nothing(runner, tmp_path):
    runner.send([{"id": "a", "title": "One", "abstract": "apple"}, {"id": "b", "title": "pear"}])
    runner.send([{"id": "a", "title": "plum", "abstract": None}, {"id": "b", "abstract": "stone"}])
    merged = [
        {"id": "a", "title": "plum", "abstract": "apple"},
        {"id": "b", "title": "pear", "abstract": "stone"},
    ]
    for article in merged:
        shows(runner, article["id"], revision=2, **article)
    assert runner.status()["sums"] == recount(tmp_path, merged)


def test_bad_records_are_set_aside_with_reason_and_place(runner):
    bad = {
        b"{not json": "not JSON",
        b'{"id": "latin", "title": "caf\xe9"}': "not UTF-8",
        b"[1, 2]": "must be a JSON object",
        b'{"title": "no id"}': "no id",
        b'{"id": true}': "`id` must be text",
        b'{"id": "t", "title": 5}': "$.title",
        b'{"id": "m", "mesh": "Humans"}': "$.mesh",
        b'{"id": "r", "revision": "new"}': "`revision`",
        b'{"id": "d", "deleted": "no"}': "`deleted`",
        b'{"id": "deep", "x": %b}' % (b"[" * 200 + b"]" * 200): "nested more than 100",
        b'{"id": "big", "abstract": "%b"}' % (b"a " * 2_500_000): "size limit of 5,000,000",
    }
    ordinary = [{"id": 7, "title": "apple", "abstract": None, "label": 1}, {"id": "bare"}]
    runner.send([ordinary[0], *bad, ordinary[1]])
    assert shows(runner, "7", extra={"label": 1})["source"] == "model"
    assert shows(runner, "bare", evidence=False)["votes"]["apple"] is None
    assert runner.status()["articles"] == 2
    rejects = runner.rejects()
    assert len({reject["place"] for reject in rejects}) == len(bad)
    for record, reason in bad.items():
        (reject,) = [one for one in rejects if one["record"].startswith(record[:12].decode())]
        assert reason in reject["reason"]


def test_alerts_keep_to_the_budget_and_are_not_repeated(runner):
    articles = fruit_articles(1500)
    runner.send(articles[:200])
    eventually(lambda: 7 <= len(runner.alerts()) <= 10)
    runner.send(articles)
    runner.send(articles)
    alerts = eventually(lambda: len(found := runner.alerts()) >= 27 and found)
    assert len(alerts) == len({alert["id"] for alert in alerts}) <= 30
    assert {alert["kind"] for alert in alerts} == {"uncertain", "audit"}
    for alert in alerts:
        assert alert["title"] == f"Item {alert['id']}"
        if alert["kind"] == "audit":
            assert 0 < alert["chance"] < 0.05
        else:
            assert 0.1 < alert["probability"] < 0.9
            assert "could go either way" in alert["reason"]


def test_a_spent_alert_budget_is_renewed(idle_runner, tmp_path, monkeypatch):
    task, runner = write(tmp_path / "fruit.toml", FRUIT_TASK), idle_runner

    def uncertain():
        return [one["id"] for one in runner.alerts() if one["kind"] == "uncertain"]

    runner.start(task)
    runner.send(fruit_articles(300))
    spent = eventually(lambda: len(found := uncertain()) >= 7 and found)
    runner.send([])
    assert runner.status()["alert_budget"] == 10

    later = time.time() + 31 * 86_400
    monkeypatch.setattr("streams.training.schedule.time", SimpleNamespace(time=lambda: later))
    runner.command = [sys.executable, "-c", A_MONTH_LATER.format(later)]
    runner.start(task)
    runner.send([])
    raised = eventually(lambda: len(found := uncertain()) >= len(spent) + 7 and found)
    assert len(raised) == len(set(raised)) <= runner.status()["alert_budget"] <= 20


def test_changed_lfs_vote_on_earlier_articles(runner, tmp_path):
    articles = fruit_articles(300)
    runner.send(articles)
    model = runner.status()["model"]
    edited = FRUIT_TASK.replace('["pear"]', '["pear", "plum"]').replace("lfs.plum", "lfs.drupe")
    runner.start(write(tmp_path / "edited.toml", edited))
    runner.send([])
    expected = recount(tmp_path, articles, "edited.toml")
    eventually(lambda: runner.status()["sums"] == expected)
    runner.send([])
    assert all(one["model"] > model and one["revision"] == 1 for one in runner.articles().values())
    assert list(runner.articles()["0"]["votes"]) == ["apple", "pear", "drupe", "stone"]


def test_an_article_is_relevant_when_every_criterion_is_met(runner, tmp_path):
    text = FRUIT_TASK.split("[", 1)[0] + "".join(
        f"[criteria.{word}]\nprevalence = 0.3\n"
        f"[lfs.only_{word}]\nwords = '{word}'\nweight = 4\ncriterion = '{word}'\n"
        for word in ("apple", "pear")
    )
    runner.start(write(tmp_path / "two.toml", text))
    articles = [{"id": "both", "title": "apple pear"}, {"id": "one", "title": "apple"}]
    runner.send(articles)
    shows(runner, "both", relevant=True)
    criteria = shows(runner, "one", relevant=False)["criteria"]
    assert {name: part["met"] for name, part in criteria.items()} == {"apple": True, "pear": False}
    assert runner.status()["sums"] == recount(tmp_path, articles, "two.toml")


def test_a_served_folder_takes_no_run(served, tmp_path):
    served.start(task := write(tmp_path / "fruit.toml", FRUIT_TASK), "curator")
    with (
        Collection(served.directory, task) as collection,
        pytest.raises(LitsiftError, match="publish"),
    ):
        collection.add(write_jsonl(tmp_path / "in.jsonl", fruit_articles(1)))
