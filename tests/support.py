"""What the tests share: the command line as users call it, and a prefix on real Kafka."""

import gzip
import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import redis
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from litsift import prefix_status
from litsift.api.sources import read_label_rows
from tests.forked import Forked, run_forked

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples" / "invented_articles.jsonl"
LITSIFT = [sys.executable, "-m", "litsift"]
KAFKA = os.environ.get("LITSIFT_KAFKA", "127.0.0.1:9092")
REDIS = os.environ.get("LITSIFT_REDIS", "redis://127.0.0.1:6379")

# An invented task and invented articles, small enough to reason about.
FRUIT_TASK = """
name = "fruit"
prevalence = 0.3
[lfs.apple]
words = ["apple*"]
[lfs.pear]
words = ["pear"]
[lfs.plum]
words = ["plum"]
[lfs.stone]
words = ["stone"]
vote = "irrelevant"
"""


def fruit_articles(count, seed=0, first_id=0):
    random = np.random.default_rng(seed)
    relevant = random.random(count) < 0.3
    rates = np.where(relevant[:, None], [0.7, 0.6, 0.5, 0.1], [0.1, 0.1, 0.05, 0.6])
    words = np.array(["apple", "pear", "plum", "stone"])
    return [
        {"id": str(first_id + n), "title": f"Item {n}", "abstract": " ".join(["a", *words[row]])}
        for n, row in enumerate(random.random(rates.shape) < rates)
    ]


# The same with an LF that learns from labels, and one that learns from the rules.
LEARNING_TASK = f"""{FRUIT_TASK}
[lfs.text]
learn = "labels"
[lfs.self_trained]
learn = "votes"
"""


def orchard(count, seed=0):
    """Return fruit articles and their labels. No rule knows "orchard", which tells the class."""
    random = np.random.default_rng(seed)
    labels = random.random(count) < 0.3
    fillers = [f"w{number}" for number in range(200)]
    articles = fruit_articles(count, seed + 1)
    for article, label in zip(articles, labels, strict=True):
        words = ["orchard" if label else "quarry", *random.choice(fillers, 8)]
        article["abstract"] += " " + " ".join(words)
    return articles, [
        {"id": one["id"], "label": int(label)} for one, label in zip(articles, labels, strict=True)
    ]


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def write_jsonl(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def read_jsonl(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def litsift(*arguments, status=0, command=LITSIFT, **options):
    whole = [*command, *map(str, arguments)]
    if command is LITSIFT and not options:
        result = run_forked(whole)
    else:
        result = subprocess.run(whole, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in result.stderr
    assert result.returncode == status, result.stderr
    return result


def exported(directory):
    lines = litsift("export", "--dir", directory, "--format", "jsonl").stdout.splitlines()
    return {record["id"]: record for record in map(json.loads, lines)}


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition was not met in time"
        time.sleep(0.1)
    return result


class Served:
    """Talks to workers as any other program would: through plain kafka-python clients."""

    def __init__(self, folder, *, forked=False, kind="test"):
        self._forked = forked
        self.prefix = f"{kind}-{uuid.uuid4().hex[:12]}"
        self.folder = folder
        self.directory = folder / "served"
        self.kafka = os.environ.get("LITSIFT_KAFKA", KAFKA).split(",")
        address = os.environ.get("LITSIFT_REDIS", REDIS)
        self.redis = redis.Redis.from_url(address if "://" in address else f"redis://{address}")
        self.admin = KafkaAdminClient(bootstrap_servers=self.kafka)
        self._consumer = KafkaConsumer(bootstrap_servers=self.kafka, fetch_max_wait_ms=20)
        self._logs, self._producers = {}, {}

    def start(self, task, *roles, command=LITSIFT, options=(), wait=True, **environment):
        log = self.folder / f"worker-{len(self._logs)}.log"
        arguments = ["serve", "--task", task, "--dir", self.directory, "--prefix", self.prefix]
        arguments += [*options, *(part for role in roles for part in ("--role", role))]
        command = [*command, *map(str, arguments)]
        # An installed command must find nothing of the checkout.
        own = command[0] == sys.executable
        environment = os.environ | {"PYTHONPATH": str(ROOT) * own} | environment
        with log.open("w") as file:
            if self._forked and own and "-c" not in command:
                worker = Forked(command, log, self.folder, environment)
            else:
                worker = subprocess.Popen(command, stderr=file, cwd=self.folder, env=environment)
        self._logs[worker] = log
        if wait:
            eventually(lambda: "Serving" in self.log(worker) or worker.poll() is not None)
            assert worker.poll() is None, self.log(worker)
        return worker

    def log(self, worker):
        return self._logs[worker].read_text()

    def stop(self, worker):
        worker.terminate()
        assert worker.wait(30) == 0, self.log(worker)

    def send(self, records, topic="articles", *, keyed=False, partition=None, **settings):
        producer, deliveries = self._producer(**settings), []
        for record in records:
            if isinstance(record, tuple):
                key, value = record
            elif isinstance(record, bytes):
                key, value = None, record
            else:
                key, value = (
                    str(record["id"]).encode() if keyed else None,
                    json.dumps(record).encode(),
                )
            deliveries.append(producer.send(f"{self.prefix}.{topic}", value, key, None, partition))
        producer.flush()
        assert all(delivery.get() for delivery in deliveries)

    def _producer(self, **settings):
        if (key := repr(settings)) not in self._producers:
            self._producers[key] = KafkaProducer(
                bootstrap_servers=self.kafka,
                max_request_size=10**7,
                request_timeout_ms=8000,
                **settings,
            )
        return self._producers[key]

    def reconnect(self):
        """A client that has seen a broker down may no longer know the controller."""
        earlier, self.admin = self.admin, KafkaAdminClient(bootstrap_servers=self.kafka)
        earlier.close()

    def forget_partitions(self):
        while self._producers:
            self._producers.popitem()[1].close(timeout=1)

    def messages(self, topic):
        name = f"{self.prefix}.{topic}"
        where = [TopicPartition(name, n) for n in self._consumer.partitions_for_topic(name)]
        self._consumer.assign(where)
        self._consumer.seek_to_beginning()
        ends = self._consumer.end_offsets(where)
        while any(self._consumer.position(one) < end for one, end in ends.items()):
            for batch in self._consumer.poll(200, max_records=10_000).values():
                yield from batch

    def read(self, topic):
        return [json.loads(message.value) for message in self.messages(topic)]

    def predictions(self):
        """Each id's newest prediction."""
        in_order = sorted(self.read("predictions"), key=lambda record: record["sequence"])
        return {record["id"]: record for record in in_order}

    def status(self):
        return prefix_status(self.prefix)

    def drained(self):
        """Wait until the workers have read all that was sent, and return the status."""

        def settled():
            first, second = self.status(), self.status()
            return first == second and not any(first["lag"].values()) and first

        return eventually(settled)

    def close(self):
        for worker in self._logs:
            worker.kill()
            worker.wait()
            print(self.log(worker), file=sys.stderr)
        self.delete()
        self._consumer.close()
        self.admin.close()

    def delete(self):
        self.forget_partitions()
        self._consumer.close()
        self._consumer = KafkaConsumer(bootstrap_servers=self.kafka, fetch_max_wait_ms=20)
        self.reconnect()
        if topics := [name for name in self.admin.list_topics() if name.startswith(self.prefix)]:
            self.admin.delete_topics(topics)
        for key in self.redis.scan_iter(f"{self.prefix}:*"):
            self.redis.delete(key)


def read_labels(sources, criteria):
    rows = read_label_rows(sources, criteria)
    return (getattr(row, "label", row) for row in rows)
