"""A prefix's topics, and the kafka-python clients that create, fill and read them."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, OffsetOutOfRangeError, TopicAlreadyExistsError, for_code
from kafka.partitioner import murmur2

from streams.errors import LitsiftError
from streams.kafka.connections import KafkaAccess, LastRefusal
from streams.records import Rejection

# Well above the limit for a record, so that one over that limit reaches the dead letters.
MAX_MESSAGE_BYTES = 16_000_000

ARTICLES, OUTPUTS, PREDICTIONS = "articles", "lf-outputs", "predictions"
ALERTS, LABELS, DEAD_LETTERS = "alerts", "labels", "dead-letters"
_DAY_MS = 86_400_000
_RETENTION_MS = {
    ARTICLES: 30 * _DAY_MS,
    OUTPUTS: 30 * _DAY_MS,
    PREDICTIONS: 30 * _DAY_MS,
    ALERTS: 365 * _DAY_MS,
    LABELS: -1,
    DEAD_LETTERS: 365 * _DAY_MS,
}
# Compaction would drop all but an id's last label, and all but one worker's votes.
_VITAL_SETTINGS = {
    LABELS: {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    OUTPUTS: {"cleanup.policy": "delete"},
}
_PREFIX = re.compile(r"[A-Za-z0-9._-]{1,200}")
_CONNECT_MS = 5000
_PATIENCE_SECONDS = 30
_MAX_REPLICAS = 3
_REFUSAL = LastRefusal()


class Message(NamedTuple):
    """A record read from a topic, by either client. `time` is in milliseconds."""

    offset: int
    time: int
    key: bytes | None
    value: bytes | None
    headers: Any

    @classmethod
    def list_of(cls, records: Iterable[Any]) -> list["Message"]:
        """Take over a client's own records."""
        return [cls(one.offset, one.timestamp, one.key, one.value, one.headers) for one in records]


class Outgoing(NamedTuple):
    """A record to publish. Without a `partition`, it goes where its key belongs."""

    topic: str
    key: bytes | None
    value: bytes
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


