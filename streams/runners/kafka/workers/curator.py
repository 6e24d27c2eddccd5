"""The curator on Kafka: keeps a collection's texts, labels, predictions and alerts in SQLite.

Having the texts, it merges thin copies, and has articles voted on again when the task's LFs or the
head of their group change. It does so by sending the whole article to the vote workers once more.
Its folder is a cache: all that it holds is also in the topics, from which an empty one fills.
"""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import orjson
from kafka import TopicPartition

from lfs.limits import seconds_in
from streams.errors import LitsiftError
from streams.runners.kafka.broker import ExpiredError, Message, poll
from streams.runners.kafka.recovery.compacted import Checkpoint, ControlWriter
from streams.runners.kafka.recovery.refill import (
    CHECKPOINT,
    fill_texts,
    forget_lost_topics,
    has_unsent_texts,
    position_key,
    positions,
    send_earlier_labels,
    send_earlier_texts,
)
from streams.runners.kafka.topics import ALERTS, ARTICLES, LABELS, OUTPUTS, PREDICTIONS, TEXTS
from streams.runners.kafka.workers.base import Services, log
from streams.runners.kafka.workers.mirror import Mirror
from streams.runners.kafka.workers.retraining import Retraining
from streams.storage.sqlite.archive import Archive

ROLE = "curator"
_CHECKPOINT_SECONDS = 0.5
_READERS = ("votes", "aggregate")
_LEASE_SECONDS = 8
_STANDBY_SECONDS = 0.5
# Each transaction has a fixed cost, so a trickle is gathered for a moment first.
_GATHER_SECONDS, _TRICKLE_RECORDS = 0.2, 500
_WAIT_SECONDS, _BUSY_SECONDS = 0.5, 0.05
_TOPICS = (ARTICLES, LABELS, PREDICTIONS, ALERTS)


def check_directory(archive: Archive, prefix: str, identity: bytes | None) -> None:
    """Raise if an archive holds any collection but the one with this identity."""
    if archive.task_version() and (identity is None or archive.get("identity") != identity):
        raise LitsiftError(
            f"{archive.path.parent} holds another collection; give {prefix} its own --dir"
        )


def claim_directory(archive: Archive, services: Services) -> None:
    """Make an archive the one that a prefix's curator keeps."""
    prefix, identity = services.broker.prefix, services.store.settings()["identity"]
    settings: dict[str, bytes | str] = {"identity": identity, "prefix": prefix}
    settings["lineup"] = services.task_version.to_json()
    with archive.reading():
        # A paused curator may hold the lock, and that must not keep other roles from starting.
        if all(archive.get(name) == value for name, value in settings.items()):
            return
    with archive.writing():
        check_directory(archive, prefix, identity)
        for name, value in settings.items():
            archive.put(name, value)


