"""Supervised workers under a workload, and the check that the promise holds at the end."""

import sys
import time
from collections import Counter
from pathlib import Path

from litsift import Collection, load_task
from litsift.served import verify_prefix
from litsift.upkeep import verify
from tests.streams.workload import Workload, write_task
from tests.support import eventually

FAULTY = [sys.executable, str(Path(__file__).with_name("faulty_worker.py"))]
PARTITIONS = 4


class Trial:
    """Each worker is a process with every role, and is started again whenever it ends."""

    def __init__(self, served, servers, seed, round_size, patience=90):
        self.folder, self.servers, self.served = served.folder, servers, served
        self.workload, self.round_size, self.patience = Workload(seed), round_size, patience
        self.task, self.environment, self.options = write_task(self.folder), {}, []
        self.workers, self.ended, self.returned = [], [], 0.0

    def start(self, count=1):
        for _ in range(count):
            worker = self.served.start(
                self.task, command=FAULTY, options=self.options, wait=False, **self.environment
            )
            self.workers.append(worker)
        self.returned = time.monotonic()

    def stop(self, workers):
        workers = list(workers)
        self.until(lambda: all("Serving" in self.served.log(one) for one in workers), restart=False)
        for worker in workers:
            self.workers.remove(worker)
            worker.terminate()
        assert [worker.wait(60) for worker in workers] == [0] * len(workers)

    def until(self, condition, *, restart=True):
        def met():
            for worker in self.workers[:] if restart else ():
                if worker.poll() is not None:
                    self.ended.append(log := self.served.log(worker))
                    assert "Traceback" not in log, log
                    self.workers.remove(worker)
                    self.start()
            return condition()

        return eventually(met, self.patience)

    def send(self):
        self.served.send(self.workload.round(self.round_size))
        self.served.send(self.workload.decisions(3), "labels", keyed=True)

    def positions(self):
        readers = (f"{self.served.prefix}:positions:{role}" for role in ("votes", "aggregate"))
        stored = (self.served.redis.hmget(key, range(PARTITIONS)) for key in readers)
        return [int(position or 0) for positions in stored for position in positions]

    def resume(self):
        """Send a round, and wait until every partition of both roles has moved on."""
        before = self.positions()
        self.send()
        self.until(lambda: all(map(int.__gt__, self.positions(), before, strict=True)))

    def settle(self):
        """Wait until every worker has a share of both roles."""
        self.until(
            lambda: all(
                f"{role}: ready" in self.served.log(worker)
                for worker in self.workers
                for role in ("votes", "aggregate")
            )
        )

    def drain(self):
        """Wait until all that was sent is counted, and the curator has seen that."""

        def done():
            status = self.served.status()
            with Collection(self.served.directory) as folder:
                return not any(status["lag"].values()) and folder.status()["sums"] == status["sums"]

        self.until(done)

    def check(self):
        served, workload = self.served, self.workload
        self.until(lambda: not any(served.status()["lag"].values()))
        assert verify_prefix(served.prefix) == [], "the sums differ from a recount"
        with Collection(self.folder / "recount", self.task) as embedded:
            embedded.add(workload.articles.values())
            sums = embedded.status()["sums"]
            expected = {one["id"]: one["votes"] for one in embedded.predictions()}
        self.until(lambda: served.status()["sums"] == sums)
        self.drain()
        rules = [name for name, lf in load_task(self.task).spec.lfs.items() if not lf.learn]
        deadline = time.monotonic() + self.patience
        while stale := self._stale(expected, rules):
            assert time.monotonic() < deadline, (len(stale), stale[:3])
            time.sleep(len(expected) / 10_000)
        assert verify_prefix(served.prefix) == verify(served.directory) == []
        with Collection(served.directory) as folder:
            logged = Counter((one["id"], one["label"]) for one in folder.decisions())
        assert logged == Counter((one["id"], one["label"]) for one in workload.label_log)
        assert {letter["record"] for letter in served.read("dead-letters")} == workload.poison
        # A producer that retries may repeat a record, but no article is chosen twice.
        alerts = served.read("alerts")
        chosen = {(one["id"], one["revision"]) for one in alerts}
        assert 0 < len(chosen) == len(set(map(repr, alerts))) <= served.status()["alert_budget"]
        return {
            "articles": len(expected),
            "alerts": len(chosen),
            "repeated": len(alerts) - len(chosen),
        }

    def _stale(self, expected, rules):
        """Return the newest predictions that do not say what the articles, labels and model do."""
        published = self.served.predictions()
        present = {key for key, one in published.items() if not one.get("deleted")}
        with Collection(self.served.directory) as folder:
            scored = {one["id"]: one for one in folder.predictions()}
        if differ := (present ^ expected.keys()) | (present ^ scored.keys()):
            return [(key, published.get(key), scored.get(key)) for key in differ]

        def is_current(key, one):
            article = self.workload.articles[key]
            return (
                all(one["votes"].get(name) == expected[key][name] for name in rules)
                and scored[key].items() >= article.items()
                and one.get("label") == self.workload.labels.get(key)
                and one["relevant"] == scored[key]["relevant"]
                and abs(one["probability"] - scored[key]["probability"]) <= 0.0501
            )

        return [
            (
                published[key],
                scored[key],
                self.workload.articles[key],
                self.workload.labels.get(key),
            )
            for key in present
            if not is_current(key, published[key])
        ]
