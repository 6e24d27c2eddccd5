"""The vote worker: articles in, LF outputs out."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from lfs import InvalidRecordError, Voter
from streams.records.lf_output import Outputs
from streams.runners.kafka.broker import Outgoing
from streams.runners.kafka.codec import output_messages, parse_arrival
from streams.runners.kafka.topics import ARTICLES
from streams.runners.kafka.workers.base import Send, Services, Stretch, Worker, log
from streams.steps.deduplicate import Index, group
from streams.steps.intake import Admitted, Arrival, Version, intake
from streams.steps.vote import vote
from streams.storage.redis.store import RedisStore


class _Read:
    """Remembers what grouping has read from Redis, for the comparison that guards its writes."""

    def __init__(self, store: RedisStore, old_versions: dict[str, Version]) -> None:
        self._store, self._old_versions = store, old_versions
        self.old_heads: dict[int, list[str]] = {}

    def heads(self, keys: Collection[int]) -> dict[int, list[str]]:
        self.old_heads = self._store.heads(list(keys))
        return self.old_heads

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        unread = [article_id for article_id in ids if article_id not in self._old_versions]
        self._old_versions.update(self._store.versions(unread))
        return self._old_versions


class VoteWorker(Worker):
    """Votes on every current copy, even a repeated one: the first may never have been published."""

    role = "votes"
    topic = ARTICLES
    gather_seconds = 0.05

    def __init__(self, services: Services, send: Send, voter: Voter) -> None:
        super().__init__(services, send)
        self._voter = voter
        self._runs_python = any(lf.code for lf in services.task_version.spec.lfs.values())
        self._failures: Counter[str] = Counter()
        self._model = 0

    async def _process(self, stretches: Sequence[Stretch]) -> None:
        outgoing: list[Outgoing] = []
        parsed = (self._arrivals(stretch, outgoing) for stretch in stretches)
        arrivals = list(heapq.merge(*parsed, key=attrgetter("stamp.time")))
        outputs = await self._vote(self._admit(arrivals))
        await self._send(outgoing + output_messages(outputs, self._task_version))
        for partition, _, end in stretches:
            self._store.advance(self.role, partition, end)
        self._log_failures()

    def _arrivals(self, stretch: Stretch, dead_letters: list[Outgoing]) -> Iterator[Arrival]:
        for message in stretch.messages:
            try:
                yield parse_arrival(message)
            except InvalidRecordError as error:
                dead_letters.append(self._dead_letter(error, stretch.partition, message))

    def _load_model(self) -> None:
        if model := self._store.model():
            self._model = model.training.number
            self._voter.classifiers = model.classifiers(self._task_version)
            log.info("%s: voting with model %d", self.role, model.training.number)

    async def _vote(self, admitted: list[Admitted]) -> Outputs:
        number = self._task_version.model_number(self._model)
        # Python LFs may be slow, and the process's other roles must go on meanwhile.
        if self._runs_python:
            return await self._in_thread(vote, admitted, self._voter, self._task_version, number)
        return vote(admitted, self._voter, self._task_version, number)

    def _admit(self, arrivals: list[Arrival]) -> list[Admitted]:
        """Copies of one id can be on any partition, so their versions are compared and set."""
        ids = list({arrival.copy.article.id for arrival in arrivals})
        while True:
            old = self._store.versions(ids)
            read = _Read(self._store, old)
            admitted, heads = group(
                intake(arrivals, old).values(), Index(read.heads, read.versions)
            )
            new = {one.article.id: one.version for one in admitted}
            changed = {key: version for key, version in new.items() if version != old.get(key)}
            # A head that has changed meanwhile may be none any more, so it is compared too.
            joined = (version.duplicate_of for version in changed.values() if version.duplicate_of)
            changed |= {head: new.get(head) or old[head] for head in joined}
            if self._store.replace_versions(old, changed, read.old_heads, heads):
                return admitted

    def _log_failures(self) -> None:
        """Log each failing LF at its first failure, and as its count passes each power of ten."""
        for name, (articles, reason) in self._voter.take_failures().items():
            before = self._failures[name]
            self._failures[name] += articles
            self._services.heartbeat.lf_failures.labels(name).inc(articles)
            if not before or len(str(self._failures[name])) > len(str(before)):
                log.warning(
                    "LF %s failed on %d articles; it %s", name, self._failures[name], reason
                )
