"""The kafka-python clients that fill and read a prefix's topics."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from streams.errors import LitsiftError
from streams.records.article import MAX_RECORD_BYTES, Rejection
from streams.runners.kafka.topic_settings import DEAD_LETTERS, MAX_MESSAGE_BYTES
from streams.runners.kafka.topics import PATIENCE_SECONDS, Topics

_LARGEST_CHUNK = 20_000
# After this, a request to a paused broker is sent again, to its successor.
_REQUEST_MS = 10_000
_ATTEMPT_SECONDS = 8


class Message(NamedTuple):
    """A record read from a topic, by either client. `time` is in milliseconds."""

    offset: int
    time: int
    key: bytes | None
    value: bytes | None
    headers: Any

    @classmethod
    def list_of(cls, records: Iterable[Any]) -> list[Message]:
        """Take over a client's own records."""
        return [cls(one.offset, one.timestamp, one.key, one.value, one.headers) for one in records]


class Outgoing(NamedTuple):
    """A record to publish. Without a `partition`, it goes where its key belongs."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    headers: list[tuple[str, bytes]] | None = None


class ExpiredError(LitsiftError):
    """Records left a topic before they were read. `resume_at` is its first offset now."""

    def __init__(self, where: TopicPartition, wanted: int, resume_at: int) -> None:
        super().__init__(
            f"{where.topic} partition {where.partition}: offsets {wanted} to {resume_at - 1} "
            "expired before they were read; send those articles again, and start once with "
            "--skip-expired"
        )
        self.where, self.resume_at = where, resume_at


class Broker(Topics):
    """Use one broker object in one thread at a time."""

    def copy(self) -> Broker:
        """Return a broker that knows the same topics and has clients of its own."""
        other = Broker(self.prefix)
        other.partitions, other.topic_ids, other.homes = self.partitions, self.topic_ids, self.homes
        other.replicas, other.size_limits = self.replicas, self.size_limits
        return other

    def send(self, records: Iterable[Outgoing]) -> None:
        """Publish records, and return once the broker has confirmed every one."""
        records = list(self.fitting(records))
        # Finding the leaders is done apart, since only that may be repeated by another client.
        names = {self.name(record.topic) for record in records}
        self._trying("_producer", lambda: [self._producer.partitions_for(one) for one in names])
        with self.explained():
            pending = [
                self._producer.send(self.name(topic), value, key, headers, partition)
                for topic, key, value, partition, headers in records
            ]
            if pending:
                self._producer.flush()
            for delivery in pending:
                delivery.get()

    def fitting(self, records: Iterable[Outgoing]) -> Iterator[Outgoing]:
        """Yield records, but a dead letter for each that its topic would refuse."""
        for record in records:
            topic, key, value, _, headers = record
            size = len(value or b"") + sum(len(one or b"") for _, one in headers or ())
            if size > MAX_RECORD_BYTES and size > self.room_in(topic):
                reason = f"it comes to {size:,} bytes, more than {self.name(topic)} can hold"
                place = f"article {(key or b'').decode(errors='replace')}"
                yield dead_letter(Rejection.of(reason, place, value))
            else:
                yield record

    def bounds(self, topic: str) -> list[range]:
        """Return the offsets that each partition holds."""
        where = [TopicPartition(self.name(topic), n) for n in range(self.partitions.get(topic, 0))]
        if not where:
            return []

        def attempt() -> list[range]:
            starts = self._reader.beginning_offsets(where, 1000 * _ATTEMPT_SECONDS)
            ends = self._reader.end_offsets(where, 1000 * _ATTEMPT_SECONDS)
            return [range(starts[partition], ends[partition]) for partition in where]

        return self._trying("_reader", attempt)

    def read(self, topic: str, partition: int, start: int, stop: int) -> tuple[list[Message], int]:
        """Return the first records from `start` and before `stop`, and the offset to go on from."""
        where = TopicPartition(self.name(topic), partition)

        def attempt() -> tuple[list[Message], int]:
            reader = self._reader
            reader.assign([where])
            reader.seek(where, start)
            deadline = time.monotonic() + _ATTEMPT_SECONDS
            while time.monotonic() < deadline:
                records = poll(reader, 0.2).get(where, [])
                # Transaction markers move the position without giving a record.
                if (position := reader.position(where)) > start:
                    return [one for one in records if one.offset < stop], min(position, stop)
            raise KafkaTimeoutError(f"{self.place(topic, partition, start)} was not read in time")

        return self._trying("_reader", attempt)

    def _trying[Answer](self, client: str, attempt: Callable[[], Answer]) -> Answer:
        """Try again with a new client, since one can cling to a leader that has gone."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self.explained():
            while True:
                try:
                    return attempt()
                except KafkaTimeoutError:
                    # One that could not even be made has found no broker.
                    if client not in self.__dict__ or time.monotonic() > deadline:
                        raise
                self._close(client)

    def messages(self, topic: str, partition: int, offsets: range) -> Iterator[Message]:
        """Yield the records at these offsets."""
        position = offsets.start
        while position < offsets.stop:
            messages, position = self.read(topic, partition, position, offsets.stop)
            yield from messages

    def all_messages(self, topic: str) -> Iterator[Message]:
        """Yield all that a topic holds now, one partition after another."""
        for partition, offsets in enumerate(self.bounds(topic)):
            yield from self.messages(topic, partition, offsets)

    def backwards(self, topic: str, partition: int, size: int) -> Iterator[list[Message]]:
        """Yield a partition's records in chunks that grow from `size`, the last chunk first."""
        unread = self.bounds(topic)[partition]
        while unread:
            yield list(self.messages(topic, partition, unread[-size:]))
            unread, size = unread[:-size], min(2 * size, _LARGEST_CHUNK)

    def follow(self, starts: Mapping[tuple[str, int], int]) -> None:
        """Have the `follower` go on from these offsets of these topics' partitions."""
        offsets = {TopicPartition(self.name(topic), n): at for (topic, n), at in starts.items()}
        with self.explained():
            self.follower.assign(list(offsets))
            for where, offset in offsets.items():
                self.follower.seek(where, offset)

    def followed(self, topic: str, partitions: Iterable[int] = ()) -> dict[int, int]:
        """Return the `follower`'s next offsets, which are past any transaction marker."""
        numbers = partitions or range(self.partitions[topic])
        where = (TopicPartition(self.name(topic), n) for n in numbers)
        return {one.partition: self.follower.position(one) for one in where}

    @cached_property
    def follower(self) -> KafkaConsumer:
        """A consumer for `poll` that waits long for records, and so costs little when idle."""
        return self._new_consumer(fetch_max_wait_ms=1000)

    def close(self) -> None:
        """Close the clients that were opened."""
        for client in ("follower", "_reader", "_producer"):
            self._close(client)

    def _close(self, client: str) -> None:
        if isinstance(opened := self.__dict__.pop(client, None), KafkaProducer):
            opened.close(timeout=1)
        elif opened:
            opened.close(timeout_ms=1000)

    @cached_property
    def _reader(self) -> KafkaConsumer:
        # A fetch that waits holds up the next request on its connection.
        return self._new_consumer(fetch_max_wait_ms=50)

    def _new_consumer(self, fetch_max_wait_ms: int) -> KafkaConsumer:
        """Return a consumer in no group: whoever uses it keeps its offsets."""
        return KafkaConsumer(
            **self._connection,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=fetch_max_wait_ms,
            max_poll_records=4000,
            metrics_enabled=False,
        )

    @cached_property
    def _producer(self) -> KafkaProducer:
        return KafkaProducer(
            **self._connection,
            max_request_size=MAX_MESSAGE_BYTES,
            batch_size=1 << 18,
            linger_ms=20,
            max_block_ms=1000 * _ATTEMPT_SECONDS,
            request_timeout_ms=_REQUEST_MS,
            metrics_enabled=False,
        )


def poll(consumer: KafkaConsumer, seconds: float) -> dict[TopicPartition, list[Message]]:
    """Return what a consumer has fetched within a time."""
    try:
        fetched = consumer.poll(timeout_ms=1000 * seconds)
    except OffsetOutOfRangeError as error:
        where, wanted = next(iter(error.args[0].items()))
        if (first := consumer.beginning_offsets([where])[where]) > wanted:
            raise ExpiredError(where, wanted, first) from None
        raise LitsiftError(
            f"Kafka has lost records: {where.topic} ends before offset {wanted}, which litsift "
            "has read; see the manual's page on recovery"
        ) from None
    return {where: Message.list_of(records) for where, records in fetched.items()}


def dead_letter(rejection: Rejection) -> Outgoing:
    """Return the dead letter for a rejected record."""
    return Outgoing(DEAD_LETTERS, None, msgspec.json.encode(rejection))
