"""Hand-outs, decisions and undo through the JSON API. All articles are invented."""

import json
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sklearn.metrics import cohen_kappa_score

from litsift import Collection, simulate
from tests.litsift.review.reviewing import NO_AUDITS, TWO_CRITERIA, collect
from tests.support import FRUIT_TASK, LEARNING_TASK, eventually, fruit_articles, orchard, write


@pytest.mark.parametrize("strategy", ["relevant", "uncertain"])
def test_the_order_is_that_of_a_simulation(tmp_path, serve, strategy):
    articles, labels = orchard(250)
    gold = {one["id"]: one["label"] for one in labels}
    server, order = serve(collect(tmp_path, articles, LEARNING_TASK + NO_AUDITS)), []
    first = server.settled()["model"]
    for _ in range(8):
        order.append(server.next_id(strategy=strategy))
        server.post("labels", id=order[-1], label=gold[order[-1]])
        model = server.settled()["model"]
    labelled = [one | {"label": gold[one["id"]]} for one in articles]
    expected = simulate(labelled, task=tmp_path / "task.toml", batch=1, strategy=strategy, limit=8)
    assert order == expected.order[:8]
    assert model > first

    # While another command holds the collection, nothing can be trained, and reading goes on.
    server.post("labels", [{"id": key, "label": gold[key]} for key in expected.order[8:12]])
    with closing(sqlite3.connect(server.directory / "collection.sqlite", timeout=60)) as file:
        file.execute("BEGIN IMMEDIATE")
        assert server.next_id(strategy=strategy) in expected.order[12:]


def test_a_team_reads_each_article_once_and_then_twice(tmp_path, serve):
    server = serve(collect(tmp_path, fruit_articles(30)))

    def screen(reviewer):
        chance, own = random.Random(reviewer), {}
        while article_id := server.next_id(reviewer):
            assert server.next_id(f" {reviewer.upper()}") == article_id
            own[article_id] = int(int(article_id) % 2 != (chance.random() < 0.2))
            server.post("labels", id=article_id, label=own[article_id], reviewer=reviewer)
        return own

    with ThreadPoolExecutor() as threads:
        first = dict(zip("abc", threads.map(screen, "abc"), strict=True))
        assert sorted(int(key) for own in first.values() for key in own) == list(range(30))
        server.double_screening(True)
        server.post("next", status=409)
        server.post("labels", id="0", label=1, status=409)
        assert set(server.ids(show="decided", reviewer="a")) == first["a"].keys()
        second = dict(zip("abc", threads.map(screen, "abc"), strict=True))
    said = {name: first[name] | second[name] for name in "abc"}
    answers = {key: [own[key] for own in said.values() if key in own] for key in server.ids()}
    assert {len(both) for both in answers.values()} == {2}
    assert server.labels() == {key: one for key, (one, other) in answers.items() if one == other}
    team = server.get("team")
    assert {one["id"] for one in team["conflicts"]} == answers.keys() - server.labels().keys()
    assert sum(pair["articles"] for pair in team["agreements"]) == 30
    for pair in team["agreements"]:
        one, other = (said[name] for name in pair["reviewers"])
        columns = [[own[key] for key in one.keys() & other.keys()] for own in (one, other)]
        both_answers = len({*columns[0], *columns[1]}) == 2
        assert pair["kappa"] == (
            pytest.approx(cohen_kappa_score(*columns)) if both_answers else None
        )


def test_undoing_in_reverse_brings_back_each_earlier_state(tmp_path, serve):
    server, chance = serve(collect(tmp_path, fruit_articles(2), TWO_CRITERIA)), random.Random(0)
    choices = [{"label": one} for one in (0, 1, "retract")] + [{"label": 1, "settle": True}]
    choices += [{"labels": {name: one}} for name in ("has_apple", "has_pear") for one in (0, 1)]

    def state():
        fields = "label", "labels"
        stored = [[one.get(name) or None for name in fields] for one in server.records().values()]
        team = server.get("team")
        conflicts = {one["id"] for one in team["conflicts"]}
        return stored, server.labels(), team["reviewers"], team["agreements"], conflicts

    for double in (True, False):
        server.double_screening(double)
        history = []
        for _ in range(40):
            if history and chance.random() < 0.4:
                reviewer, before = history.pop()
                server.post("undo", reviewer=reviewer)
                assert state() == before
                continue
            step = chance.choice("ab"), state()
            decision = chance.choice(choices) | {"id": chance.choice("01"), "reviewer": step[0]}
            decision["seen"] = server.get("article", id=decision["id"], reviewer=step[0])["state"]
            history += [step] * server.post("labels", decision)["recorded"]
        for reviewer, _ in reversed(history):
            server.post("undo", reviewer=reviewer)
        assert server.labels() == {}

    # An undo leaves alone what a colleague has decided since.
    server.post("labels", id="0", label=1, reviewer="a")
    server.post("labels", id="0", label=0, reviewer="b", note="Kept")
    server.post("undo", reviewer="a")
    record = server.records()["0"]
    assert (record["label"], record["reviewer"], record["note"]) == (0, "b", "Kept")