class Broker:
    """The Kafka cluster at `LITSIFT_KAFKA`. Topics are named here without their prefix.

    Use one broker object in one thread at a time.
    """

    def __init__(self, prefix: str) -> None:
        if not _PREFIX.fullmatch(prefix):
            raise LitsiftError("a prefix may hold only letters, digits, dots, dashes and _")
        self.prefix = prefix
        self.access = KafkaAccess.from_environment()
        self.addresses = self.access.addresses
        # How many partitions of lf-outputs hold states. Any that were added later hold none.
        self.homes = 0
        self.partitions: dict[str, int] = {}
        self.topic_ids: dict[str, str] = {}

    def copy(self) -> "Broker":
        """Return a broker that knows the same topics and has clients of its own."""
        other = Broker(self.prefix)
        other.partitions, other.topic_ids, other.homes = self.partitions, self.topic_ids, self.homes
        return other

    def name(self, topic: str) -> str:
        """Return a topic's full name."""
        return f"{self.prefix}.{topic}"

    def place(self, topic: str, partition: int, offset: int) -> str:
        """Say where a record is."""
        return f"{self.name(topic)} partition {partition} offset {offset}"

    def partition_of(self, topic: str, key: bytes) -> int:
        """Return the partition that Java clients and kafka-python would choose for a key."""
        count = self.homes if topic == OUTPUTS else self.partitions[topic]
        return int(murmur2(key) & 0x7FFFFFFF) % count

    def find_topics(self, *, create_with_partitions: int | None = None) -> None:
        """Learn the topics' partitions and ids. Those that are missing are created, if asked."""
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while missing := self._describe(admin):
                if create_with_partitions is None:
                    break
                if time.monotonic() > deadline:
                    raise LitsiftError(f"{self.name(missing[0])} was not created in time")
                self._create(admin, missing, create_with_partitions)
                time.sleep(0.1)
        self.homes = self.partitions.get(OUTPUTS, 0)

    def layout(self) -> dict[str, str]:
        """Describe the topics that the state in Redis depends on."""
        ids = self.topic_ids
        return {ARTICLES: ids[ARTICLES], OUTPUTS: f"{ids[OUTPUTS]}/{self.homes}"}

    def keep_homes(self, layout: Mapping[str, str]) -> None:
        """Leave every article's state in the partition that an earlier `layout` gave it."""
        if OUTPUTS in layout:
            self.homes = int(layout[OUTPUTS].rpartition("/")[2])

    def check_topics(self) -> None:
        """Raise if a topic has gained partitions, or was made again. No answer is no change."""
        now = Broker(self.prefix)
        with suppress(LitsiftError):
            now.find_topics()
        for topic, count in now.partitions.items():
            if now.topic_ids[topic] != self.topic_ids[topic]:
                raise LitsiftError(f"{self.name(topic)} was made again")
            if count > self.partitions[topic]:
                raise LitsiftError(
                    f"{self.name(topic)} has gained partitions; start again to take them up"
                )

    def protect_topics(self) -> list[str]:
        """Set right what would lose records in topics that others made. Returns what was set."""
        changed = []
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            asked = [ConfigResource("TOPIC", self.name(topic)) for topic in _VITAL_SETTINGS]
            found = admin.describe_configs(asked, config_filter="all").get("topic", {})
            for topic, vital in _VITAL_SETTINGS.items():
                held = found.get(name := self.name(topic), {})
                wrong = {k: v for k, v in vital.items() if k in held and held[k]["value"] != v}
                if not wrong:
                    continue
                changed.append(f"{name} needs " + ", ".join(map("=".join, wrong.items())))
                resource = ConfigResource("TOPIC", name, wrong)
                if (answer := admin.alter_configs([resource])["topic"][name]) != "OK":
                    raise LitsiftError(f"{changed[-1]}, which litsift may not set: {answer}")
        return changed

    def send(self, records: Iterable[Outgoing]) -> None:
        """Publish records, and return once the broker has confirmed every one."""
        with self.explained():
            pending = [
                self._producer.send(self.name(topic), value, key, headers, partition)
                for topic, key, value, partition, headers in records
            ]
            if pending:
                self._producer.flush()
            for delivery in pending:
                delivery.get()

    def bounds(self, topic: str) -> list[range]:
        """Return the offsets that each partition holds."""
        where = [TopicPartition(self.name(topic), n) for n in range(self.partitions.get(topic, 0))]
        if not where:
            return []
        with self.explained():
            starts, ends = self._reader.beginning_offsets(where), self._reader.end_offsets(where)
        return [range(starts[partition], ends[partition]) for partition in where]

    def read(self, topic: str, partition: int, start: int, stop: int) -> tuple[list[Message], int]:
        """Return the first records from `start` and before `stop`, and the offset to go on from."""
        where = TopicPartition(self.name(topic), partition)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self.explained():
            self._reader.assign([where])
            self._reader.seek(where, start)
            while time.monotonic() < deadline:
                records = poll(self._reader, 0.2).get(where, [])
                # Transaction markers move the position without giving a record.
                if (position := self._reader.position(where)) > start:
                    return [record for record in records if record.offset < stop], min(
                        position, stop
                    )
        raise LitsiftError(f"{self.place(topic, partition, start)} could not be read in time")

    def messages(self, topic: str, partition: int, offsets: range) -> Iterator[Message]:
        """Yield the records at these offsets."""
        position = offsets.start
        while position < offsets.stop:
            messages, position = self.read(topic, partition, position, offsets.stop)
            yield from messages

    @cached_property
    def follower(self) -> KafkaConsumer:
        """A consumer for `poll` that waits long for records, and so costs little when idle."""
        return self._new_consumer(fetch_max_wait_ms=1000)

    def close(self) -> None:
        """Close the clients that were opened."""
        for name in ("follower", "_reader"):
            if consumer := self.__dict__.pop(name, None):
                consumer.close()
        if producer := self.__dict__.pop("_producer", None):
            producer.close(timeout=1)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a client's error into one line that names the address."""
        _REFUSAL.reason = ""
        try:
            yield
        except (KafkaError, OSError) as error:
            raise self.failure(_REFUSAL.reason or error) from error

    def failure(self, reason: object) -> LitsiftError:
        """Return an error that names the address."""
        return LitsiftError(f"cannot use Kafka at {','.join(self.addresses)}: {reason}")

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
            metrics_enabled=False,
        )

    @property
    def _connection(self) -> dict[str, Any]:
        return self.access.options() | {"bootstrap_timeout_ms": _CONNECT_MS}

    def _describe(self, admin: KafkaAdminClient) -> list[str]:
        """Note the topics that are ready, and return the others."""
        topics = {self.name(topic): topic for topic in _RETENTION_MS}
        existing = list(topics.keys() & set(admin.list_topics()))
        for found in admin.describe_topics(existing) if existing else ():
            leaders = [partition["leader_id"] for partition in found["partitions"]]
            if leaders and min(leaders) >= 0:
                self.partitions[topics[found["name"]]] = len(leaders)
                self.topic_ids[topics[found["name"]]] = str(found.get("topic_id"))
        return [topic for topic in _RETENTION_MS if topic not in self.partitions]

    def _create(self, admin: KafkaAdminClient, topics: list[str], partitions: int) -> None:
        replicas = min(len(admin.describe_cluster()["brokers"]), _MAX_REPLICAS)
        wanted = {
            self.name(topic): {
                "num_partitions": partitions,
                "replication_factor": replicas,
                "configs": {
                    "cleanup.policy": "delete",
                    "retention.ms": str(_RETENTION_MS[topic]),
                    "retention.bytes": "-1",
                    "unclean.leader.election.enable": "false",
                    "min.insync.replicas": str(max(replicas - 1, 1)),
                    "max.message.bytes": str(MAX_MESSAGE_BYTES),
                    # Copies of an article are ordered by one clock, the broker's.
                    "message.timestamp.type": "LogAppendTime",
                },
            }
            for topic in topics
        }
        for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
            if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                raise for_code(result["error_code"])(result["error_message"])


def poll(consumer: KafkaConsumer, seconds: float) -> dict[TopicPartition, list[Message]]:
    """Return what a consumer has fetched within a time."""
    try:
        fetched = consumer.poll(timeout_ms=1000 * seconds)
    except OffsetOutOfRangeError as error:
        where, wanted = next(iter(error.args[0].items()))
        if (first := consumer.beginning_offsets([where])[where]) > wanted:
            raise ExpiredError(where, wanted, first) from None
        raise LitsiftError(f"{where.topic} has lost records up to offset {wanted}") from None
    return {where: Message.list_of(records) for where, records in fetched.items()}


def dead_letter(rejection: Rejection) -> Outgoing:
    """Return the dead letter for a rejected record."""
    return Outgoing(DEAD_LETTERS, None, msgspec.json.encode(rejection))
