"""What the roles of a served prefix share: clients, the task, leases and the handling of losses."""

import logging
import threading
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kafka import TopicPartition

from lfs.limits import seconds_in
from streams.records.article import Rejection
from streams.runners.kafka.broker import Broker, ExpiredError, Message, Outgoing, dead_letter, poll
from streams.runners.kafka.heartbeat import Heartbeat
from streams.runners.kafka.topic_settings import LABELS
from streams.runners.kafka.topics import Topics
from streams.state.task_version import TaskVersion
from streams.storage.redis.keyspace import Command
from streams.storage.redis.registry import Settings
from streams.storage.redis.store import RedisStore

log = logging.getLogger("litsift")

VOTES, AGGREGATE, TRAINER, VIEW, SLOW = "votes", "aggregate", "trainer", "view", "slow"
# The trainer and the view together.
CURATOR = "curator"
# Positions that hold, for each home, the training and the task that all its votes are from.
BACKFILLED, VOTED_WITH = "backfilled", "voted-with"
_SESSION_SECONDS, _STANDBY_SECONDS = 8, 0.5
_REVISIT_CHUNK = 1000


def session_seconds() -> float:
    """Return how long a worker may be silent before another takes over its work."""
    return seconds_in("LITSIFT_SESSION_SECONDS", _SESSION_SECONDS)


def label_reader(topics: Topics) -> str:
    """Name the reader of the labels topic. If the topic is made again, it starts afresh."""
    return f"{LABELS}:{topics.topic_ids.get(LABELS)}"


def reported(topics: Topics, topic: str) -> str:
    """Name the positions before which a topic's bad records are in the dead letters already."""
    return f"reported:{topics.topic_ids[topic]}"


def revisiting(topics: Topics, store: RedisStore, ids: Iterable[str]) -> Iterator[Command]:
    """Yield the commands that have these articles' owners group them and vote on them again."""
    for home, own in topics.by_home(ids).items():
        for start in range(0, len(own), _REVISIT_CHUNK):
            yield store.to_revisit(home).adding(own[start : start + _REVISIT_CHUNK])


@dataclass(frozen=True)
class Services:
    """What one role works with. Each has a broker of its own."""

    broker: Broker
    store: RedisStore
    settings: Settings
    skip_expired: bool = False
    heartbeat: Heartbeat = field(default_factory=lambda: Heartbeat({}))
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def task_version(self) -> TaskVersion:
        """The task that this process serves."""
        return self.settings.task_version

    def check(self) -> int:
        """Return the last training's number. Raise if the prefix is no longer this process's."""
        return self.store.registry.check(self.task_version)

    def dead_letters(
        self, reason: Exception, topic: str, partition: int, message: Message
    ) -> list[Outgoing]:
        """Return a bad record's dead letter, or none if it is only being read again."""
        if message.offset < self.store.positions.of(reported(self.broker, topic)).get(partition, 0):
            return []
        place = self.broker.place(topic, partition, message.offset)
        return [dead_letter(Rejection.of(reason, place, message.value))]

    def poll(self, seconds: float) -> dict[TopicPartition, list[Message]]:
        """Return what the broker's follower has fetched within a time."""
        try:
            return poll(self.broker.follower, seconds)
        except ExpiredError as error:
            self.broker.follower.seek(error.where, self.resume_after(error))
            return {}

    def accept_losses(self) -> None:
        """Let every worker, now or later, go on without the records that have expired so far."""
        for topic in self.broker.partitions:
            starts = {n: offsets.start for n, offsets in enumerate(self.broker.bounds(topic))}
            self.store.positions.advance(f"expired:{self.broker.name(topic)}", starts)

    def resume_after(self, error: ExpiredError) -> int:
        """Return the offset after a loss of records if the operator accepts it; else raise."""
        accepted = self.store.positions.of(f"expired:{error.where.topic}")
        if not self.skip_expired and error.resume_at > accepted.get(error.where.partition, 0):
            raise error
        log.warning("Going on without lost records: %s", str(error).partition(";")[0])
        return error.resume_at


class Lease:
    """Lets one process at a time do a job, while the others stand by."""

    def __init__(self, services: Services, job: str) -> None:
        self._services, self._job, self._holder = services, job, uuid.uuid4().hex
        self._seconds = session_seconds()

    def renew(self) -> bool:
        """Show a sign of life, and take or extend the lease unless another holds it."""
        self._services.heartbeat.beat(self._job)
        self._services.check()
        return self._services.store.locks.hold_lease(self._job, self._holder, self._seconds)

    def rounds(self) -> Iterator[bool]:
        """Yield for each round of work until the process stops: True if the lease is new."""
        services, held = self._services, False
        services.heartbeat.ready(self._job)
        while not services.stop.is_set():
            is_new, held = not held, self.renew()
            if held:
                yield is_new
            else:
                services.stop.wait(_STANDBY_SECONDS)
        # Shortening the lease lets a standby take over at once.
        services.store.locks.hold_lease(self._job, self._holder, 0)