def test_the_page_follows_what_other_commands_do(tmp_path, serve):
    original = {"id": "first", "title": "An invented study of apples", "doi": "10.1234/a"}
    server = serve(collect(tmp_path, [original, *fruit_articles(3)]))
    time.sleep(1)  # Times of import are whole seconds.
    server.post("visit", reviewer="a")
    assert server.post("labels", id="copy", label=1, reviewer="b")["unknown"] == ["copy"]
    with Collection(server.directory) as collection:
        revised, gone = {"id": "0", "title": "Quinces"}, {"id": "1", "deleted": True}
        collection.add([original | {"id": "copy"}, revised, gone, *fruit_articles(2, first_id=8)])
        collection.label({"id": "2", "label": 0})
    server.settled(articles=5)
    overview = server.post("visit", reviewer="a")
    assert overview["new"] == 2
    assert sorted(server.ids(since=overview["since"])) == ["8", "9"]
    assert server.ids(text="quince") == ["0"]
    assert sorted(server.ids(text="item")) == ["2", "8", "9"]
    assert server.get("article", id="first")["decision"]["reviewer"] == "b"

    handed = []
    while article_id := server.next_id("a"):
        handed.append(article_id)
        server.post("skip", reviewer="a", id=article_id, note="Later")
    assert sorted(handed) == sorted(server.ids(show="skipped", reviewer="a")) == ["0", "8", "9"]
    assert server.next_id("b") == handed[0]
    assert server.post("next", reviewer="a") == {"article": None, "skipped": 3, "with_others": 0}
    server.post("unskip", reviewer="a")
    card = server.post("next", reviewer="a")["article"]
    assert (card["id"], card["own_note"]) == (handed[1], "Later")

    write(tmp_path / "task.toml", FRUIT_TASK + '[lfs.quince]\nwords = ["quince*"]\n')
    with Collection(server.directory) as collection:
        collection.add()
    assert server.post("classify", revised)["votes"]["quince"] == 1
    assert server.get("article", id="0")["title"][0]["lfs"] == ["quince"]
    server.post("labels", id="0", label=1)
    assert server.labels() == {"first": 1, "copy": 1, "0": 1, "2": 0}


def test_a_crash_and_a_damaged_model_lose_none_of_5000_decisions(tmp_path, serve):
    articles, labels = orchard(5000)
    server = serve(collect(tmp_path, articles, LEARNING_TASK))
    for start in range(0, 5000, 1000):
        server.post("labels", labels[start : start + 1000])
    server.kill()
    with closing(sqlite3.connect(server.directory / "collection.sqlite", timeout=60)) as file, file:
        file.execute("UPDATE classifiers SET packed = x'00'")
        file.execute("UPDATE settings SET value = x'00' WHERE name = 'training'")
    for path in server.directory.glob("review-search.sqlite*"):
        path.unlink()
    server.start()
    records = map(json.loads, server.http.get("export").text.splitlines())
    assert [{"id": one["id"], "label": one["label"]} for one in records] == labels
    server.settled()
    assert server.ids(text='"item 4999"') == ["4999"]


def test_a_folder_that_the_curator_keeps(tmp_path, served, serve):
    worker = served.start(write(tmp_path / "task.toml", FRUIT_TASK + NO_AUDITS))
    server = serve(served.directory)
    lines = "\n".join(map(json.dumps, fruit_articles(20)))
    assert server.http.post("upload", content=lines).json()["published"] == 20
    server.settled(articles=20)
    server.post("labels", id=(first := server.next_id("a")), label=0, reviewer="a")
    eventually(lambda: served.predictions()[first]["source"] == "human")

    # Without a curator, decisions wait on the topic, and their articles are not handed out again.
    server.settled()
    served.stop(worker)
    server.post("labels", id=(second := server.next_id("a")), label=1, reviewer="a")
    assert server.next_id("a") not in (first, second)
    assert server.post("visit")["unlogged"] == 1
    assert server.post("undo", reviewer="a")["id"] == server.next_id("a") == second
    sent = [(one["id"], one["label"]) for one in served.read("labels")]
    assert sorted(sent, key=lambda one: one[0] != first) == [
        (first, 0),
        (second, 1),
        (second, "retract"),
    ]
    assert server.labels() == {first: 0}


def test_after_a_stop_an_update_is_read_before_what_was_left(tmp_path, serve):
    articles, labels = orchard(500)
    decided = sorted(labels, key=lambda one: -one["label"])[:400]
    with Collection(collect(tmp_path, articles)) as collection:
        for label in (1, 0):
            collection.label(one for one in decided if one["label"] == label)
        assert collection.stopping()["may_stop"]
        collection.add({"id": "late", "title": "stone"})
    server = serve(collection.directory)
    assert "arrived since then (1)" in " ".join(server.get("progress")["stopping"]["details"])
    assert server.next_id() == "late"
    server.post("labels", id="late", label=0)
    assert server.get("progress")["stopping"]["may_stop"]


def test_on_kafka_a_known_article_is_included_when_it_arrives(tmp_path, served, serve):
    served.start(write(tmp_path / "task.toml", FRUIT_TASK + NO_AUDITS))
    serve(served.directory)
    with Collection(served.directory) as collection:
        collection.set_known("10.5555/tea")
    served.send([{"id": "tea", "title": "Tea", "doi": "10.5555/tea"}])
    eventually(lambda: served.predictions().get("tea", {}).get("label") == 1)
