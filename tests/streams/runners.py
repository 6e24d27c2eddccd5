"""The two runners behind one interface, for the suites that both must pass."""

import json
import shutil

from litsift import Collection, publish
from tests.support import LITSIFT, eventually, read_jsonl


class Embedded:
    def __init__(self, folder):
        self.directory, self._file = folder / "embedded", folder / "in.jsonl"

    def start(self, task):
        self._task = task

    def send(self, records):
        lines = [one if isinstance(one, bytes) else json.dumps(one).encode() for one in records]
        self._file.write_bytes(b"\n".join(lines))
        with Collection(self.directory, self._task) as collection:
            collection.add(self._file)

    def label(self, records):
        with Collection(self.directory) as collection:
            collection.label(records)

    def add(self, file, **search):
        with Collection(self.directory, self._task) as collection:
            collection.add(file, **search)

    def ask(self, method, *arguments):
        with Collection(self.directory) as collection:
            return getattr(collection, method)(*arguments)

    def status(self):
        with Collection(self.directory) as collection:
            return collection.status()

    def articles(self):
        with Collection(self.directory) as collection:
            return {record["id"]: record for record in collection.predictions()}

    def published(self):
        return self.articles()

    def alerts(self):
        with Collection(self.directory) as collection:
            return collection.alerts()

    def rejects(self):
        return read_jsonl(self.directory / "rejects.jsonl")


class OnKafka(Embedded):
    """Reads articles through the view's folder, once that has caught up."""

    # Set it where the order of different ids matters.
    partition = None
    command = LITSIFT

    def __init__(self, served):
        self._served, self._worker, self.directory = served, None, served.directory

    def start(self, task):
        if self._worker:
            self._served.stop(self._worker)
        self._task, self._worker = task, self._served.start(task, command=self.command)

    def add(self, file, **search):
        publish(file, prefix=self._served.prefix, **search)
        self._served.drained()

    def lose_all_but_the_topics(self):
        served = self._served
        served.drained()
        served.stop(self._worker)
        served.redis.delete(*served.redis.scan_iter(f"{served.prefix}:*"))
        shutil.rmtree(self.directory)
        self._worker = served.start(self._task)
        served.drained()

    def send(self, records):
        self._served.send(records, partition=self.partition)
        self._served.drained()
        eventually(lambda: super(OnKafka, self).status()["sums"] == self._served.drained()["sums"])

    def label(self, records):
        self._served.send(records, "labels", keyed=True)
        self._served.drained()

    def status(self):
        return self._served.drained()

    def published(self):
        return self._served.predictions()

    def alerts(self):
        return self._served.read("alerts")

    def rejects(self):
        return self._served.read("dead-letters")


def recount(tmp_path, articles, task="fruit.toml"):
    """The sums of a new collection that has seen only these articles."""
    with Collection(tmp_path / f"recount-{len(list(tmp_path.iterdir()))}", tmp_path / task) as one:
        one.add(articles)
        return one.status()["sums"]


def shows(runner, article_id, **expected):
    """Wait until an article has these fields, and return it."""

    def matching():
        article = runner.articles().get(article_id, {})
        return article.items() >= expected.items() and article

    return eventually(matching, seconds=20)