class Curator:
    """Works while it holds the prefix's lease, and stands by otherwise.

    Its offsets are stored with what they led to, so it is exact even if two curators overlap.
    """

    def __init__(self, services: Services, archive: Archive) -> None:
        self._services, self._archive = services, archive
        self._broker, self._store = services.broker, services.store
        self._task_version = services.task_version
        self._holder = uuid.uuid4().hex
        self._backlog: list[range] = []
        self._labels_read: dict[int, int] = {}
        self._checkpointed = 0.0
        self._control, self._texts_sent = ControlWriter(self._broker, self._task_version), False
        self._retraining = Retraining(services, archive)
        self._mirror = Mirror(services, archive, self._retraining)

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set."""
        working, taken, heartbeat = False, 0, self._services.heartbeat
        lease_ms = round(1000 * seconds_in("LITSIFT_SESSION_SECONDS", _LEASE_SECONDS))
        heartbeat.ready(ROLE)
        while not stop.is_set():
            heartbeat.beat(ROLE)
            self._store.check_model(self._task_version)
            if not self._store.hold_lease(self._holder, lease_ms):
                working = False
                stop.wait(_STANDBY_SECONDS)
                continue
            if not working:
                self._begin(partial(self._hold_on, lease_ms))
                self._retraining.begin()
                log.info("%s: ready, keeping %s", ROLE, self._archive.path)
                working = True
            self._save_checkpoint()
            started = time.monotonic()
            taken = self._take_in(_BUSY_SECONDS if taken else _WAIT_SECONDS)
            taken += self._have_voted_again() + self._send_earlier_texts()
            self._note_labels_read()
            taken += self._retraining.step() if self._has_caught_up() else 0
            if taken < _TRICKLE_RECORDS:
                stop.wait(started + _GATHER_SECONDS - time.monotonic())
        if working:
            self._save_checkpoint(last=True)
        # Shortening the lease lets a standby take over at once.
        self._store.hold_lease(self._holder, 1)

    def catch_up(self) -> None:
        """Take in all that the topics hold, without a lease or a training."""
        ends = {
            TopicPartition(self._broker.name(topic), partition): offsets.stop
            for topic in _TOPICS
            for partition, offsets in enumerate(self._broker.bounds(topic))
        }
        self._begin(lambda: None)
        while any(self._broker.follower.position(where) < end for where, end in ends.items()):
            self._take_in()

    def _hold_on(self, lease_ms: int) -> None:
        self._services.heartbeat.beat(ROLE)
        self._store.hold_lease(self._holder, lease_ms)

    def _begin(self, on_progress: Callable[[], None]) -> None:
        archive, broker = self._archive, self._broker
        with archive.writing():
            archive.recall_verdicts()
            forget_lost_topics(archive, broker)
            if has_unsent_texts(archive):
                send_earlier_labels(archive, broker)
            is_empty = not archive.text_count() and not positions(archive, broker, LABELS)
        checkpoint = fill_texts(archive, broker, on_progress)
        bounds = {topic: broker.bounds(topic) for topic in _TOPICS}
        self._backlog = bounds[ARTICLES]
        if is_empty and checkpoint:
            self._fill(checkpoint, bounds, on_progress)
        self._follow(bounds)

    def _follow(self, bounds: dict[str, list[range]]) -> None:
        starts = {}
        with self._archive.writing():
            for topic, partitions in bounds.items():
                for partition, offsets in enumerate(partitions):
                    if (stored := self._archive.get(position_key(topic, partition))) is None:
                        self._archive.put(position_key(topic, partition), stored := offsets.start)
                    starts[TopicPartition(self._broker.name(topic), partition)] = stored
        self._broker.follower.assign(list(starts))
        for where, offset in starts.items():
            self._broker.follower.seek(where, offset)
        self._labels_read = {}

    def _fill(
        self,
        checkpoint: Checkpoint,
        bounds: dict[str, list[range]],
        on_progress: Callable[[], None],
    ) -> None:
        """Groups come before labels, or each past change of a group would move decisions again."""
        for topic in (PREDICTIONS, LABELS):
            self._follow({topic: bounds[topic]})
            for partition, offsets in enumerate(bounds[topic]):
                where = TopicPartition(self._broker.name(topic), partition)
                while self._broker.follower.position(where) < offsets.stop:
                    on_progress()
                    self._take_in()
        with self._archive.writing():
            self._archive.restart_history()
            # Filling the folder is no reason to train again.
            if positions(self._archive, self._broker, LABELS) == checkpoint.labels:
                self._archive.put_progress(checkpoint.progress)

    def _save_checkpoint(self, *, last: bool = False) -> None:
        """All that workers did before these positions is in the topics that the curator reads."""
        archive, broker = self._archive, self._broker
        if not last and time.monotonic() < self._checkpointed + _CHECKPOINT_SECONDS:
            return
        workers = {reader: self._store.positions(reader) for reader in _READERS}
        packed = orjson.dumps(workers, option=orjson.OPT_NON_STR_KEYS)
        self._store.check_model(self._task_version)
        with archive.writing():
            if archive.get(CHECKPOINT) != packed:
                archive.put(CHECKPOINT, packed)
            # The curator need not read back the texts that it sent itself.
            for partition, offsets in enumerate(broker.bounds(TEXTS) if self._texts_sent else ()):
                archive.put(position_key(TEXTS, partition), offsets.stop)
            checkpoint = Checkpoint(
                topic_ids={
                    one: broker.topic_ids[one] for one in (ARTICLES, OUTPUTS, LABELS, TEXTS)
                },
                articles=positions(archive, broker, ARTICLES),
                labels=positions(archive, broker, LABELS),
                workers=workers,
                progress=archive.progress(),
                voted_with=archive.get("voted_with") or 1,
                trained=archive.trained(),
            )
            self._control.send(checkpoint, archive, last=last)
        self._checkpointed, self._texts_sent = time.monotonic(), False

    def _send_earlier_texts(self) -> int:
        with self._archive.reading():
            if not has_unsent_texts(self._archive):
                return 0
        with self._archive.writing():
            self._texts_sent = True
            return send_earlier_texts(self._archive, self._broker)

    def _note_labels_read(self) -> None:
        """The consumer's position, unlike the last record's, is past any transaction marker."""
        for partition in range(self._broker.partitions[LABELS]):
            where = TopicPartition(self._broker.name(LABELS), partition)
            position = self._broker.follower.position(where)
            if self._labels_read.get(partition) != position:
                self._store.advance(LABELS, partition, position)
                self._labels_read[partition] = position

    def _take_in(self, seconds: float = _WAIT_SECONDS) -> int:
        try:
            fetched = poll(self._broker.follower, seconds)
        except ExpiredError as error:
            self._broker.follower.seek(error.where, self._services.resume_after(error))
            return 0
        if not fetched:
            return 0
        fresh: defaultdict[str, list[Message]] = defaultdict(list)
        with self._archive.writing():
            for where, messages in fetched.items():
                topic = where.topic.removeprefix(self._broker.name(""))
                done = self._archive.get(position := position_key(topic, where.partition))
                self._archive.put(position, max(done, messages[-1].offset + 1))
                unread = [message for message in messages if message.offset >= done]
                if topic == LABELS:
                    self._mirror.keep_labels(where.partition, unread)
                else:
                    fresh[topic] += unread
            for topic, keep in (
                (ARTICLES, self._mirror.keep_articles),
                (PREDICTIONS, self._mirror.keep_predictions),
                (ALERTS, self._mirror.keep_alerts),
            ):
                if fresh[topic]:
                    keep(fresh[topic])
        self._texts_sent |= bool(fresh[ARTICLES])
        taken = sum(map(len, fetched.values()))
        self._services.heartbeat.count(ROLE, taken, min(one[0].time for one in fetched.values()))
        return taken

    def _has_caught_up(self) -> bool:
        """Training sooner would be wasted, and new votes could be cast on outdated texts."""
        consumer = self._broker.follower
        return all(
            consumer.position(where) >= (consumer.highwater(where) or 0)
            for where in consumer.assignment()
        )

    def _have_voted_again(self) -> int:
        """After a change of LFs, send the next chunk of earlier articles. Returns how many."""
        archive, name = self._archive, self._broker.name(ARTICLES)
        with archive.reading():
            if archive.has_voted_with(self._task_version):
                return 0
        # Articles that the old LFs voted on must all be in the archive first.
        for partition, offsets in enumerate(self._backlog):
            if self._broker.follower.position(TopicPartition(name, partition)) < offsets.stop:
                return 0
        with archive.writing():
            progress = f"sent_again:{self._task_version.votes_changed_at}"
            chunk, position = archive.articles_after(archive.get(progress) or 0)
            self._mirror.send_again(chunk)
            archive.put(progress, position)
            if not chunk:
                archive.put("voted_with", self._task_version.number)
        return len(chunk)
