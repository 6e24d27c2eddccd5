"""Nothing is lost or counted twice, on real Kafka and Redis."""

import signal
import sys
from pathlib import Path

import pytest
from kafka import TopicPartition

from litsift import Collection, load_task
from tests.support import FRUIT_TASK, eventually, fruit_articles, read_jsonl, write

FAULTY = [sys.executable, str(Path(__file__).with_name("faulty_worker.py"))]


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK)


def assert_exact(served, task, articles):
    """The sums are the embedded runner's, and every newest prediction is current."""
    with Collection(served.folder / "embedded", task) as embedded:
        embedded.add(articles)
        assert served.drained()["sums"] == embedded.status()["sums"]
        expected = {record["id"]: record for record in embedded.predictions()}

    rules = [name for name, lf in load_task(task).spec.lfs.items() if not lf.learn]

    def current():
        published = served.predictions()
        assert published.keys() == expected.keys()
        # Learned votes depend on when they were trained, so the curator's scores are the measure.
        with Collection(served.directory if task == "longcovid" else embedded.directory) as folder:
            scored = {record["id"]: record for record in folder.predictions()}
        return scored.keys() == expected.keys() and all(
            all(one["votes"][name] == expected[key]["votes"][name] for name in rules)
            and one["relevant"] == scored[key]["relevant"]
            and abs(one["probability"] - scored[key]["probability"]) <= 0.0501
            for key, one in published.items()
        )

    eventually(current)
    alerted = [alert["id"] for alert in served.read("alerts")]
    assert 0 < len(alerted) == len(set(alerted)) <= served.status()["alert_budget"]


def test_real_abstracts_sent_twice_without_keys_through_a_kill(served, data):
    articles = read_jsonl(data / "longcovid/pubmed_2021.jsonl.gz")
    worker = served.start("longcovid")
    served.send(articles[:3000])
    eventually(lambda: served.status()["articles"])
    served.send(articles[3000:])
    worker.kill()
    assert served.status()["articles"] < len(articles)
    served.start("longcovid")
    assert_exact(served, "longcovid", articles)
    served.send(articles)
    assert_exact(served, "longcovid", articles)


def test_a_kill_at_each_step_of_a_commit(served, task):
    articles = fruit_articles(3000)
    served.start(task, "votes")
    for number, step in enumerate(("before-commit", "after-alerts", "after-commit")):
        # New articles bring new budget, so that every worker gets to commit alerts.
        served.send(articles[1000 * number : 1000 * (number + 1)])
        worker = served.start(task, "aggregate", command=[*FAULTY, f"kill-{step}"])
        assert worker.wait(60) == -signal.SIGKILL
    unsent = [served.redis.hget(f"{served.prefix}:partition:{n}", "outbox") for n in range(4)]
    assert any(unsent)
    published = len(served.read("alerts"))
    served.start(task, "aggregate")
    assert_exact(served, task, articles)
    assert len(served.read("alerts")) > published
    assert not any(served.redis.hget(f"{served.prefix}:partition:{n}", "outbox") for n in range(4))


def test_a_worker_that_wakes_after_losing_its_partitions_is_fenced_off(served, task):
    articles = fruit_articles(2000)
    served.start(task, "votes")
    served.send(articles[:1000])
    zombie = served.start(task, "aggregate", command=[*FAULTY, "pause-before-commit"])
    eventually(lambda: "pausing" in served.log(zombie))
    served.start(task, "aggregate")
    served.send(articles[1000:])
    served.drained()
    zombie.send_signal(signal.SIGCONT)
    eventually(lambda: "late commit" in served.log(zombie))
    assert "late commit accepted: False" in served.log(zombie)
    assert_exact(served, task, articles)


def test_four_workers_start_at_once_and_one_restarts(served, task):
    articles = fruit_articles(6000)
    workers = [served.start(task, wait=False) for _ in range(4)]
    eventually(lambda: all("Serving" in served.log(worker) for worker in workers))
    served.send(articles[:3000])
    served.stop(workers.pop())
    workers.append(served.start(task))
    served.send(articles[2000:])
    assert_exact(served, task, articles)
    assert [worker.poll() for worker in workers] == [None] * 4
    assert all("aggregate: ready" in served.log(worker) for worker in workers[:3])


def test_writes_that_redis_lost_are_read_from_kafka_again(served, task):
    articles = fruit_articles(900)
    worker = served.start(task, "votes", "aggregate")
    served.send(articles[:300])
    served.drained()
    served.stop(worker)
    earlier = {key: served.redis.dump(key) for key in served.redis.keys(f"{served.prefix}:*")}
    worker = served.start(task, "votes", "aggregate")
    served.send(articles[300:])
    served.drained()
    served.stop(worker)
    for key, value in earlier.items():
        served.redis.restore(key, 0, value, replace=True)
    assert served.status()["articles"] == 300
    served.start(task, "votes", "aggregate")
    with Collection(served.folder / "embedded", task) as embedded:
        embedded.add(articles)
        assert served.drained()["sums"] == embedded.status()["sums"]


def test_an_emptied_redis_stops_workers_and_refuses_a_start(served, task):
    worker = served.start(task)
    served.send(fruit_articles(20))
    served.drained()
    served.redis.delete(*served.redis.keys(f"{served.prefix}:*"))
    assert worker.wait(30) == 2
    assert "has lost the state" in served.log(worker)
    again = served.start(task, wait=False)
    assert again.wait(30) == 2
    assert "holds no state" in served.log(again)


def test_records_that_expired_unread_are_a_loud_failure(served, task):
    worker = served.start(task, "votes", "aggregate")
    served.send(fruit_articles(5), partition=0)
    served.drained()
    served.stop(worker)
    served.send(fruit_articles(10, first_id=5), partition=0)
    served.admin.delete_records({TopicPartition(f"{served.prefix}.articles", 0): 12})
    worker = served.start(task, "votes", "aggregate")
    assert worker.wait(60) == 2
    assert "partition 0: offsets 5 to 11 expired" in served.log(worker)
    served.start(task, "votes", "aggregate", options=["--skip-expired"])
    assert served.drained()["articles"] == 8


def test_a_worker_with_an_older_task_stands_down(served, task, tmp_path):
    older = served.start(task, "aggregate")
    served.start(write(tmp_path / "new.toml", FRUIT_TASK + "[lfs.fig]\nwords = 'fig'"), "votes")
    assert older.wait(30) == 2
    assert "newer task" in served.log(older)
