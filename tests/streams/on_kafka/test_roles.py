"""No role needs the view, or a folder that another role has."""

import re

import pytest

from litsift import Collection
from tests.streams.on_kafka.monitor import monitor_of, scrape
from tests.support import LEARNING_TASK, eventually, orchard, write

ROLES = ("votes", "aggregate", "trainer")


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "task.toml", LEARNING_TASK)


def test_without_a_view_all_gives_the_embedded_result(served, task, tmp_path):
    articles, labels = orchard(300)
    updates = [{"id": "5", "title": "A plum"}, {"id": "6", "deleted": True}]
    edited = write(tmp_path / "edited.toml", LEARNING_TASK.replace('["pear"]', '["quarry"]'))

    def assert_as_embedded(task, *records):
        with Collection(tmp_path / "embedded", task) as embedded:
            embedded.add(*records)
            embedded.label(labels[:80])
            sums, expected = embedded.status()["sums"], list(embedded.predictions())

        def matches():
            published = served.predictions()
            return all(
                abs(published[one["id"]]["probability"] - one["probability"]) <= 0.051
                and published[one["id"]].get("label") == one.get("label")
                for one in expected
            )

        eventually(lambda: served.drained()["sums"] == sums and matches())

    workers = [served.start(task, role) for role in ROLES]
    served.send(articles)
    served.drained()
    served.send(updates)
    # Calibration reads the labels' times. In one batch they share one, as a file's do in a folder.
    served.send(labels[:80], "labels", partition=0, linger_ms=5000)
    assert_as_embedded(task, *articles, *updates)

    for worker in workers:
        served.stop(worker)
    served.start(edited, *ROLES)
    assert_as_embedded(edited)
    assert not served.directory.exists()


@pytest.mark.parametrize("workers", [1, 2])
def test_copies_keep_their_order_and_are_forwarded_only_to_another_worker(served, task, workers):
    shares = ", ".join([r"\d"] * (4 // workers))
    for one in [served.start(task, "votes", "aggregate") for _ in range(workers)]:
        eventually(
            lambda one=one: re.search(f"votes: ready, with partitions {shares}\n", served.log(one))
        )
    copies = [{"id": n, "title": title} for n in range(40) for title in ("A pear", "A plum")]
    served.send(copies, partition=0)
    assert served.drained()["articles"] == 40
    assert {one["votes"]["plum"] for one in served.predictions().values()} == {1}
    assert (len(served.read("articles")) > len(copies)) == (workers > 1)


def test_two_vote_workers_share_a_backfill(served, task):
    articles, labels = orchard(1000)
    voters = [served.start(task, "votes"), served.start(task, "votes", "aggregate")]
    for one in voters:
        eventually(
            lambda one=one: re.search(r"votes: ready, with partitions \d, \d\n", served.log(one))
        )
    served.send(articles, keyed=True)
    served.send(labels[:80], "labels")
    served.drained()
    served.start(task, "trainer")

    def backfilled():
        counts = []
        for one in voters:
            with monitor_of(served, one) as client:
                counts.append(scrape(client)["backfilled_total",])
        return sum(counts) >= len(articles) and counts

    counts = eventually(backfilled)
    assert sum(counts) == len(articles)
    assert max(counts) <= 0.6 * len(articles)
