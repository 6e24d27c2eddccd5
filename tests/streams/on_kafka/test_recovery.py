"""Kafka is the record: folders and Redis can be lost, and foreign records stop nothing."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource

from litsift import Collection, LitsiftError
from litsift.served import rebuild, verify_prefix
from litsift.upkeep import verify
from tests.support import (
    FRUIT_TASK,
    LEARNING_TASK,
    eventually,
    fruit_articles,
    litsift,
    orchard,
    write,
)

TWINS = [{"id": key, "title": "A plum", "doi": "10.1000/1"} for key in "AB"]
SHOWN = ("title", "abstract", "extra", "imported_at", "label", "relevant", "votes", "revision")


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "task.toml", LEARNING_TASK)


def expire(served, *topics):
    where = (TopicPartition(f"{served.prefix}.{one}", n) for one in topics for n in range(4))
    served.admin.delete_records(dict.fromkeys(where, -1))


def lose_redis(served):
    served.redis.delete(*served.redis.scan_iter(f"{served.prefix}:*"))


def at_rest(served):
    """Wait until the model is trained, and folder and predictions agree with it."""

    def shown():
        status = served.drained()
        with Collection(served.directory) as folder:
            held = {one["id"]: one for one in folder.predictions()}
            log = sorted(
                (one["id"], one["label"], one["labelled_at"]) for one in folder.decisions()
            )
            same = folder.status()["sums"] == status["sums"] and folder._archive.training()
            if not same or same.progress != folder._archive.progress():
                return None
        published = served.predictions()
        for key, one in held.items():
            if (
                one["votes_model"] != status["model"]
                or one["relevant"] != published[key]["relevant"]
            ):
                return None
        return (
            {key: [one.get(name) for name in SHOWN] for key, one in held.items()},
            log,
            status["sums"],
        )

    return eventually(shown)


def collect(served, task):
    articles, labels = orchard(280)
    worker = served.start(task)
    served.send([*articles, *TWINS], partition=0)
    served.send([*labels[:60], {"id": "A", "label": 1}], "labels")
    eventually(lambda: served.predictions().get("B", {}).get("label") == 1)
    partial = {"id": "7", "title": "A later title", "Source": "Scopus"}
    served.send([partial, {"id": "A", "deleted": True}, {"id": "8", "deleted": True}], partition=0)
    eventually(
        lambda: (
            (now := served.predictions())["7"]["revision"] == 2 and "duplicate_of" not in now["B"]
        )
    )
    before = at_rest(served)
    served.stop(worker)
    return before


@pytest.mark.parametrize("redis_too", [False, True])
def test_the_collection_comes_back_from_the_topics(served, task, redis_too):
    before = collect(served, task)
    assert before[0]["B"][SHOWN.index("label")] == 1
    expire(served, "articles", "lf-outputs")
    shutil.rmtree(served.directory)
    if redis_too:
        lose_redis(served)
    worker = served.start(task)
    assert at_rest(served) == before
    assert "published model" not in served.log(worker)
    with Collection(served.directory) as folder:
        assert not folder.changes()
    assert verify_prefix(served.prefix) == verify(served.directory) == []
    last = {one["id"]: one for one in served.read("predictions")}
    assert {key for key, one in last.items() if not one.get("deleted")} == before[0].keys()

    served.send([{"id": "7", "journal": "Invented"}, TWINS[0] | {"id": "C"}])
    eventually(lambda: served.predictions().get("C", {}).get("label") == 1)
    assert at_rest(served)[0]["7"][:2] == before[0]["7"][:2]


def test_a_folder_from_before_the_texts_topic_fills_it(served, task, tmp_path):
    before = collect(served, task)
    # As commit 280d85e left a prefix: no lasting topics, and predictions that expire.
    served.admin.delete_topics([f"{served.prefix}.{one}" for one in ("texts", "control")])
    aging = ConfigResource("TOPIC", f"{served.prefix}.predictions", {"cleanup.policy": "delete"})
    served.admin.alter_configs([aging])
    served.redis.hset(f"{served.prefix}:settings", "format", 2)
    eventually(lambda: f"{served.prefix}.texts" not in served.admin.list_topics())
    expire(served, "articles", "lf-outputs", "predictions")
    with closing(sqlite3.connect(served.directory / "collection.sqlite")) as file, file:
        file.execute("DELETE FROM settings WHERE name GLOB '*texts*'")

    with pytest.raises(LitsiftError, match="hold no task"):
        rebuild(tmp_path / "other", prefix=served.prefix, replace=True)
    worker = served.start(task)
    eventually(
        lambda: (
            served.predictions().keys()
            >= before[0].keys()
            <= {one["id"] for one in served.read("texts")}
        )
    )
    # Articles that are under way at the stop would get a new revision.
    at_rest(served)
    served.stop(worker)
    lose_redis(served)
    served.directory = tmp_path / "new"
    litsift("rebuild", "--dir", served.directory, "--prefix", served.prefix)
    served.start(task)
    assert at_rest(served) == before


def test_a_part_of_the_collection_neither_trains_nor_replaces_it(served, task, tmp_path):
    collect(served, task)
    served.admin.delete_topics([f"{served.prefix}.texts"])
    eventually(lambda: f"{served.prefix}.texts" not in served.admin.list_topics())
    expire(served, "articles")
    served.directory, before = tmp_path / "two", served.status()
    worker = served.start(task)
    served.send(fruit_articles(20, first_id=1000))
    eventually(lambda: "hold only" in served.log(worker))
    assert served.drained()["model"] == before["model"]
    assert "no text" in litsift("verify", "--dir", served.directory, status=1).stdout
    with pytest.raises(LitsiftError, match="hold only 20"):
        rebuild(served.directory, replace=True)
    assert served.status()["articles"] == before["articles"] + 20


def test_a_rebuild_spreads_the_articles_over_added_partitions(served, task):
    before = collect(served, task)
    topics = [f"{served.prefix}.{one}" for one in ("articles", "lf-outputs")]
    served.admin.create_partitions(dict.fromkeys(topics, 6))
    served.forget_partitions()
    eventually(lambda: len(served.admin.describe_topics(topics[1:])[0]["partitions"]) == 6)
    rebuild(served.directory, replace=True)
    served.start(task)
    assert at_rest(served) == before
    assert served.redis.hlen(f"{served.prefix}:totals") == 6
    served.send({"id": key, "journal": "Invented"} for key in before[0])
    eventually(lambda: served.predictions()["7"]["revision"] == 3)
    assert {key: one[:2] for key, one in at_rest(served)[0].items()} == {
        key: one[:2] for key, one in before[0].items()
    }


def test_an_outdated_text_that_is_sent_last_is_corrected(served, tmp_path):
    served.start(write(tmp_path / "fruit.toml", FRUIT_TASK), "votes", "aggregate")
    for title in ("stone", "apple"):
        served.send([{"id": "x", "title": title}])
        served.drained()
    first, _ = served.messages("texts")
    served.send([(first.key, first.value)], "texts", partition=first.partition)
    texts = eventually(lambda: len(found := list(served.messages("texts"))) == 4 and found)
    assert b"apple" in texts[-1].value
    assert served.predictions()["x"]["votes"]["apple"] == 1


@pytest.mark.parametrize("revision", [2, 3])
def test_a_second_owner_that_missed_an_update_does_not_undo_it(served, tmp_path, revision):
    served.start(write(tmp_path / "fruit.toml", FRUIT_TASK), "votes", "aggregate")
    for fields in ({"abstract": "stone"}, {"abstract": "apple"}, {"title": "Partial"}):
        served.send([{"id": "x"} | fields])
        served.drained()
    first, _, last = served.read("texts")
    # What an owner sends that has merged the partial update with the first version.
    stale = last | {"revision": revision, "content": 7, "origins": {"abstract": first["stamp"]}}
    stale["article"] = last["article"] | {"abstract": "stone"}
    served.send(
        [stale], "texts", keyed=True, partition=next(iter(served.messages("texts"))).partition
    )
    texts = eventually(lambda: len(found := served.read("texts")) == 5 and found)
    assert texts[-1]["article"] == last["article"]
    served.drained()
    assert served.predictions()["x"]["votes"]["apple"] == 1


def test_foreign_records_stop_nothing(served, tmp_path):
    worker = served.start(task := write(tmp_path / "fruit.toml", FRUIT_TASK))
    served.send(fruit_articles(30))
    served.drained()
    alerts = [{"id": {"a": 1}, "revision": 1, "kind": "uncertain"}]
    alerts += [{"id": "1", "revision": 1, "kind": kind} for kind in ("ack", "audit")]
    prediction = served.predictions()["1"]
    forged = [prediction | {"sequence": one} for one in (2**64 - 1, 2**53 - 1)]
    forged += [prediction | {"votes_model": 2**64 - 1, "sequence": prediction["sequence"] + 1}]
    for partition in range(4):
        served.send(alerts, "alerts", partition=partition)
        served.send(forged, "predictions", keyed=True, partition=partition)
        served.send([{"id": "1", "revision": -5}], "texts", keyed=True, partition=partition)
    served.stop(worker)
    served.directory = tmp_path / "other"
    served.start(task)
    served.send([{"id": "1", "title": "Revised"}])
    with Collection(served.directory) as folder:
        eventually(lambda: any(one["revision"] == 2 for one in folder.predictions()))
    litsift("alerts", "--dir", served.directory)


def test_a_vote_waits_for_its_article(served, tmp_path):
    served.start(write(tmp_path / "t.toml", FRUIT_TASK + "[lfs.script]\noutside = true"))
    served.send([{"id": key, "votes": {"script": 1}} for key in ("late", "never")], "lf-outputs")
    assert served.drained()["articles"] == 0
    served.send([{"id": "late", "title": "apple"}])
    assert served.drained()["articles"] == 1
    assert {key: one["votes"]["script"] for key, one in served.predictions().items()} == {"late": 1}


@pytest.mark.parametrize(("count", "partitions", "least"), [(4000, 4, 40), (3500, 1, 30)])
def test_a_burst_gets_the_alerts_that_an_embedded_run_would(
    served, task, tmp_path, count, partitions, least
):
    """With one partition, a batch of the backfill is over a quarter of the collection."""
    articles, _ = orchard(count)
    with Collection(tmp_path / "embedded", task) as embedded:
        alerts = embedded.add(articles).alerts
    expected = {one["id"] for one in alerts if one["kind"] == "uncertain"}
    served.start(task, options=["--partitions", partitions])
    eventually(lambda: served.status()["curator"])
    served.send(articles)

    def enough():
        raised = {one["id"] for one in served.read("alerts") if one["kind"] == "uncertain"}
        return len(raised) >= 0.9 * len(expected) and raised

    assert len(eventually(enough) & expected) >= 0.9 * len(expected) > least
