"""What an operator sees of a served prefix, and what they can do about it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from kafka.admin import ConfigResource

from litsift import Collection, publish
from litsift.served import rebuild, verify_prefix
from tests.streams.on_kafka.monitor import monitor_of, scrape
from tests.streams.runners import recount
from tests.streams.trial import FAULTY
from tests.support import (
    FRUIT_TASK,
    eventually,
    exported,
    fruit_articles,
    litsift,
    write,
    write_jsonl,
)

ODD = "import litsift\n@litsift.labeling_function\ndef odd(one): return 1 / (int(one.id) % 2)"


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK)


def test_metrics_health_and_json_logs(served, tmp_path):
    write(tmp_path / "mine.py", ODD)
    task = write(tmp_path / "t.toml", f"python = 'mine.py'\n{FRUIT_TASK}")
    worker = served.start(task, options=["--log-format", "json"])
    with monitor_of(served, worker) as client:
        served.send([*fruit_articles(1000), b"{"], keyed=True)
        served.send([{"id": str(number), "label": 1} for number in range(9)], "labels")
        served.drained()
        assert client.get("/health").json() == dict.fromkeys(
            ("votes", "aggregate", "curator"), "ok"
        )
        metrics = eventually(lambda: ("model_age_seconds",) in (now := scrape(client)) and now)
        assert metrics["records_total", "votes"] == 1001
        assert metrics["latency_seconds_count", "aggregate"] > 0
        assert metrics["lf_failures_total", "odd"] == 500
        assert (metrics["articles",], metrics["dead_letters",]) == (1000, 1)
        assert (metrics["lag_records", "votes"], metrics["lf_drift", "plum"]) == (0, 0)
        served.send([one | {"title": "plum"} for one in fruit_articles(400, first_id=1000)])
        served.drained()
        assert scrape(client)["lf_drift", "plum"] == 1
    assert [served.predictions()[key]["votes"]["odd"] for key in "01"] == [None, 1]

    served.redis.delete(f"{served.prefix}:settings")
    assert worker.wait(30) == 2
    lines = [json.loads(line) for line in served.log(worker).splitlines()]
    assert any("LF odd failed" in line["message"] for line in lines)
    assert (lines[-1]["level"], lines[-1]["prefix"]) == ("critical", served.prefix)
    assert "has lost the state" in lines[-1]["message"]


def test_the_watchdog_ends_a_worker_that_has_stalled(served, task, tmp_path):
    (tmp_path / "hang mirroring-texts").touch()
    served.start(task, "votes")
    worker = served.start(task, "curator", command=FAULTY, LITSIFT_STALL_SECONDS="2")
    served.send(fruit_articles(1))
    with monitor_of(served, worker) as client:
        eventually(lambda: client.get("/health").json() == {"curator": "stalled"})
        assert client.get("/health").status_code == 503
    assert worker.wait(30) != 0
    assert "the curator role has stalled" in served.log(worker)
    assert "in keep_texts" in served.log(worker)


def test_a_consumer_that_silently_stops_fetching_ends_its_worker(served, task):
    worker = served.start(
        task, "votes", command=FAULTY, NEVER_FETCHING="1", LITSIFT_STALL_SECONDS="6"
    )
    served.send(fruit_articles(1))
    assert worker.wait(60) == 2
    assert "stopped fetching" in served.log(worker)


def test_dead_letters_are_replayed_without_undoing_what_came_later(served, task, tmp_path):
    prefix = "--prefix", served.prefix
    worker = served.start(task)
    served.send([{"id": "a", "title": "pear"}, {"id": "b", "title": 5}, {"id": "c", "title": 6}])
    served.send([{"id": "a", "votes": {"script": 1}}], "lf-outputs")
    served.send([{"id": "a", "label": "nope"}], "labels")
    served.drained()
    served.send([{"id": "c", "title": "stone"}])
    served.send([{"id": "a", "label": 1}], "labels")
    served.stop(worker)
    served.start(write(tmp_path / "new.toml", FRUIT_TASK + "[lfs.script]\noutside = true"))
    assert "Sent 1 record again" in litsift("replay", *prefix, status=1).stderr

    letters = list(map(json.loads, litsift("dead-letters", *prefix).stdout.splitlines()))
    for letter in letters:
        letter["record"] = re.sub("[56]", '"apple"', letter["record"]).replace("nope", "no")
    corrected = write_jsonl(tmp_path / "corrected.jsonl", letters)
    assert "Sent 3 records again" in litsift("replay", corrected, *prefix).stderr
    assert "Sent 0 records again" in litsift("replay", corrected, *prefix).stderr
    served.drained()
    newest = served.predictions()
    assert (newest["a"]["votes"]["script"], newest["a"]["label"]) == (1, 1)
    assert [newest[key]["votes"]["apple"] for key in "bc"] == [1, 0.5]


def test_a_backup_brings_a_prefix_back_after_kafka_and_redis_are_both_lost(served, task, tmp_path):
    twins = [{"id": key, "title": "plum", "doi": "10.1000/1"} for key in "ab"]
    articles = [*fruit_articles(300), *twins]
    worker = served.start(task)
    served.send(articles, partition=0)
    served.send([{"id": "b", "label": 0}], "labels")
    eventually(lambda: served.predictions().get("a", {}).get("source") == "human")
    served.drained()
    with Collection(served.directory) as folder:
        eventually(lambda: folder.status()["sums"] == served.status()["sums"])
    litsift("backup", tmp_path / "backup", "--dir", served.directory)
    served.redis.hdel(f"{served.prefix}:totals", 2)
    assert "partition 2 differ" in litsift("verify", "--prefix", served.prefix, status=1).stdout
    assert "--replace" in litsift("rebuild", "--dir", served.directory, status=2).stderr
    litsift("rebuild", "--dir", served.directory, "--replace")
    assert worker.wait(30) == 2
    assert verify_prefix(served.prefix) == []

    served.delete()
    served.directory = tmp_path / "restored"
    litsift("restore", tmp_path / "backup", "--dir", served.directory)
    assert "301 articles" in litsift("rebuild", "--dir", served.directory, "--partitions", 2).stderr
    served.start(task)
    later = [{"id": "0", "title": "Revised", "abstract": "pear"}, twins[0] | {"id": "c"}]
    publish(later, prefix=served.prefix)
    assert served.drained()["sums"] == recount(tmp_path, articles + later)
    eventually(lambda: served.predictions().get("c", {}).get("label") == 0)
    newest = eventually(lambda: len(found := served.predictions()) == 303 and found)
    assert (newest["0"]["revision"], newest["c"]["duplicate_of"]) == (2, "a")
    eventually(lambda: len(exported(served.directory)) == 303)
    eventually(lambda: len({one["id"] for one in served.read("texts")}) == 303)
    assert served.read("labels") == [{"id": "b", "label": 0}]


def test_after_a_rebuild_no_earlier_vote_on_another_text_comes_out_on_top(served, task):
    curator = served.start(task, "curator")
    served.send([{"id": "x", "title": "stone"}])
    earlier = {"id": "x", "revision": 1, "votes": {"apple": 1}, "duplicate_of": ""}
    for partition in range(4):
        served.send([earlier], "lf-outputs", partition=partition)
    served.stop(curator)
    rebuild(served.directory, replace=True)
    served.start(task, "votes")
    eventually(lambda: not served.status()["lag"]["votes"])
    served.start(task, "aggregate")
    served.drained()
    assert served.predictions()["x"]["votes"]["apple"] == 0.5


def test_a_labels_topic_that_would_forget_is_set_right(served, task):
    name, wrong = (
        f"{served.prefix}.labels",
        {"retention.ms": "1000000", "cleanup.policy": "compact"},
    )
    topic = {"num_partitions": 1, "replication_factor": 1, "configs": wrong}
    served.admin.create_topics({name: topic})
    assert "retention.ms=-1" in served.log(served.start(task, "curator"))
    found = served.admin.describe_configs([ConfigResource("TOPIC", name)])["topic"][name]
    assert [found[key]["value"] for key in wrong] == ["-1", "delete"]


def test_a_collection_is_verified_and_backed_up(task, tmp_path):
    folder, copy = tmp_path / "c", tmp_path / "copy"
    with Collection(folder, task) as collection:
        collection.add(fruit_articles(50), {"title": "no id"})
        collection.label({"id": "1", "label": 1})
        litsift("backup", copy, "--dir", folder)
        with Collection(copy) as backup:
            assert list(backup.predictions()) == list(collection.predictions())
    assert (copy / "rejects.jsonl").read_text() == (folder / "rejects.jsonl").read_text()
    assert "not empty" in litsift("restore", copy, "--dir", folder, status=2).stderr
    assert "equal a recount" in litsift("verify", "--dir", copy).stdout
    with closing(sqlite3.connect(copy / "collection.sqlite")) as file, file:
        file.execute("DELETE FROM states WHERE id = '1'")
    faults = litsift("verify", "--dir", copy, status=1).stdout
    assert "recount of 49" in faults
    assert "decision on 1 " in faults
